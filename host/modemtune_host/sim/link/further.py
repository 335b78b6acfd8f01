"""More families of links, each unlike those in `families` in one way that a sea trial can be."""

from dataclasses import replace
from functools import cache, partial

import numpy as np
from numpy.random import Generator

from modemtune.schemes import Schemes, ofdm_grid, rate_table
from modemtune_host.sim.link import physics
from modemtune_host.sim.link.channels import Link
from modemtune_host.sim.link.families import (
    Family,
    delivery_in,
    seas,
    smooth,
    usable,
    usable_sea,
    wandering_table,
    wide_grid,
)
from modemtune_host.sim.link.physics import Grid, Receiver
from modemtune_host.sim.link.voyages import wander


def powers_of_two(rng: Generator) -> Link:
    """A grid of 8 x 7 powers of two."""
    axes = [2**i for i in range(6, 14)], [2**i for i in range(4, 11)]
    return seas(rng, ofdm_grid(*axes, 25_000))


def uneven(rng: Generator) -> Link:
    """A random, unsorted grid of 20 x 8."""
    subcarriers = [*rng.choice(np.arange(64, 1500), 10, replace=False)]
    subcarriers += [*rng.choice(np.arange(1500, 6000), 10, replace=False)]
    prefixes = rng.choice(np.arange(16, 800), 8, replace=False)
    return seas(rng, ofdm_grid(map(int, rng.permutation(subcarriers)), map(int, prefixes), 25_000))


def single_row(rng: Generator) -> Link:
    """One symbol length and 40 prefixes."""
    return seas(rng, ofdm_grid([1024], range(20, 801, 20), 25_000))


def _scaled(rng: Generator, schemes: Schemes, scale: float) -> Link:
    """Return a sea whose echoes last `scale` times as long, and whose Doppler spread is as slow."""
    grid = Grid.of(schemes)
    while True:
        sea = rng.uniform((0.002 * scale, 1.5 / scale, 13), (0.012 * scale, 8 / scale, 20))
        if usable(delivery := delivery_in(grid, sea)):
            return Link(schemes, [delivery])


def narrowband(rng: Generator) -> Link:
    """4 kHz at long range: long echoes, few subcarriers."""
    return _scaled(rng, ofdm_grid(range(64, 1537, 64), range(16, 257, 16), 4_000), 2)


def wideband(rng: Generator) -> Link:
    """200 kHz at short range: short echoes, many subcarriers."""
    return _scaled(rng, ofdm_grid(range(512, 12_289, 512), range(128, 2049, 128), 200_000), 0.4)


@cache
def _grid_of_modes() -> Schemes:
    ladder = [(1, 500, 1000), (2, 500, 1000), (2, 750, 1000), (4, 500, 1000)]
    return ofdm_grid(range(256, 3073, 256), range(80, 641, 80), 25_000, ladder)


def modes(rng: Generator) -> Link:
    """Four modulation and coding modes on each point of a 12 x 8 grid."""
    return seas(rng, _grid_of_modes())


def sparse(rng: Generator) -> Link:
    """A direct path and 2 to 5 discrete echoes."""
    grid = Grid.of(wide_grid())
    while True:
        echoes = rng.integers(2, 6)
        delays = [0, *rng.uniform(0.001, 0.03, echoes)]
        powers = [1, *10 ** rng.uniform(-1.3, 0, echoes)]
        sinr = physics.sinr(grid, delays, powers, rng.uniform(1.5, 8), rng.uniform(13, 20))
        if usable(delivery := Receiver().delivery(grid, sinr)):
            return Link(wide_grid(), [delivery])


def outages(rng: Generator) -> Link:
    """One sea, lost four times for 20 to 120 packets."""
    phases = list(smooth(rng).phases) * 300
    for start in range(40, 280, 60) + rng.integers(0, 30, 4):
        length = rng.integers(2, 13)
        phases[start : start + length] = [np.zeros(len(wide_grid()))] * length
    return Link(wide_grid(), phases, packets_per_phase=10)


def wandering(rng: Generator) -> Link:
    """A sea that heads somewhere new every 200 packets."""
    grid = Grid.of(wide_grid())
    stops = np.array([usable_sea(rng, grid) for _ in range(11)])
    path = np.linspace(stops[:-1], stops[1:], 10, endpoint=False, axis=1).reshape(-1, 3)
    return Link(wide_grid(), [delivery_in(grid, sea) for sea in path], packets_per_phase=20)


def batched(rng: Generator) -> Link:
    """One acknowledgement for 16 packets, 4 packets late, a tenth lost."""
    link = smooth(rng)
    return replace(
        link, packets_per_phase=2000, feedback_batch=16, feedback_delay=4, feedback_loss=0.1
    )


def wrong_physics(rng: Generator) -> Link:
    """Islands of delivery that echoes and Doppler spread cannot explain."""
    grid = Grid.of(wide_grid())
    delivery = np.zeros(len(wide_grid()))
    for _ in range(3):
        along = physics.bell(grid.subcarriers, rng.uniform(128, 4096), rng.uniform(250, 700))
        across = physics.bell(grid.prefixes, rng.uniform(40, 600), rng.uniform(60, 200))
        delivery = np.maximum(delivery, rng.uniform(0.5, 0.95) * along * across)
    return Link(wide_grid(), [delivery], packets_per_phase=2000)


def scrambled_table(rng: Generator) -> Link:
    """A rate table under a wandering SNR, in which a faster mode is often the sturdier."""
    return wandering_table(rng, scatter_db=5)


def close_table(rng: Generator) -> Link:
    """12 closely spaced rates whose steady delivery has little to do with their order."""
    rates = np.geomspace(1_000, 8_000, 12).round()
    delivery = rng.uniform(0, 1, 12) * np.linspace(1, 0.5, 12)
    return Link(rate_table(map(int, rates)), [delivery], packets_per_phase=2000)


def rough_grid(rng: Generator) -> Link:
    """A 7 x 6 grid whose schemes each stray from the physics, as a real decoder's do."""
    schemes = ofdm_grid([128, 256, 384, 512, 768, 1024, 2048], [40, 80, 160, 240, 400, 600], 25_000)
    smooth_delivery = np.clip(seas(rng, schemes).phases[0], 0.001, 0.97)
    log_odds = np.log(smooth_delivery / (1 - smooth_delivery)) + rng.normal(0, 1.5, len(schemes))
    return Link(schemes, [physics.logistic(log_odds)])


def shuffled_grid(rng: Generator) -> Link:
    """A grid of 9 to 25 schemes whose delivery is drawn at random."""
    rows, columns = rng.integers(3, 6, 2)
    schemes = ofdm_grid([128 << i for i in range(rows)], [16 << i for i in range(columns)], 8000)
    return Link(schemes, [rng.uniform(0, 1, len(schemes)) ** 2])


def hill(rng: Generator) -> Link:
    """One broad hill of delivery, from which long prefixes fall away too."""
    grid = Grid.of(wide_grid())
    along = physics.bell(grid.subcarriers, rng.uniform(400, 3800), rng.uniform(600, 1500))
    across = physics.bell(grid.prefixes, rng.uniform(80, 550), rng.uniform(100, 300))
    return Link(wide_grid(), [rng.uniform(0.6, 0.95) * along * across], packets_per_phase=2000)


def fading_grid(rng: Generator, reports: bool = False) -> Link:
    """Four modes on a 12 x 8 grid, under an SNR that wanders by 4 dB."""
    grid = Grid.of(_grid_of_modes())
    rms_delay_s, doppler_hz, snr_db = rng.uniform((0.001, 1, 13), (0.006, 4, 20))
    interference = 1 / physics.sinr(grid, *physics.decaying_profile(rms_delay_s), doppler_hz, 200)
    levels = snr_db + wander(rng, 200, 4, rng.uniform(3, 30))
    phases = [Receiver().delivery(grid, 1 / (interference + 10 ** (-db / 10))) for db in levels]
    heard = list(np.outer(levels + rng.normal(0, 3), np.ones(len(interference)))) if reports else []
    return Link(_grid_of_modes(), phases, packets_per_phase=8, snr_db=heard)


def cliff_table(rng: Generator) -> Link:
    """12 steady rates, all alike up to a cliff and nearly dead beyond it, with brief outages."""
    rates = np.geomspace(1_000, 50_000, 12).round()
    ceiling = rng.uniform(0.1, 0.4) if rng.random() < 0.25 else rng.uniform(0.75, 0.92)
    beyond = rng.uniform(0, 0.15) * rng.integers(2) * rng.random(12)
    below = np.arange(12) <= rng.integers(6, 10)
    delivery = ceiling * np.where(below, rng.uniform(0.88, 1.08, 12), beyond)
    states, out = (delivery, delivery / 10), rng.uniform(0, 0.12) * rng.integers(2)
    phases = [states[int(luck < out)] for luck in rng.random(100)]
    return Link(
        rate_table(map(int, rates)), phases, packets_per_phase=int(rng.choice([12, 12, 60]))
    )


def clearing(rng: Generator) -> Link:
    """A 12 x 10 grid with hard boundaries, which are narrow at first and then far wider."""
    schemes = ofdm_grid(range(256, 3073, 256), range(50, 501, 50), 25_000)
    grid = Grid.of(schemes)
    narrow, wide = rng.uniform((512, 300), (1024, 450)), rng.uniform((2048, 50), (3072, 150))
    poor, good = (0.95 * ((grid.subcarriers < n) & (grid.prefixes > y)) for n, y in (narrow, wide))
    return Link(schemes, [poor, good, good], packets_per_phase=600)


def _by_name(*families: Family) -> dict[str, Family]:
    return {family.__name__.replace("_", "-"): family for family in families}


ROUGH = _by_name(rough_grid, shuffled_grid, hill, fading_grid, cliff_table, clearing)
ROUGH["fading-grid+snr"] = partial(fading_grid, reports=True)
FAMILIES = _by_name(
    powers_of_two,
    uneven,
    single_row,
    narrowband,
    wideband,
    modes,
    sparse,
    outages,
    wandering,
    batched,
    wrong_physics,
    scrambled_table,
    close_table,
)
