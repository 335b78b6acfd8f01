"""Families of random links, for scoring policies on channels that they have not met."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace
from functools import cache, lru_cache

import numpy as np
from numpy.random import Generator

from modemtune.schemes import Schemes, ofdm_grid, rate_table
from modemtune_host.sim.link import channels, physics
from modemtune_host.sim.link.channels import Link
from modemtune_host.sim.link.physics import Floats, Grid, Receiver
from modemtune_host.sim.link.world import LinkWorld

Family = Callable[[Generator], Link]


@cache
def wide_grid() -> Schemes:
    return ofdm_grid(range(128, 4097, 128), range(40, 601, 40), 25_000)


def delivery_in(grid: Grid, sea: Floats) -> Floats:
    """Return the delivery in a sea of (RMS delay in s, Doppler spread in Hz, SNR in dB)."""
    rms_delay_s, doppler_hz, snr_db = sea
    profile = physics.decaying_profile(rms_delay_s)
    return Receiver().delivery(grid, physics.sinr(grid, *profile, doppler_hz, snr_db))


def usable(delivery: Floats) -> bool:
    return bool((delivery > 0.5).mean() >= 0.02)


def usable_sea(rng: Generator, grid: Grid) -> Floats:
    while True:
        sea = rng.uniform((0.002, 1.5, 13), (0.012, 8, 20))
        if usable(delivery_in(grid, sea)):
            return sea


def paper(rng: Generator) -> Link:
    """The first paper's channel."""
    return channels.paper()


def sharp(rng: Generator) -> Link:
    """Random hard boundaries."""
    grid = Grid.of(wide_grid())
    while True:
        spread, coherence = rng.uniform((0.002, 0.04), (0.02, 0.16))
        peak = grid.bandwidth_hz * rng.uniform(*sorted((spread / 0.423, coherence)))
        width, height = rng.uniform(500, 1500), rng.uniform(0.6, 1)
        delivery = physics.sharp_edges(grid, spread, coherence, peak, width, height)
        if (delivery > 0.3).mean() >= 0.02:
            return Link(wide_grid(), [delivery])


def seas(rng: Generator, schemes: Schemes, count: int = 1) -> Link:
    grid = Grid.of(schemes)
    return Link(schemes, [delivery_in(grid, usable_sea(rng, grid)) for _ in range(count)])


def smooth(rng: Generator) -> Link:
    """Echoes and Doppler spread lower the SINR."""
    return seas(rng, wide_grid())


def step(rng: Generator) -> Link:
    """A new sea every 1,000 packets."""
    return seas(rng, wide_grid(), 4)


def drift(rng: Generator) -> Link:
    """One sea becomes another, then a third."""
    grid = Grid.of(wide_grid())
    first, middle, last = (usable_sea(rng, grid) for _ in range(3))
    path = [*np.linspace(first, middle, 40), *np.linspace(middle, last, 40)]
    return Link(wide_grid(), [delivery_in(grid, sea) for sea in path], packets_per_phase=50)


def late(rng: Generator) -> Link:
    """Feedback 8 packets late and undated, a tenth of it lost."""
    return replace(smooth(rng), feedback_delay=8, feedback_loss=0.1, feedback_ages=False)


def wandering_table(rng: Generator, scatter_db: float) -> Link:
    rates = rng.permutation(np.geomspace(80, 10_240, rng.integers(6, 13)).round())
    needed_db = 3 * np.log2(rates / 80) + rng.normal(0, scatter_db, len(rates))
    snr_db = np.clip(rng.uniform(5, 20) + rng.normal(0, 0.8, 80).cumsum(), 3, 24)
    phases = [0.95 * physics.logistic(snr - needed_db) for snr in snr_db]
    return Link(rate_table(map(int, rates)), phases, packets_per_phase=25)


def table(rng: Generator) -> Link:
    """6 to 12 modes under a wandering SNR."""
    return wandering_table(rng, scatter_db=1)


FAMILIES: dict[str, Family] = {
    family.__name__: family for family in (paper, sharp, smooth, step, drift, late, table)
}


def draw(name: str, family: Family, seed: int) -> LinkWorld:
    """Return a run over a family's link. The name and the seed fix the link and its outcomes."""
    link, rng = drawn(name, family, seed)
    return link.world(deepcopy(rng))


@lru_cache(maxsize=1)  # one policy after another meets the same link
def drawn(name: str, family: Family, seed: int) -> tuple[Link, Generator]:
    """Return a family's link, and the generator as drawing it has left it."""
    rng = np.random.default_rng([seed, *name.encode()])
    return family(rng), rng
