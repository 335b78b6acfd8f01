"""Link policies side by side, each behind the firmware's two ends."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import asdict
from functools import cache, partial
from itertools import product
from typing import Any

import numpy as np

from modemtune.link import POLICIES, LinkTuner
from modemtune.session.terms import Terms
from modemtune.ticks import DAY_MS
from modemtune_host.sim.compare import Estimate
from modemtune_host.sim.ends import nodes, session
from modemtune_host.sim.ends import rivals as session_rivals
from modemtune_host.sim.ends.passage import Deployment, Passage, Result
from modemtune_host.sim.ends.rivals import Lengths, PolicyNode, fitted
from modemtune_host.sim.link import compare as link_compare
from modemtune_host.sim.link.channels import Link
from modemtune_host.sim.parallel import in_parallel


def duration_ms(link: Link) -> int:
    """Return the link's own length or, if it moves by the packet, that of its best scheme's run."""
    if link.seconds:
        return int(1000 * link.seconds)
    best = link_compare.BestFixed(link, link.packets).scheme
    pause_ms = 1000 * np.mean(link.pause_s) / link.burst if link.burst else 0
    return int(link.packets * (link.schemes.packet_ms[best] + pause_ms))


def play(
    link: Link,
    deployment: Deployment,
    policy: str,
    seed: int,
    options: Mapping[str, Any] | None = None,
    lengths_ms: Lengths | None = None,
    passage: Passage | None = None,
) -> Result:
    def new_policy() -> LinkTuner:
        made, _ = link_compare.setup(lambda _: link, policy, link.packets, options or {}, seed)
        return fitted(made, link.schemes)

    # Only the firmware's policies can save. The others are given a memory that never fails.
    new_tuner = new_policy if policy in POLICIES else cache(new_policy)
    if policy == link_compare.BEST_FIXED:
        lengths_ms = DAY_MS, DAY_MS
    passage = passage or Passage(link, duration_ms(link), seed)
    if deployment.announces:
        terms = Terms(
            link.schemes, deployment.safe, deployment.round_trip_ms, deployment.silence_ms
        )
        return session.run(
            lambda: session_rivals.sender(new_tuner(), terms, lengths_ms), passage, deployment, seed
        )
    return nodes.run(
        lambda modem: PolicyNode(modem, link.schemes, deployment, new_tuner, lengths_ms),
        passage,
        deployment,
        seed,
    )


def _job(
    links: link_compare.Links,
    deployment: Deployment,
    options: Mapping[str, Any],
    job: tuple[str, int],
) -> Result:
    policy, seed = job
    return play(links(seed), deployment, policy, seed, options)


def compare(
    links: link_compare.Links,
    deployment: Deployment,
    policies: Sequence[str],
    seeds: Sequence[int],
    options: Mapping[str, Any],
    advance: Callable[[], object],
    executor: Executor | None = None,
) -> dict[str, list[Result]]:
    """Return each policy's runs, seed by seed, with the best policy first."""
    jobs = list(product(policies, seeds))
    runs: dict[str, list[Result]] = {policy: [] for policy in policies}
    results = in_parallel(partial(_job, links, deployment, options), jobs, advance, executor)
    for (policy, _), result in zip(jobs, results, strict=True):
        runs[policy].append(result)
    ranked = sorted(runs, key=lambda policy: -np.mean([run.earned for run in runs[policy]]))
    return {policy: runs[policy] for policy in ranked}


def figures(run: Result) -> dict[str, float | None]:
    return {
        "goodput_bps": run.goodput,
        "share": run.earned / run.possible if run.possible else None,
        "delivery": run.delivery,
        "overhead": run.overhead,
        "joules_per_bit": run.joules_per_bit or None,
    }


def summary(runs: Sequence[Result]) -> dict[str, Any]:
    """Return the mean of each figure, JSON-able."""
    rows = list(map(figures, runs))
    values = {key: [v for row in rows if (v := row[key]) is not None] for key in rows[0]}
    return {key: asdict(Estimate.of(each)) if each else None for key, each in values.items()}


def table(rows: Sequence[Mapping[str, Any]]) -> tuple[list[str], list[list[str]]]:
    def mean(row: Mapping[str, Any], key: str, spec: str, scale: float = 1) -> str:
        return format(scale * row[key]["mean"], spec) if row[key] else "-"

    header = ["Policy", "bit/s", "Of oracle", "Delivered", "Overhead", "mJ/bit"]
    return header, [
        [
            row["policy"],
            format(Estimate(**row["goodput_bps"]), ",.1f"),
            *(mean(row, key, ".1%") for key in ("share", "delivery", "overhead")),
            mean(row, "joules_per_bit", ".3g", 1000),
        ]
        for row in rows
    ]
