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
        f"Simulated: {link_compare.extent(comparison, link)}. The curves are over all runs, for"
        f" {name} and the best of the others."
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
    sections = [
        report.table("Policies", *link_compare.table(comparison, link), "± is a 95% interval."),
        report.goodput(earned, subject.possible, link.unit, quantity=quantity, **axis),
        report.regret(earned, {p: policies[p].possible for p in plotted}, **axis),
        *_learned(link, comparison.steps, *first),
        report.choices(subject.first.choices, link.names),
        report.choice_counts(counts, link.names),
        report.decision_time({p: 1e6 * policies[p].seconds for p in plotted}, "this computer"),
    ]
    report.write_page(path, title, sections, summary, facts)


def _learned(link: Link, packets: int, tuner: Tuner, world: World) -> list[report.Section]:
    if not isinstance(tuner, LinkTuner):
        return []
    ended = run(tuner, world, packets).moments[-1]
    tuner.choose()
    learned = np.array([tuner.estimate(i) for i in range(len(link.schemes))]) / ONE
    return [report.viable_region(link.schemes, learned, link.delivery(ended), link.names)]
