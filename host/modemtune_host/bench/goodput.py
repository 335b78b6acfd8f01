"""The default link policy against the best published rival, on families of random links."""

from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from statistics import geometric_mean
from typing import Any

from modemtune_host.sim import families, held_out, rivals
from modemtune_host.sim.compare import compare
from modemtune_host.sim.loop import Tuner, World

GROUPS = {"standard": families.FAMILIES, "further": held_out.FAMILIES}
FAMILIES = families.FAMILIES | held_out.FAMILIES
POLICIES = ("default", *rivals.RIVALS)


def _setup(family: str, policy: str, seed: int) -> tuple[Tuner, World]:
    world = families.draw(family, FAMILIES[family], seed)
    return rivals.make(policy, world.link.schemes, seed), world


def score(family: str, seeds: range, advance: Callable[[], object] | None = None) -> dict[str, Any]:
    """Return each policy's share of an oracle's goodput, and the best rival's regret over ours."""
    link = families.draw(family, FAMILIES[family], seeds[0]).link
    setups = {policy: partial(_setup, family, policy) for policy in POLICIES}
    summaries = compare(setups, link.packets, seeds, advance).policies
    shares = {policy: summary.share for policy, summary in summaries.items() if summary.share}
    best = max(rivals.RIVALS, key=lambda rival: shares[rival].mean)
    return {
        "family": family,
        "group": next(group for group, members in GROUPS.items() if family in members),
        "ofdm": bool(link.schemes.bandwidth_hz),
        "packets": link.packets,
        "shares": {policy: asdict(share) for policy, share in shares.items()},
        "best_rival": best,
        "regret_ratio": (1 - shares[best].mean) / max(1 - shares["default"].mean, 1e-9),
    }


def mean_ratios(rows: list[dict[str, Any]]) -> dict[str, float]:
    """Return the geometric mean of the regret ratios of each group's OFDM families."""
    ratios = {
        group: [row["regret_ratio"] for row in rows if row["group"] == group and row["ofdm"]]
        for group in GROUPS
    }
    return {group: geometric_mean(values) for group, values in ratios.items() if values}
