"""Link policies side by side on one scenario."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import asdict
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np

from modemtune.schemes import Schemes
from modemtune_host.names import plugins
from modemtune_host.names.spelling import listed
from modemtune_host.sim import rivals
from modemtune_host.sim.compare import Comparison, Estimate
from modemtune_host.sim.compare import compare as compare_setups
from modemtune_host.sim.link import policies as any_policy
from modemtune_host.sim.link.channels import Link
from modemtune_host.sim.loop import Tuner, World

BEST_FIXED = "best-fixed"
NAMES = (*rivals.NAMES, BEST_FIXED)

Links = Callable[[int], Link]  # from a seed


class BestFixed:
    """Keeps to the one scheme that earns the most over the whole run, known in hindsight."""

    def __init__(self, link: Link, packets: int) -> None:
        moments = np.arange(len(link.phases)) * link.seconds_per_phase
        step, ends = 1.0, np.full(len(link.schemes), float(packets))
        if link.seconds:  # a run may use up its packets first, the sooner on a quicker scheme
            pause_s = np.mean(link.pause_s) / link.burst if link.burst else 0
            lasts = packets * (np.array(link.schemes.packet_ms) / 1000 + pause_s)
            step, ends = link.seconds_per_phase, np.minimum(lasts, link.seconds)
        totals = np.zeros(len(link.schemes))
        for _, steady in groupby(
            moments if link.seconds else range(packets), key=lambda at: id(link.delivery(at))
        ):
            stretch = list(steady)
            totals += np.clip(ends - stretch[0], 0, len(stretch) * step) * link.rewards(stretch[0])
        self.scheme = int((totals / ends).argmax())

    def choose(self) -> int:
        return self.scheme

    def observe(self, *report: int) -> None:
        """There is nothing to learn."""

    def elapse(self, ms: int) -> None:
        """Nor anything to forget."""


def select(asked: Sequence[str], schemes: Schemes, own: str = "default") -> list[str]:
    """Return the policies that a user names, or else `own` and the usual ones to compare it to."""
    usable = [name for name in NAMES if rivals.suits(name, schemes)]
    usual = [own, "default", "ucb+model", *rivals.RIVALS, BEST_FIXED]
    names = listed("policy", asked, NAMES, usable, own=True)
    for name in names:
        if name not in usable and not plugins.is_own(name):
            kinds = "an OFDM grid", "a table of modes"
            needed, given = kinds[::-1] if schemes.bandwidth_hz else kinds
            raise ValueError(f"policy {name} needs {needed}, not {given}")
    return names or [name for name in dict.fromkeys(usual) if name in usable]


def setup(
    links: Links, policy: str, packets: int, options: Mapping[str, Any], seed: int
) -> tuple[Tuner, World]:
    link = links(seed)
    if policy == BEST_FIXED:
        return BestFixed(link, packets), link.world(seed)
    return any_policy.make(policy, link.schemes, seed, **options), link.world(seed)


def compare(
    links: Links,
    policies: Sequence[str],
    packets: int,
    seeds: Sequence[int],
    options: Mapping[str, Any] | None = None,
    advance: Callable[[], object] | None = None,
    executor: Executor | None = None,
) -> Comparison:
    """Run each policy with each seed. `options` are LinkTuner's, for the firmware's policies."""
    setups = {name: partial(setup, links, name, packets, options or {}) for name in policies}
    duration_s = links(seeds[0]).seconds
    return compare_setups(setups, packets, seeds, advance, None, duration_s, executor)


def results(comparison: Comparison, link: Link) -> list[dict[str, Any]]:
    """Return a JSON-able row for each policy, the best first. Leads are over the first policy."""
    subject = next(iter(comparison.policies))
    rows = []
    for name in comparison.ranked():
        summary = comparison.policies[name]
        favourite, share = summary.most_used
        rows.append({
            "policy": name,
            "reward": asdict(summary.reward),
            "share": asdict(summary.share) if summary.share else None,
            "lead": asdict(comparison.lead(name, subject)),
            "most_used": {"scheme": favourite, "name": link.names[favourite], "share": share},
        })  # fmt: skip
    return rows


def extent(comparison: Comparison, link: Link) -> str:
    """Return how many runs there were, and how long."""
    timed = link.seconds and comparison.steps >= link.packets
    length = f"{link.seconds:,.0f} s" if timed else f"{comparison.steps:,} packets"
    return f"{len(comparison.seeds)} x {length}"


def digits(link: Link) -> str:
    """Return a format for rewards that shows the largest to four figures or more."""
    return f",.{max(0, 3 - int(np.floor(np.log10(link.worth.max()))))}f"


def table(comparison: Comparison, link: Link) -> tuple[list[str], list[list[str]]]:
    """Return `results` as a header and rows of text that fit 80 columns."""
    subject = next(iter(comparison.policies))
    spec = digits(link)
    rows = [
        [
            row["policy"],
            format(Estimate(**row["reward"]), spec),
            format(Estimate(**row["share"]), ".1%") if row["share"] else "-",
            "" if row["policy"] == subject else format(Estimate(**row["lead"]), spec),
        ]
        for row in results(comparison, link)
    ]
    return ["Policy", link.unit, "Of oracle", f"Over {subject}"], rows
