"""Families of links on a modem's own modes, by the clock. The default was fitted on these.

Each draws a modem, a data sheet that is a few dB wrong, and an SNR that moves with time.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator

from modemtune.schemes import Objective, Schemes, frame_table
from modemtune_host.sim.link.channels import Link
from modemtune_host.sim.link.families import Family
from modemtune_host.sim.link.physics import DETECTED_DB, Floats, logistic

_FLUTTERS_DB = np.array([-1.5, -0.6, 0, 0.6, 1.5])  # a packet's own deviation from the mean SNR
_RESOLUTION_DB = 0.1


@dataclass(frozen=True)
class Voyage:
    snr_db: Floats  # phase by phase, with the sturdiest mode needing 0
    reported_db: Floats | None = None  # where the receiver's figure is not what decides
    survival: float = 1.0  # the share of packets that no collision destroys
    has_sheet: bool = True
    link: dict[str, Any] | None = None  # further arguments of `Link`


Sea = Callable[[Generator, float], Voyage]  # from the SNR that the fastest mode needs


def draw_modem(rng: Generator) -> tuple[Schemes, Floats]:
    """Return modes that are faster by more bytes, or by less time, and what they truly need."""
    count = rng.integers(4, 11)
    rates = np.geomspace(80, rng.choice([2500, 5400, 10_240, 31_200]), count)
    rates = rng.permutation(rates * rng.uniform(0.85, 1.15, count))
    if rng.random() < 0.5:
        bits = 8 * np.ceil(rates * rng.uniform(2.5, 3.5, count) / 8)
    else:
        bits = np.full(count, rng.choice([1024, 2048, 8192]))
    airtime_ms = (1000 * bits / rates + rng.uniform(100, 700)).round()
    needs = rng.uniform(2.4, 3.6) * np.log2(rates) + rng.normal(0, 1, count)
    needs -= needs.min()
    sheet = (needs + rng.normal(0, 3) + rng.normal(0, 1.5, count)).round().astype(int).tolist()
    frames = np.column_stack([bits, airtime_ms]).astype(int).tolist()
    objective = Objective(turnaround_ms=int(rng.uniform(500, 4000)))
    return frame_table(frames, None, objective, sheet), needs


def sail(sea: Sea, reports: bool, rng: Generator) -> Link:
    schemes, needs = draw_modem(rng)
    return over(schemes, needs, sea(rng, float(needs.max())), reports, rng)


def over(schemes: Schemes, needs: Floats, voyage: Voyage, reports: bool, rng: Generator) -> Link:
    """Return the link of a modem on a voyage, with a receiver drawn at random."""
    width, ceiling, bias = rng.uniform(0.4, 1), rng.uniform(0.85, 1), rng.normal(0, 2)
    if not voyage.has_sheet:
        frames = [schemes.frame_fraction(scheme)[:2] for scheme in range(len(schemes))]
        schemes = frame_table(frames, None, schemes.objective)

    def curves(levels: Floats) -> Floats:
        margins = levels[:, None, None] + _FLUTTERS_DB[:, None] - needs
        return np.asarray(voyage.survival * ceiling * logistic(margins / width).mean(axis=1))

    reported = voyage.snr_db if voyage.reported_db is None else voyage.reported_db
    heard = np.where(voyage.snr_db > DETECTED_DB, reported + bias, np.nan)
    snr_db = _rows(heard, lambda levels: np.outer(levels, np.ones(len(needs)))) if reports else ()
    link = {"seconds_per_phase": 1.0, **(voyage.link or {})}
    return Link(schemes, _rows(voyage.snr_db, curves), snr_db=snr_db, **link)


def _rows(levels: Floats, rows_at: Callable[[Floats], Floats]) -> list[Floats]:
    """Return a row for each level. Levels that round alike share one array."""
    distinct, which = np.unique((levels / _RESOLUTION_DB).round(), return_inverse=True)
    rows = list(rows_at(distinct * _RESOLUTION_DB))
    return [rows[i] for i in which.tolist()]


def wander(rng: Generator, phases: int, deviation_db: float, memory: float) -> Floats:
    """Return an Ornstein-Uhlenbeck process, drawn 20 times in each `memory` phases."""
    keep, knots = np.exp(-1 / 20), [rng.normal(0, deviation_db)]
    for shock in rng.normal(0, deviation_db * np.sqrt(1 - keep**2), int(20 * phases / memory) + 1):
        knots.append(keep * knots[-1] + shock)
    return np.interp(np.arange(phases) * 20 / memory, np.arange(len(knots)), knots)


def calm(rng: Generator, top: float) -> Voyage:
    """An hour at one SNR."""
    return Voyage(np.full(3600, rng.uniform(2, top + 3)))


def short(rng: Generator, top: float) -> Voyage:
    """Thirty packets from a cold start."""
    return replace(calm(rng, top), link={"most_packets": 30})


def fades(rng: Generator, top: float) -> Voyage:
    """Minutes in a shadow where only the sturdiest modes work."""
    levels = rng.uniform(0.6 * top, top + 3), rng.uniform(2, 0.3 * top + 2)
    spells = np.repeat(np.tile(levels, 60), rng.uniform(120, 600, 120).astype(int))
    return Voyage(spells[:5400] + wander(rng, 5400, 1, 600))


def transit(rng: Generator, top: float) -> Voyage:
    """A vehicle runs out to the edge of its range and back, a few times."""
    turn = np.arange(5400) / rng.uniform(1200, 3600) + rng.random()
    distance = 0.1 + 0.9 * abs(2 * (turn % 1) - 1)
    return Voyage(2 - np.log10(distance) * (top + 2) + wander(rng, 5400, 1.5, 200))


def swell(rng: Generator, top: float) -> Voyage:
    """Several dB up and down within a minute or two."""
    return Voyage(rng.uniform(0.4, 0.9) * top + wander(rng, 3600, 4, rng.uniform(60, 200)))


def sensor(rng: Generator, top: float) -> Voyage:
    """A node that wakes every few hours to send eight packets."""
    traffic = {"seconds_per_phase": 50, "most_packets": 320, "burst": 8, "pause_s": (3600, 14_400)}
    return Voyage(rng.uniform(0.4, 0.9) * top + wander(rng, 8000, 5, 200), link=traffic)


def echoes(rng: Generator, top: float) -> Voyage:
    """Reverberation, which the receiver's SNR leaves out, is often what limits the link."""
    over_noise = rng.uniform(0.7, 1.2) * top + wander(rng, 3600, 4, 400)
    over_echoes = rng.uniform(0.4, 0.9) * top + wander(rng, 3600, 3, 1500)
    snr_db = -10 * np.log10(10 ** (-over_noise / 10) + 10 ** (-over_echoes / 10))
    return Voyage(snr_db, reported_db=over_noise)


def edge(rng: Generator, top: float) -> Voyage:
    """The edge of the range, where even the sturdiest mode comes and goes."""
    return Voyage(rng.uniform(-1.5, 3) + wander(rng, 3600, rng.uniform(0.5, 2.5), 400))


def hourly(rng: Generator, top: float) -> Voyage:
    """Two packets an hour."""
    traffic = {"seconds_per_phase": 50, "most_packets": 200, "burst": 1, "pause_s": (900, 2700)}
    return replace(sensor(rng, top), link=traffic)


def _usual(rng: Generator, top: float) -> Voyage:
    return (calm, fades, transit, swell)[rng.integers(4)](rng, top)


def collisions(rng: Generator, top: float) -> Voyage:
    """Any of the usual seas, with a quarter to a half of all packets destroyed."""
    return replace(_usual(rng, top), survival=rng.uniform(0.5, 0.75))


def batches(rng: Generator, top: float) -> Voyage:
    """Any of the usual seas, with one report for 4 packets, 2 packets late."""
    return replace(_usual(rng, top), link={"feedback_batch": 4, "feedback_delay": 2})


def sheetless(rng: Generator, top: float) -> Voyage:
    """A cold start or any of the usual seas, with no data sheet."""
    return replace((short if rng.random() < 0.3 else _usual)(rng, top), has_sheet=False)


def saturating(rng: Generator, top: float) -> Voyage:
    """A moving SNR, whose reports stop rising halfway up the modes."""
    voyage = (transit, swell)[rng.integers(2)](rng, top)
    return replace(voyage, reported_db=np.minimum(voyage.snr_db, rng.uniform(0.3, 0.7) * top))


def junk(rng: Generator, top: float) -> Voyage:
    """Any of the usual seas, with reports that have nothing to do with it."""
    voyage = _usual(rng, top)
    noise = wander(rng, len(voyage.snr_db), 5, rng.uniform(10, 300))
    return replace(voyage, reported_db=0.6 * top + noise)


def families(*seas: Sea, reports: tuple[bool, ...] = (False, True)) -> dict[str, Family]:
    """Return the seas' families: without reports and, named "+snr", with them."""
    return {
        sea.__name__.replace("_", "-") + "+snr" * heard: partial(sail, sea, heard)
        for sea in seas
        for heard in reports
    }


FAMILIES = families(calm, short, fades, transit, swell, sensor, echoes)
HARD = families(edge, hourly, collisions, batches, sheetless)
HARD |= families(saturating, junk, reports=(True,))
