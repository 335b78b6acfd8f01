"""The voyages through two nodes with all overhead counted, against rivals behind the same node."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from modemtune.node import wire
from modemtune.schemes import Objective, Schemes
from modemtune_host.sim.compare import Estimate
from modemtune_host.sim.ends import compare as ends
from modemtune_host.sim.ends.passage import Deployment, airtime_ms
from modemtune_host.sim.ends.rivals import Lengths
from modemtune_host.sim.link import catalogue, families, voyages
from modemtune_host.sim.link.channels import Link
from modemtune_host.sim.parallel import in_parallel

FAMILIES = tuple(voyages.FAMILIES)
RIVALS = ("olla", "olla-bold", "olla-quick", "g-ors", "g-ors-forgetful")
CONTROL_LOSS = 0.05  # besides what the channel does to polls and reports
# When streaming, each rival runs with our own patience and with these timetables.
_LENGTHS_MS: tuple[Lengths | None, ...] = (None, (1, 10_000), (1, 30_000), (10_000, 10_000))
_LEAST_TRAVEL_MS = 100


def paced(schemes: Schemes, round_trip_ms: int, streams: bool) -> Schemes:
    """Return frames with a round trip after each or, for a link that streams, with no pause."""
    frames = [schemes.frame_fraction(scheme)[:2] for scheme in range(len(schemes))]
    return schemes.with_frames(frames, Objective(turnaround_ms=0 if streams else round_trip_ms))


def variants(rivals: Sequence[str], streams: bool) -> list[tuple[str, Lengths | None]]:
    return list(product(rivals, _LENGTHS_MS if streams else [None]))


def draw(family: str, seed: int, streams: bool) -> tuple[Link, Deployment]:
    """A voyage's turnaround becomes the round trip."""
    link, _ = families.drawn(family, catalogue.FAMILIES[family], seed)
    schemes = link.schemes
    safe = min(range(len(schemes)), key=schemes.rate)
    report_ms = airtime_ms(schemes, safe, wire.REPORT_HEAD + 1)
    round_trip_ms = max(schemes.objective.turnaround_ms, report_ms + _LEAST_TRAVEL_MS)
    link = replace(link, schemes=paced(schemes, round_trip_ms, streams))
    return link, Deployment(safe, round_trip_ms, control_loss=CONTROL_LOSS)


def _entrants(streams: bool) -> list[tuple[str, Lengths | None]]:
    return [("default", None), *variants(RIVALS, streams)]


def _play(family: str, streams: bool, seed: int) -> list[tuple[float, float]]:
    link, deployment = draw(family, seed, streams)
    results = (ends.play(link, deployment, n, seed, None, ms) for n, ms in _entrants(streams))
    return [(result.earned / result.possible, result.overhead) for result in results]


def score(
    family: str, streams: bool, seeds: Sequence[int], advance: Callable[[], object]
) -> dict[str, Any]:
    """Return shares of the goodput of an oracle that needs no headers, polls or reports."""
    runs = in_parallel(partial(_play, family, streams), seeds, advance)
    shares, overheads = np.array(runs).T
    best = 1 + int(shares[1:].mean(axis=1).argmax())
    name, lengths_ms = _entrants(streams)[best]
    estimates = {"default": shares[0], "best_rival": shares[best], "overhead": overheads[0]}
    return {
        "family": family,
        **{key: asdict(Estimate.of(values)) for key, values in estimates.items()},
        "ratio": float((1 - shares[best].mean()) / (1 - shares[0].mean())),
        "rival": name,
        "rival_batches_ms": lengths_ms,
    }
