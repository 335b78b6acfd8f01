"""Anjangi and Chitre's Section II: six policies choose between two schemes."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from modemtune_host.report import style
from modemtune_host.reproduce import Finding
from modemtune_host.reproduce.optimal import Bellman, gittins_indices
from modemtune_host.sim import export
from modemtune_host.sim.compare import Estimate
from modemtune_host.sim.link.physics import Floats
from modemtune_host.sim.rivals import agresti_coull

RATES = np.array([[20.0], [25.0]])  # kbit/s
DELIVERY = np.array([0.3, 0.15])
DISCOUNT = 0.999
PACKETS = 1000

Counts = NDArray[np.int64]  # [scheme, run]
# From the packets delivered and sent: where to choose the second scheme. All runs go at once.
Policy = Callable[[Counts, Counts, Generator], NDArray[np.bool_]]


def _by_index(index: Floats, rng: Generator) -> NDArray[np.bool_]:
    first, second = RATES * index
    return np.where(first == second, rng.random(len(first)) < 0.5, second > first)


def random(delivered: Counts, sent: Counts, rng: Generator) -> NDArray[np.bool_]:
    return np.asarray(rng.random(sent.shape[1]) < 0.5)


def greedy(delivered: Counts, sent: Counts, rng: Generator) -> NDArray[np.bool_]:
    return _by_index(delivered / sent, rng)


def epsilon_greedy(delivered: Counts, sent: Counts, rng: Generator) -> NDArray[np.bool_]:
    explore = rng.random(sent.shape[1]) < 0.1
    return np.where(explore, random(delivered, sent, rng), greedy(delivered, sent, rng))


def ucb(delivered: Counts, sent: Counts, rng: Generator) -> NDArray[np.bool_]:
    return _by_index(agresti_coull(delivered.astype(float), sent.astype(float)), rng)


def gittins(packets: int) -> Policy:
    indices = gittins_indices(DISCOUNT, packets, horizon=packets * 5 // 2)
    return lambda delivered, sent, rng: _by_index(indices[sent, delivered], rng)


def dynamic_programming(horizon: int) -> Policy:
    bellman = Bellman((RATES.item(0), RATES.item(1)), DISCOUNT, horizon)
    return lambda delivered, sent, rng: bellman.choose(delivered, sent)


def play(policy: Policy, runs: int, packets: int, seed: int) -> tuple[Floats, Floats]:
    """Return the expected kbit/s by packet and by run. Each scheme is tried once first."""
    rng = np.random.default_rng(seed)
    delivered, sent = np.zeros((2, 2, runs), np.int64)
    goodput = RATES[:, 0] * DELIVERY
    curve = np.empty(packets)
    for packet in range(packets):
        second = policy(delivered, sent, rng) if packet > 1 else np.full(runs, packet == 1)
        chosen = np.stack([~second, second])
        sent += chosen
        delivered += chosen & (rng.random(runs) < DELIVERY[:, None])
        curve[packet] = goodput @ chosen.mean(axis=1)
    return curve, goodput @ sent / packets


def reproduce(folder: Path, quick: bool, seed: int) -> list[Finding]:
    runs, packets, horizon = (500, 200, 30) if quick else (10_000, PACKETS, 120)
    policies = {
        "Gittins index": gittins(packets),
        "dynamic programming": dynamic_programming(horizon),
        "UCB": ucb,
        "epsilon-greedy": epsilon_greedy,
        "greedy": greedy,
        "random": random,
    }
    played = {name: play(policy, runs, packets, seed) for name, policy in policies.items()}
    _draw(folder / "link-fig1.png", {name: curve for name, (curve, _) in played.items()}, runs)
    curves = {n: {"moment": range(packets), "reward": 1000 * c} for n, (c, _) in played.items()}
    by_runs = {n: {"run": range(runs), "reward": 1000 * r} for n, (_, r) in played.items()}
    export.write(folder / "link-fig1.csv", export.by_policy(curves))
    export.write(folder / "link-fig1-runs.csv", export.by_policy(by_runs))
    claims = ["best", "best", "next best", "worse", "worse", "worse"]
    return [
        Finding("Fig. 1", f"{name}, kbit/s", claim, f"{Estimate.of(by_run):.3f}")
        for (name, (_, by_run)), claim in zip(played.items(), claims, strict=True)
    ]


@style.styled()
def _draw(path: Path, curves: dict[str, Floats], runs: int) -> None:
    figure, axes = style.new_plot("Packets sent", "Average data rate so far (kbit/s)", 4.5)
    looks = style.line_styles(curves)
    looks["dynamic programming"] |= {"linestyle": "--", "zorder": 4}  # else Gittins hides it
    for name, look in looks.items():
        sent = np.arange(1, len(curves[name]) + 1)
        axes.plot(sent[1:], (curves[name].cumsum() / sent)[1:], label=name, **look)
    for number, goodput in enumerate(RATES[:, 0] * DELIVERY, 1):
        axes.axhline(goodput, color=style.MUTED, linestyle=":")
        axes.text(0, goodput + 0.02, f"always scheme {number}", color=style.MUTED, va="bottom")
    axes.set(title=f"Fig. 1: two schemes, mean of {runs:,} runs", ylim=(3.6, 6.2))
    style.legend(figure, axes)
    figure.savefig(path)
