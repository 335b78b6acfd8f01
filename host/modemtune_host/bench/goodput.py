"""The default link policy against the best published rival, on families of random links."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import partial
from statistics import geometric_mean
from typing import Any

from modemtune_host.sim import rivals
from modemtune_host.sim.compare import compare
from modemtune_host.sim.link import catalogue, families
from modemtune_host.sim.link.policies import make
from modemtune_host.sim.loop import Tuner, World


def policies(family: str, own: Sequence[str] = ()) -> list[str]:
    """Return the default, the rivals that can run on a family's schemes, and a user's `own`."""
    link, _ = families.drawn(family, catalogue.FAMILIES[family], 0)
    names = dict.fromkeys(["default", *rivals.RIVALS, *own])
    return [name for name in names if rivals.suits(name, link.schemes)]


def _setup(family: str, policy: str, seed: int) -> tuple[Tuner, World]:
    world = families.draw(family, catalogue.FAMILIES[family], seed)
    return make(policy, world.link.schemes, seed), world


def score(
    family: str, seeds: range, advance: Callable[[], object] | None = None, own: Sequence[str] = ()
) -> dict[str, Any]:
    """Return each policy's share of an oracle's goodput, and the best rival's regret over ours."""
    link, _ = families.drawn(family, catalogue.FAMILIES[family], seeds[0])
    setups = {policy: partial(_setup, family, policy) for policy in policies(family, own)}
    steps = link.most_packets if link.seconds else link.packets
    summaries = compare(setups, steps, seeds, advance, duration_s=link.seconds).policies
    shares = {policy: summary.share for policy, summary in summaries.items() if summary.share}
    best = max(filter(rivals.RIVALS.__contains__, shares), key=lambda rival: shares[rival].mean)
    kind = "OFDM" if link.schemes.bandwidth_hz else "tables"
    return {
        "family": family,
        "group": next(group for group, members in catalogue.GROUPS.items() if family in members),
        "kind": kind + " with SNR reports" * bool(link.snr_db),
        "shares": {policy: asdict(share) for policy, share in shares.items()},
        "best_rival": best,
        "regret_ratio": (1 - shares[best].mean) / max(1 - shares["default"].mean, 1e-9),
    }


def mean_ratios(rows: list[dict[str, Any]]) -> dict[str, float]:
    """Return the geometric mean of the regret ratios of each kind of family in each group."""
    ratios = defaultdict(list)
    for row in rows:
        ratios[f"{row['group']}, {row['kind']}"].append(row["regret_ratio"])
    return {name: geometric_mean(values) for name, values in ratios.items()}
