"""The default IRSA policy against the best of Toni and Frossard's four, network by network."""

from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from statistics import geometric_mean
from typing import Any

from modemtune_host.sim import irsa_compare, irsa_rivals
from modemtune_host.sim.compare import Setup, compare
from modemtune_host.sim.network import QUARTERS, Network, Phase, mixtures

POLICIES = ("default", *irsa_rivals.RULES)
MAX_RATIO = 6  # so that no single network decides a mean
_CLEAN = Phase()

GROUPS = {
    "standard": {
        "paper": Network(300, 20, QUARTERS),
        "small": Network(60, 6, QUARTERS),
        "fading": Network(200, 12, QUARTERS, [Phase(fade=0.15)]),
        "jammed": Network(300, 20, QUARTERS, [Phase(jam=0.2)]),
        "changing": Network(150, 10, QUARTERS, [Phase(jam=0.3), _CLEAN]),
    },
    # None of these was used to fit the model's constants or to set the policy's.
    "held-out": {
        "tiny": Network(14, 2, mixtures((1, 2, 3), 4)),
        "short": Network(40, 5, mixtures((2, 3, 6), 3), [Phase(fade=0.2)]),
        "huge": Network(4000, 200, mixtures((2, 3, 10), 2), [Phase(fade=0.12)]),
        "crowded": Network(500, 100, mixtures((2, 4, 7), 4), [Phase(jam=0.12)]),
        "few-sources": Network(150, 2, mixtures((2, 3, 7), 3)),
        "degree-1": Network(90, 6, mixtures((1, 2, 5), 4), [Phase(jam=0.55)]),
        "high-degrees": Network(400, 20, mixtures((3, 10, 24), 3), [Phase(fade=0.35)]),
        "heavy-fading": Network(160, 8, mixtures((2, 4, 8), 4), [Phase(fade=0.6)]),
        "murky": Network(180, 9, mixtures((2, 4, 6), 4), [Phase(fade=0.15, jam=0.2)]),
        "on-and-off": Network(120, 8, QUARTERS, [Phase(jam=0.35), _CLEAN] * 3),
        "creeping": Network(240, 12, QUARTERS, [Phase(jam=step / 30) for step in range(10)]),
    },
    # Hard cases that shaped the policy: a sharp cliff, and a mix that is hard to tell apart.
    "hard": {
        "long": Network(2000, 50, mixtures((2, 3, 9), 3), [Phase(jam=0.1)]),
        "both": Network(250, 15, mixtures((2, 3, 6), 4), [Phase(fade=0.25, jam=0.1)]),
    },
    # The float rivals know none of these options, so the firmware's published policies stand in.
    "options": {
        "come-and-go": Network(240, 12, QUARTERS, [Phase(0.1, sources=n) for n in (12, 20, 8, 15)]),
        "chosen": Network(100, 100, mixtures((2, 3, 8), 3), [Phase(jam=0.1)], choose_sources=True),
        "no-cancel": Network(120, 8, mixtures((1, 2, 3), 3), [Phase(0.2)], cancellation=False),
        "priced": Network(200, 10, QUARTERS, [Phase(fade=0.1)], price_milli=15),
        "linear": Network(150, 6, QUARTERS, utility="linear", weights=(8, 4, 2, 1, 1, 1)),
        "stepped": Network(
            100, 8, QUARTERS, [Phase(0.1)], utility=(0, 0, 0, 1000, 1000, 1000, 2000)
        ),
        "held": Network(200, 12, QUARTERS, [Phase(jam=0.15)], hold=10),
    },
    # What the default's model leaves out.
    "unmodelled": {
        "idle": Network(180, 12, QUARTERS, [Phase(activity=0.75)]),
        "two-a-slot": Network(120, 10, QUARTERS, [Phase(mud=2)]),
        "five-rounds": Network(200, 10, QUARTERS, [Phase(iterations=5)]),
    },
}
NETWORKS = {name: network for group in GROUPS.values() for name, network in group.items()}


def score(name: str, seeds: range, advance: Callable[[], object] | None = None) -> dict[str, Any]:
    """Return each policy's regret, and (the best rival's + 1) / (the default's + 1)."""
    network = NETWORKS[name]
    group = next(group for group, members in GROUPS.items() if name in members)
    rival = irsa_compare.setup if group == "options" else irsa_rivals.setup
    setups: dict[str, Setup] = {rule: partial(rival, network, rule) for rule in irsa_rivals.RULES}
    setups["default"] = partial(irsa_compare.setup, network, "default")
    network.survey()
    summaries = compare(setups, network.frames, seeds, advance).policies
    regrets = {policy: summaries[policy].total_regret for policy in POLICIES}
    best = min(irsa_rivals.RULES, key=lambda rule: regrets[rule].mean)
    return {
        "network": name,
        "group": group,
        "regrets": {policy: asdict(regret) for policy, regret in regrets.items()},
        "best_rival": best,
        "regret_ratio": min((regrets[best].mean + 1) / (regrets["default"].mean + 1), MAX_RATIO),
    }


def mean_ratios(rows: list[dict[str, Any]]) -> dict[str, float]:
    """Return the geometric mean of each group's regret ratios."""
    return {
        group: geometric_mean(row["regret_ratio"] for row in rows if row["group"] == group)
        for group in dict.fromkeys(row["group"] for row in rows)
    }
