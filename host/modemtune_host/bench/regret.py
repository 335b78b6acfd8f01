"""The default IRSA policy against the best of Toni and Frossard's four, network by network."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import partial
from statistics import geometric_mean, median
from typing import Any

import numpy as np

from modemtune_host.bench import irsa_fast
from modemtune_host.irsa import Capture
from modemtune_host.sim.compare import Setup, compare
from modemtune_host.sim.irsa import compare as irsa_compare
from modemtune_host.sim.irsa import own as irsa_own
from modemtune_host.sim.irsa import rivals as irsa_rivals
from modemtune_host.sim.irsa.network import QUARTERS, Network, Phase, mixtures

POLICIES = ("default", *irsa_rivals.RULES)
GOOD_ENOUGH = 0.95  # of the best strategy's utility
_CLEAN = Phase()

GROUPS = {
    "standard": {
        "paper": Network(300, 20, QUARTERS),
        "small": Network(60, 6, QUARTERS),
        "fading": Network(200, 12, QUARTERS, [Phase(fade=0.15)]),
        "jammed": Network(300, 20, QUARTERS, [Phase(jam=0.2)]),
        "changing": Network(150, 10, QUARTERS, [Phase(jam=0.3), _CLEAN]),
    },
    "hard": {
        "huge": Network(4000, 200, mixtures((2, 3, 10), 2), [Phase(fade=0.12)]),
        "long": Network(2000, 50, mixtures((2, 3, 9), 3), [Phase(jam=0.1)]),
        "both": Network(250, 15, mixtures((2, 3, 6), 4), [Phase(fade=0.25, jam=0.1)]),
        "no-cancel": Network(120, 8, mixtures((1, 2, 3), 3), [Phase(0.2)], cancellation=False),
        "idle": Network(180, 12, QUARTERS, [Phase(activity=0.75)]),
        "two-a-slot": Network(120, 10, QUARTERS, [Phase(mud=2)]),
        "five-rounds": Network(200, 10, QUARTERS, [Phase(iterations=5)]),
    },
    # No constant was fitted to these.
    "held-out": {
        "tiny": Network(14, 2, mixtures((1, 2, 3), 4)),
        "short": Network(40, 5, mixtures((2, 3, 6), 3), [Phase(fade=0.2)]),
        "crowded": Network(500, 100, mixtures((2, 4, 7), 4), [Phase(jam=0.12)]),
        "few-sources": Network(150, 2, mixtures((2, 3, 7), 3)),
        "degree-1": Network(90, 6, mixtures((1, 2, 5), 4), [Phase(jam=0.55)]),
        "high-degrees": Network(400, 20, mixtures((3, 10, 24), 3), [Phase(fade=0.35)]),
        "heavy-fading": Network(160, 8, mixtures((2, 4, 8), 4), [Phase(fade=0.6)]),
        "murky": Network(180, 9, mixtures((2, 4, 6), 4), [Phase(fade=0.15, jam=0.2)]),
        "on-and-off": Network(120, 8, QUARTERS, [Phase(jam=0.35), _CLEAN] * 3),
        "creeping": Network(240, 12, QUARTERS, [Phase(jam=step / 30) for step in range(10)]),
        "two-rounds": Network(160, 10, mixtures((1, 2, 5), 3), [Phase(iterations=2)]),
        "half-idle": Network(240, 24, mixtures((2, 3, 7), 3), [Phase(jam=0.25, activity=0.6)]),
        "capture": Network(200, 14, mixtures((1, 2, 4), 3), [Phase(capture=Capture(15, 4))]),
        "residual": Network(140, 7, mixtures((2, 3, 5), 3), [Phase(capture=Capture(18, 6, 0.15))]),
        "come-and-go": Network(240, 12, QUARTERS, [Phase(0.1, sources=n) for n in (12, 20, 8, 15)]),
        "chosen": Network(100, 100, mixtures((2, 3, 8), 3), [Phase(jam=0.1)], choose_sources=True),
        "priced": Network(200, 10, QUARTERS, [Phase(fade=0.1)], price_milli=15),
        "linear": Network(150, 6, QUARTERS, utility="linear", weights=(8, 4, 2, 1, 1, 1)),
        "stepped": Network(
            100, 8, QUARTERS, [Phase(0.1)], utility=(0, 0, 0, 1000, 1000, 1000, 2000)
        ),
        "held": Network(200, 12, QUARTERS, [Phase(jam=0.15)], hold=10),
    },
}
FITTED = GROUPS["standard"] | GROUPS["hard"]
NETWORKS = {name: network for group in GROUPS.values() for name, network in group.items()}


def score(
    name: str, seeds: range, advance: Callable[[], object] | None = None, own: Sequence[str] = ()
) -> dict[str, Any]:
    """Return each policy's regret, and (the best rival's + 1) / (the default's + 1)."""
    network = NETWORKS[name]
    group = next(group for group, members in GROUPS.items() if name in members)
    # The float rivals know no options, so where there are any the firmware's stand in.
    plain = len(network.tuner_options()) == 3 and not any(p.sources for p in network.phases)
    rival = irsa_rivals.setup if plain else irsa_compare.setup
    setups: dict[str, Setup] = {rule: partial(rival, network, rule) for rule in irsa_rivals.RULES}
    setups["default"] = partial(irsa_compare.setup, network, "default")
    setups |= {policy: partial(irsa_own.setup, network, policy) for policy in own}
    network.survey()
    summaries = compare(setups, network.frames, seeds, advance).policies
    regrets = {policy: summaries[policy].total_regret for policy in (*POLICIES, *own)}
    best = min(irsa_rivals.RULES, key=lambda rule: regrets[rule].mean)
    return {
        "network": name,
        "group": group,
        "regrets": {policy: asdict(regret) for policy, regret in regrets.items()},
        "best_rival": best,
        "regret_ratio": (regrets[best].mean + 1) / (regrets["default"].mean + 1),
    }


def summarised(rows: list[dict[str, Any]]) -> dict[str, dict[str, float]]:
    """Return the geometric mean and the median of each group's regret ratios."""
    groups: dict[str, list[float]] = {}
    for row in rows:
        groups.setdefault(row["group"], []).append(row["regret_ratio"])
    return {
        "ratio": {group: geometric_mean(ratios) for group, ratios in groups.items()},
        "median_ratio": {group: median(ratios) for group, ratios in groups.items()},
    }


def settling(family: str, seeds: range) -> dict[str, Any]:
    """Return the share of the best that the default ends on, over a network for each seed."""
    shares = np.array([1 - run.stuck[0] for run in irsa_fast.play_drawn(family, seeds, [{}])])
    below = [seed for seed, share in zip(seeds, shares, strict=True) if share < GOOD_ENOUGH]
    return {"family": family, "mean": shares.mean(), "worst": shares.min(), "seeds_below": below}
