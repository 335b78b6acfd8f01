"""The HTML page of a comparison of link policies."""

from pathlib import Path
from typing import Any

import numpy as np

from modemtune.fixed import ONE
from modemtune.link import LinkTuner
from modemtune_host import report
from modemtune_host.reference.worth import assumption
from modemtune_host.sim.compare import Comparison
from modemtune_host.sim.link import compare as link_compare
from modemtune_host.sim.link.channels import Link
from modemtune_host.sim.loop import Tuner, World, run

_MAX_CURVES = 6


def write_page(
    path: Path, title: str, comparison: Comparison, link: Link, first: tuple[Tuner, World]
) -> None:
    """Write the page. `link` and `first` are those of the first policy's first run, unplayed."""
    policies = comparison.policies
    name, subject = next(iter(policies.items()))
    plotted = list(dict.fromkeys([name, *comparison.ranked()]))[:_MAX_CURVES]
    earned = {policy: policies[policy].earned for policy in plotted}
    counts = {p: [policies[p].choices[i] for i in range(len(link.schemes))] for p in plotted}
    quantity = "Efficiency" if link.schemes.objective.per_joule else "Goodput"
    summary = (
        f"Simulated runs: {link_compare.extent(comparison, link)}. The curves are means over runs,"
        f" for {name} and the best of the other policies."
    )
    if assumed := assumption(link.schemes):
        summary += f" Assumed: {assumed}."
    axis: dict[str, Any] = {"spent": {policy: policies[policy].spent for policy in plotted}}
    if link.seconds:
        axis |= {"step": "second", "span": link.seconds}
    facts = {
        f"{quantity} of {name}": f"{subject.reward.mean:{link_compare.digits(link)}} {link.unit}"
    }
    if subject.share:
        facts["Share of the oracle's"] = f"{subject.share:.1%}"
    explained = (
        f"{report.LINK_TERMS} The oracle knows the channel, and always makes the best possible"
        f" choice. The last column is each policy's lead over {name}. ± is a 95% interval."
    )
    times = {policy: 1e6 * policies[policy].seconds for policy in plotted}
    sections = [
        report.table("Policies", *link_compare.table(comparison, link), explained),
        report.goodput(earned, subject.possible, link.unit, quantity=quantity, **axis),
        report.regret(earned, {p: policies[p].possible for p in plotted}, **axis),
        *_learned(link, comparison.steps, *first),
        report.choices(
            subject.first.choices, link.names, whose=f"the {name} policy, in its first run"
        ),
        report.choice_counts(counts, link.names),
        report.decision_time(times, "this computer, in CPython"),
    ]
    report.write_page(path, title, sections, summary, facts)


def _learned(link: Link, packets: int, tuner: Tuner, world: World) -> list[report.Section]:
    if not isinstance(tuner, LinkTuner):
        return []
    ended = run(tuner, world, packets).moments[-1]
    tuner.choose()
    learned = np.array([tuner.estimate(i) for i in range(len(link.schemes))]) / ONE
    when = "at the end of the first run"
    return [
        report.viable_region(link.schemes, learned, link.delivery(ended), link.names, when=when)
    ]
