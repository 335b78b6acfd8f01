"""Toni and Frossard's Figs. 2 to 4, with the firmware's policies on the C simulator."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from modemtune.irsa import POLICIES
from modemtune_host.report import style
from modemtune_host.reproduce import Finding
from modemtune_host.sim import export
from modemtune_host.sim.compare import Comparison
from modemtune_host.sim.irsa.compare import compare
from modemtune_host.sim.irsa.network import PAPER_FIG2, PAPER_FIG3, Network, Strategy

PRINTED_BEST_K, PRINTED_ASYMPTOTIC_K = 7, 5
_LABELS = {
    "default": "modemtune's default",
    "bayes-ucb": "proposed (Bayes-UCB)",
    "greedy": "proposed (beta = 0)",
    "ucb": "UCB",
    "asymptotic": "asymptotic",
}


def reproduce(folder: Path, quick: bool, seed: int) -> list[Finding]:
    runs, frames = (2, 100) if quick else (100, 1000)
    fixed, joint = (replace(network, frames=frames) for network in (PAPER_FIG2, PAPER_FIG3))
    of_fixed, of_joint = (compare(network, POLICIES, runs, seed) for network in (fixed, joint))
    _draw_regret(folder / "irsa-fig2.png", "Fig. 2: choosing K", of_fixed)
    _draw_regret(folder / "irsa-fig3.png", "Fig. 3: choosing K and the distribution", of_joint)
    _draw_reward(folder / "irsa-fig4.png", of_joint)
    export.write_both(folder / "irsa-fig2", of_fixed)
    export.write_both(folder / "irsa-fig3", of_joint)  # whose rewards are Fig. 4

    best, printed = _best(fixed), Strategy(fixed.sources, PRINTED_BEST_K, 0)
    versus = f"utility {_utility(fixed, best)}; {_utility(fixed, printed)} at K = {PRINTED_BEST_K}"
    asymptotic = str(_asymptotic(fixed, of_fixed).packets)
    findings = [
        Finding("Fig. 2", "best K", str(PRINTED_BEST_K), str(best.packets), versus),
        Finding("Fig. 2", "asymptotic K", str(PRINTED_ASYMPTOTIC_K), asymptotic),
        *_regrets("Fig. 2", of_fixed),
    ]
    for quantity, strategy in ("best", _best(joint)), ("asymptotic", _asymptotic(joint, of_joint)):
        note = f"{joint.describe(strategy)}; utility {_utility(joint, strategy)}"
        findings.append(Finding("Fig. 3", f"{quantity} K", "-", str(strategy.packets), note))
    last = {
        name: summary.earned[-frames // 10 :].mean() for name, summary in of_joint.policies.items()
    }
    others = ", ".join(f"{name} {last[name]:.3f}" for name in POLICIES if name != "bayes-ucb")
    final = Finding(
        "Fig. 4", "final reward, bayes-ucb", "highest", f"{last['bayes-ucb']:.3f}", others
    )
    return [*findings, *_regrets("Fig. 3", of_joint), final]


def _best(network: Network) -> Strategy:
    return network.best[network.phases[0]]


def _asymptotic(network: Network, comparison: Comparison) -> Strategy:
    arm, _ = comparison.policies["asymptotic"].most_used
    return network.strategies(network.phases[0])[arm]


def _utility(network: Network, strategy: Strategy) -> str:
    return f"{network.expected(network.phases[0], strategy):.3f}"


def _regrets(figure: str, comparison: Comparison) -> list[Finding]:
    return [
        Finding(
            figure,
            f"regret, {name}",
            "lowest" if name == "bayes-ucb" else "-",
            f"{comparison.policies[name].total_regret:.1f}",
        )
        for name in _LABELS
    ]


@style.styled()
def _draw_regret(path: Path, title: str, comparison: Comparison) -> None:
    regrets = {name: comparison.policies[name].regret for name in _LABELS}
    figure = _whole_and_close(title, "Cumulative regret", regrets, comparison)
    close = figure.axes[1]
    close.set_ylim(None, 1.1 * max(regrets[name][-1] for name in ("bayes-ucb", "greedy")) + 0.1)
    close.set_ylim(-0.02 * close.get_ylim()[1])
    figure.savefig(path)


@style.styled()
def _draw_reward(path: Path, comparison: Comparison) -> None:
    rewards = {name: comparison.policies[name].earned for name in _LABELS}
    title = "Fig. 4: choosing K and the distribution"
    figure = _whole_and_close(title, "Mean reward", rewards, comparison)
    best = comparison.policies["default"].possible[0]
    figure.axes[1].set_ylim(best - 0.05, best + 0.003)
    figure.savefig(path)


def _whole_and_close(
    title: str, quantity: str, curves: Mapping[str, np.ndarray], comparison: Comparison
) -> Figure:
    figure = Figure(figsize=(style.WIDTH + 2, 4))
    figure.suptitle(f"{title}, mean of {len(comparison.seeds)} runs")
    frames = np.arange(1, comparison.steps + 1)
    for axes, view in zip(figure.subplots(1, 2), ("All", "Close up"), strict=True):
        for name, look in style.line_styles(curves).items():
            axes.plot(frames, curves[name], label=_LABELS[name], **look)
        axes.set(title=view, xlabel="Frame", ylabel=quantity)
    style.legend(figure, figure.axes[0])
    return figure
