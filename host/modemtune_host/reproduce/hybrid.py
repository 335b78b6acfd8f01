"""Anjangi and Chitre's Section IV: policies with and without the boundary model."""

from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from modemtune_host.reference import boundary
from modemtune_host.report import style
from modemtune_host.reproduce import Finding, boundaries
from modemtune_host.sim import export, rivals
from modemtune_host.sim.compare import Comparison, compare
from modemtune_host.sim.link import channels
from modemtune_host.sim.link.channels import Link
from modemtune_host.sim.link.physics import Grid
from modemtune_host.sim.loop import Tuner, World

RULES = ("ucb", "eps-greedy", "random")
PRINTED_KBPS = 17.5
_INFORMED, _WIDE = "+informed", ", wide"


class Informed(rivals.Counter):
    """Algorithm 1 as the paper trains it: on the true delivery probability and its bell curve.

    The model weighs each scheme's index, and random choices keep to what it finds viable.
    """

    def __init__(self, link: Link, rule: str, seed: int) -> None:
        super().__init__(link.schemes, seed)
        self.rule, self.grid, self.delivery = rule, Grid.of(link.schemes), link.delivery(0)
        self.edges = boundaries.START

    def choose(self) -> int:
        grid = self.grid
        viability = boundary.viability(
            self.edges, grid.subcarriers, grid.prefixes, boundaries.SLOPE
        )
        if self.rule == "ucb":
            bound = rivals.agresti_coull(self.delivered, self.sent)
            return self.best(self.worth * bound * viability)
        if self.rule == "random" or self.rng.random() < 0.1 or not self.delivered.any():
            return self.best(viability >= viability.max() / 2)
        return self.best(self.goodput() * viability)

    def learn(self, scheme: int, delivered: int) -> None:
        super().learn(scheme, delivered)
        self.edges = boundaries.descend(self.edges, self.grid, scheme, self.delivery[scheme])


def _setup(policy: str, seed: int) -> tuple[Tuner, World]:
    link = channels.paper()
    if policy.endswith(_INFORMED):
        return Informed(link, policy.removesuffix(_INFORMED), seed), link.world(seed)
    options = {}
    if policy.endswith("+model"):  # the paper's c3 is a head start: give the firmware the same
        options["coherence_us"] = int(1e6 * boundaries.START[2] / link.schemes.bandwidth_hz)
    tuner = rivals.make(policy.removesuffix(_WIDE), link.schemes, seed, **options)
    return tuner, link.world(seed)


def reproduce(folder: Path, quick: bool, seed: int) -> list[Finding]:
    link = channels.paper()
    runs, packets = (2, 200) if quick else (20, link.packets)
    names = [rule + model for rule in RULES for model in (_INFORMED, "+model", "")]
    names += ["ucb+model" + _WIDE, "default"]
    seeds = [(seed + run) % 2**32 for run in range(runs)]
    comparison = compare({name: partial(_setup, name) for name in names}, packets, seeds)
    _draw(folder / "link-fig6.png", comparison)
    export.write_both(folder / "link-fig6", comparison)

    def kbps(policy: str) -> str:
        return f"{comparison.policies[policy].reward.mean / 1000:.1f}"

    best = int(link.rewards(0).argmax())
    optimum = f"{link.rewards(0)[best] / 1000:.3f}"
    findings = [Finding("Fig. 6", "optimum, kbit/s", f"{PRINTED_KBPS}", optimum, link.names[best])]
    for rule in RULES:
        note = f"{kbps(rule + '+model')} from outcomes alone; {kbps(rule)} with no model"
        claim = "promising" if rule == "ucb" else "-"
        quantity = f"{rule} with model, kbit/s"
        findings.append(Finding("Fig. 6", quantity, claim, kbps(rule + _INFORMED), note))
    note = "outcomes alone, no head start"
    return [
        *findings,
        Finding("Fig. 6", "ucb with model, kbit/s", "-", kbps("ucb+model" + _WIDE), note),
        Finding("Fig. 6", "modemtune's default, kbit/s", "-", kbps("default"), note),
    ]


@style.styled()
def _draw(path: Path, comparison: Comparison) -> None:
    sent = np.arange(1, comparison.steps + 1)
    curves = {n: s.earned.cumsum() / sent / 1000 for n, s in comparison.policies.items()}
    figure = Figure(figsize=(style.WIDTH + 2, 4.5))
    start, runs = boundaries.START[2], len(comparison.seeds)
    figure.suptitle(f"Fig. 6: without the model, and with it from c3 = {start:g}; {runs} runs")
    panels = figure.subplots(1, 2, sharey=True)
    titles = "The paper's model: told the true probabilities", "The firmware's: outcomes alone"
    for axes, model, title in zip(panels, (_INFORMED, "+model"), titles, strict=True):
        for rule, colour in zip(RULES, style.COLOURS, strict=False):
            axes.plot(sent, curves[rule + model], color=colour, label=f"{rule} with model")
            axes.plot(sent, curves[rule], "--", color=colour, label=rule)
        optimum = comparison.policies["default"].possible[0] / 1000
        axes.axhline(optimum, color=style.INK, linestyle=":", label="optimum")
        axes.axhline(PRINTED_KBPS, color=style.MUTED, linewidth=0.6, label="the paper's optimum")
        axes.set(title=title, xlabel="Packets sent")
    panels[1].plot(sent, curves["default"], color=style.INK, label="modemtune's default")
    panels[0].set(ylabel="Average data rate so far (kbit/s)", ylim=(0, None))
    style.legend(figure, panels[1])
    figure.savefig(path)
