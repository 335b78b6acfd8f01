"""Goodput of the two ends with all overhead counted, against rivals under the same protocol."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from functools import lru_cache, partial
from itertools import product
from typing import Any

import numpy as np

from modemtune.link import LinkTuner
from modemtune.schemes import Objective, Schemes, from_numbers
from modemtune.session.terms import Terms
from modemtune.ticks import DAY_MS
from modemtune_host.sim import rivals
from modemtune_host.sim.compare import Estimate
from modemtune_host.sim.ends import session
from modemtune_host.sim.ends.passage import Deployment, Passage, Result
from modemtune_host.sim.ends.rivals import fitted, sender
from modemtune_host.sim.link import catalogue, families
from modemtune_host.sim.link.channels import Link
from modemtune_host.sim.parallel import in_parallel

ROUND_TRIP_MS = 3000
CONTROL_LOSS = 0.2
DURATION_MS = 3_600_000
OFDM_PACKET = Objective(8192, preamble_ms=50)
TABLE_PACKET = Objective(1024, preamble_ms=50)  # at 80 bit/s, still 13 s

FAMILIES = ("paper", "sharp", "smooth", "step", "drift", "table", "sparse", "outages")

# G-ORS was not designed for batches, so it runs with each of these rules and the best one counts:
# ours, and timetables of a probe (one packet, or a round trip) and a longer batch for its leader.
_LENGTHS_MS = (None, *product((1, 3000), (10_000, 30_000, 90_000)))
RIVALS = tuple(product(("g-ors", "g-ors-forgetful"), _LENGTHS_MS))


@lru_cache(maxsize=4)
def _terms(schemes: Schemes) -> Terms:
    packet = OFDM_PACKET if schemes.bandwidth_hz else TABLE_PACKET
    numbers = schemes.numbers()
    numbers[3:8] = packet.numbers()
    slowest = min(range(len(schemes)), key=schemes.rate)
    return Terms(from_numbers(numbers), slowest, ROUND_TRIP_MS)


def draw(family: str, seed: int) -> tuple[Link, Terms]:
    """Return a family's link with packets that take time, and the terms for its two ends."""
    link, _ = families.drawn(family, catalogue.FAMILIES[family], seed)
    terms = _terms(link.schemes)
    return replace(link, schemes=terms.schemes), terms


def _play(family: str, seed: int) -> list[Result]:
    """Return the results of the default tuner, the best fixed scheme, then each of RIVALS."""
    link, terms = draw(family, seed)
    best = LinkTuner(terms.schemes, policy="random")
    best.pin(int((np.mean(link.phases, axis=0) * link.worth).argmax()))
    entrants = [(LinkTuner(terms.schemes, seed), None), (best, (DAY_MS, DAY_MS))]
    entrants += [
        (fitted(rivals.make(name, terms.schemes, seed), terms.schemes), lengths)
        for name, lengths in RIVALS
    ]
    deployment = Deployment(terms.safe, ROUND_TRIP_MS, True, control_loss=CONTROL_LOSS)
    return [
        session.run(
            partial(sender, tuner, terms, lengths),
            Passage(link, DURATION_MS, seed),
            deployment,
            seed,
        )
        for tuner, lengths in entrants
    ]


def score(family: str, seeds: Sequence[int], advance: Callable[[], object]) -> dict[str, Any]:
    """Return each sender's share of the goodput of an oracle that needs no control messages."""
    runs = in_parallel(partial(_play, family), seeds, advance)
    ours, fixed, *others = np.array([[r.goodput / r.possible for r in run] for run in runs]).T
    best = int(np.mean(others, axis=1).argmax())
    name, lengths_ms = RIVALS[best]
    estimates = {
        "goodput_bps": [run[0].goodput for run in runs],
        "overhead": [run[0].overhead for run in runs],
        "default": ours,
        "best_fixed": fixed,
        "g_ors": others[best],
        "lead": ours - others[best],
    }
    row = {key: asdict(Estimate.of(values)) for key, values in estimates.items()}
    return {"family": family, **row, "rival": name, "rival_batches_ms": lengths_ms}
