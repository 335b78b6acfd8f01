"""The firmware's IRSA policies, side by side on one network."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import asdict
from functools import partial
from typing import Any

from modemtune.irsa import IrsaTuner
from modemtune_host.names.plugins import is_own
from modemtune_host.sim import compare as comparing
from modemtune_host.sim.irsa import own as irsa_own
from modemtune_host.sim.irsa.network import Network, NetworkWorld, Phase


def setup(network: Network, policy: str, seed: int) -> tuple[IrsaTuner, NetworkWorld]:
    tuner = IrsaTuner(**network.tuner_options(), policy=policy, seed=seed)
    return tuner, network.world(tuner, seed)


def compare(
    network: Network,
    policies: Sequence[str],
    runs: int,
    seed: int = 0,
    advance: Callable[[], object] | None = None,
    executor: Executor | None = None,
) -> comparing.Comparison:
    """Run each policy `runs` times, and call `advance` after each run."""
    network.survey()
    setups: dict[str, comparing.Setup] = {
        name: partial(irsa_own.setup if is_own(name) else setup, network, name) for name in policies
    }
    seeds = range(seed, seed + runs)
    return comparing.compare(setups, network.frames, seeds, advance, executor=executor)


def arm_names(network: Network) -> list[str]:
    """Return what each arm means, for every arm that any phase offers."""
    fewest = min(network.sources, *(phase.sources or network.sources for phase in network.phases))
    return [network.describe(strategy) for strategy in network.strategies(Phase(sources=fewest))]


def optima(network: Network) -> list[dict[str, Any]]:
    """Return each phase's best strategy, JSON-able."""
    return [
        {
            **network.best[phase]._asdict(),
            "name": network.describe(network.best[phase]),
            "utility": network.expected(phase, network.best[phase]),
        }
        for phase in network.phases
    ]


def results(comparison: comparing.Comparison, network: Network) -> list[dict[str, Any]]:
    """Return a JSON-able row for each policy, the best first."""
    names = arm_names(network)
    rows = []
    for policy in comparison.ranked():
        summary = comparison.policies[policy]
        arm, share = summary.most_used
        rows.append({
            "policy": policy,
            "utility": asdict(summary.reward),
            "regret": asdict(summary.total_regret),
            "most_used": {"arm": arm, "name": names[arm], "share": share},
        })  # fmt: skip
    return rows


def table(comparison: comparing.Comparison, network: Network) -> tuple[list[str], list[list[str]]]:
    """Return `results` as a header and rows of text."""
    rows = [
        [
            row["policy"],
            f"{row['utility']['mean']:.3f}",
            f"{comparing.Estimate(**row['regret']):.1f}",
            f"{row['most_used']['name']} ({row['most_used']['share']:.0%})",
        ]
        for row in results(comparison, network)
    ]
    return ["Policy", "Utility", "Regret", "Most used"], rows
