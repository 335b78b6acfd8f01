"""Families of links that no constant was fitted on and no design was chosen by. Keep it so."""

from functools import partial

import numpy as np
from numpy.random import Generator

from modemtune.schemes import Objective, Schemes, frame_table, ofdm_grid
from modemtune_host.sim.link import physics, voyages
from modemtune_host.sim.link.channels import Link
from modemtune_host.sim.link.families import Family, usable
from modemtune_host.sim.link.physics import Floats, Grid, Receiver
from modemtune_host.sim.link.voyages import Voyage, wander

# FreeDV's data modes in codec2 1.2: payload bits, airtime in ms, and the SNR at which each begins
_FREEDV = np.array(
    [(4080, 4400, 5), (1008, 3410, 0), (112, 660, 0), (432, 5390, -5), (112, 2200, -6)]
)


def tide(rng: Generator, top: float) -> Voyage:
    """Two hours in which the SNR swings evenly across most of the modes."""
    turns = np.arange(7200) / rng.uniform(1500, 7200) + rng.random()
    swing = rng.uniform(0.25, 0.5) * top * np.sin(2 * np.pi * turns)
    return Voyage(0.55 * top + 1 + swing + wander(rng, 7200, 1, 30))


def shipping(rng: Generator, top: float) -> Voyage:
    """A steady sea, drowned every ten minutes or so by a passing ship."""
    passes, seconds = rng.uniform(0, 5400, (9, 1)), np.arange(5400)
    noise = rng.uniform(6, 18, (9, 1)) * physics.bell(seconds - passes, 0, rng.uniform(30, 120))
    return Voyage(rng.uniform(0.5, 1) * top + 3 - noise.max(axis=0))


def storm(rng: Generator, top: float) -> Voyage:
    """The SNR sinks until nothing gets through, stays there, and comes back higher."""
    knots = np.cumsum([0, *rng.uniform(600, 1500, 5)])
    first, last = rng.uniform(0.4, 0.7) * top, rng.uniform(0.7, 1.1) * top
    levels = np.interp(
        np.arange(5400), knots * 5400 / knots[-1], [first, first, -8, -8, last, last]
    )
    return Voyage(levels + wander(rng, 5400, 1.5, 100))


def daily(rng: Generator, top: float) -> Voyage:
    """Two months of a mooring that sends four packets twice a day."""
    traffic = {"seconds_per_phase": 600, "burst": 4, "pause_s": (40_000, 46_000)}
    return Voyage(rng.uniform(0.4, 0.9) * top + wander(rng, 8640, 4, 400), link=traffic)


def miscalibrated(rng: Generator, top: float) -> Voyage:
    """A tide, reported 15 dB too high, at half its true swing, and with 3 dB of noise."""
    snr_db = tide(rng, top).snr_db
    return Voyage(snr_db, reported_db=15 + snr_db / 2, link={"report_error_db": 3})


def freedv(reports: bool, rng: Generator) -> Link:
    """FreeDV's five data modes under a fading SNR."""
    sheet = _FREEDV[:, 2]
    objective = Objective(turnaround_ms=int(rng.uniform(500, 3000)))
    schemes = frame_table(_FREEDV[:, :2].tolist(), None, objective, sheet.tolist())
    snr_db = rng.uniform(2, 13) + wander(rng, 3600, rng.uniform(1, 5), rng.uniform(20, 600))
    return voyages.over(schemes, sheet + 6 + rng.normal(0, 1, 5), Voyage(snr_db), reports, rng)


def powers(reports: bool, rng: Generator) -> Link:
    """Four rates at each of three powers, in bits per joule, on a tide."""
    rates, milliwatts = np.meshgrid([160, 640, 2560, 7680], [2000, 8000, 30_000])
    frames = [(2048, 300 + 2_048_000 // rate) for rate in rates.ravel().tolist()]
    objective = Objective(turnaround_ms=2000, per_joule=True, listen_mw=500)
    schemes = frame_table(frames, milliwatts.ravel().tolist(), objective)
    weakness = physics.decibels(30_000 / milliwatts.ravel())
    needs = np.tile(3.2 * np.log2(rates[0] / 160) + rng.normal(0, 1, 4), 3) + weakness
    link = voyages.over(schemes, needs, tide(rng, 24), reports, rng)
    quieter = {id(row): row - weakness for row in link.snr_db}
    link.snr_db = [quieter[id(row)] for row in link.snr_db]
    return link


def _sinr(rng: Generator, schemes: Schemes, receiver: Receiver) -> Floats:
    """Return the SINR of a direct path and two clusters of echoes, on which some schemes work."""
    grid = Grid.of(schemes)
    while True:
        starts = np.repeat([0, *rng.uniform(0.003, 0.025, 2)], 20)
        delays = starts + np.tile(np.linspace(0, 0.006, 20), 3)
        weights = np.repeat([1, *10 ** rng.uniform(-1.5, -0.3, 2)], 20)
        weights = weights * np.tile(np.exp(-np.arange(20) / rng.uniform(2, 8)), 3)
        sinr = physics.sinr(grid, delays, weights, rng.uniform(0.7, 5), rng.uniform(10, 22))
        if usable(receiver.delivery(grid, sinr)):
            return sinr


def _grid_link(rng: Generator, schemes: Schemes, seas: int, reports: bool = False) -> Link:
    """Return two hours of so many seas, with a receiver unlike the one that was fitted on."""
    receiver = Receiver(rng.uniform(6, 10), rng.uniform(0.3, 1.6), rng.uniform(0.75, 1))
    sinrs = [_sinr(rng, schemes, receiver) for _ in range(seas)]
    phases = [receiver.delivery(Grid.of(schemes), sinr) for sinr in sinrs]
    snr_db = [physics.decibels(sinr) for sinr in sinrs] if reports else []
    return Link(schemes, phases, snr_db=snr_db, seconds_per_phase=7200 / seas)


def clusters(rng: Generator) -> Link:
    """Clustered echoes on a 16 x 10 grid, whose frames are whole symbols."""
    packet = Objective(16_384, preamble_ms=200, turnaround_ms=2500)
    axes = range(256, 4097, 256), range(40, 401, 40)
    return _grid_link(rng, ofdm_grid(*axes, 12_000, objective=packet), seas=1)


def coarse(rng: Generator) -> Link:
    """The same seas on a 5 x 4 grid, with a new one after an hour."""
    packet = Objective(8192, preamble_ms=200, turnaround_ms=1500)
    axes = [256, 512, 1024, 2048, 4096], [50, 100, 200, 400]
    return _grid_link(rng, ofdm_grid(*axes, 12_000, objective=packet), seas=2)


def ladder(reports: bool, rng: Generator) -> Link:
    """Five modes on a 6 x 6 grid and three seas; a report is the packet's own SINR."""
    modes = [(1, 333, 1000), (1, 667, 1000), (2, 500, 1000), (3, 667, 1000), (4, 750, 1000)]
    packet = Objective(16_384, preamble_ms=150, turnaround_ms=1000)
    axes = [256, 512, 768, 1024, 2048, 3072], range(60, 361, 60)
    return _grid_link(rng, ofdm_grid(*axes, 12_000, modes, packet), 3, reports)


FAMILIES: dict[str, Family] = {
    **voyages.families(tide, shipping, storm, daily),
    **voyages.families(miscalibrated, reports=(True,)),
    **{
        family.__name__ + "+snr" * reports: partial(family, reports)
        for family in (freedv, powers, ladder)
        for reports in (False, True)
    },
    "clusters": clusters,
    "coarse": coarse,
}
