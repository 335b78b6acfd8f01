"""Strategies and a small closed loop for the link tuner's tests."""

from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import numpy as np
from hypothesis import strategies as st

from modemtune.link import LinkTuner
from modemtune.schemes import ofdm_grid, rate_table
from modemtune_host.bench import fast
from modemtune_host.sim import loop
from modemtune_host.sim.link.channels import Link

GRID = ofdm_grid(range(256, 3073, 256), range(50, 501, 50), 25_000)
SUBCARRIERS, PREFIXES = np.array([GRID.ofdm(scheme) for scheme in range(len(GRID))]).T


def axis(low, high, most):
    return st.lists(st.integers(low, high), min_size=1, max_size=most, unique=True)


grids = st.builds(ofdm_grid, axis(16, 16384, 8), axis(0, 2048, 6), st.integers(1000, 500_000))
tables = st.builds(rate_table, axis(1, 10**9, 12))


@st.composite
def sheets(draw, plain):
    """Tables with no data sheet, or with one that roughly follows their rates."""
    schemes = draw(plain)
    rates = [schemes.rate(scheme) for scheme in range(len(schemes))]
    needs = [round(10 * np.log10(rate)) - 25 + draw(st.integers(-3, 3)) for rate in rates]
    return rate_table(rates, needed_snr_db=draw(st.sampled_from([None, needs])))


def box(longest, shortest_prefix, height=0.95):
    """Delivery on GRID where short symbols with long prefixes get through."""
    return height * ((longest >= SUBCARRIERS) & (shortest_prefix <= PREFIXES))


def traces(schemes, phases, packets_per_phase, seeds=range(4), options=None, **feedback):
    link = Link(schemes, [np.asarray(p, float) for p in phases], packets_per_phase, **feedback)
    return [
        loop.run(tuner_for(link, seed, options or {}), link.world(seed), link.packets)
        for seed in seeds
    ]


def tuner_for(link, seed, options):
    """Viper makes the choices, at ten times the speed, unless a model of CPython's is needed."""
    if "model" in options:
        return LinkTuner(link.schemes, seed, **options)
    with TemporaryDirectory() as folder:
        stored, luck = Path(folder, "link"), Path(folder, "luck")
        fast.store(link, stored)
        draws = np.random.default_rng(seed).random(2 * link.packets)  # as `link.world` makes them
        fast.write(luck, {}, draws.tobytes())
        (choices,) = fast.call("player", "choose", stored, seed, options, luck)
    return SimpleNamespace(choose=iter(choices).__next__, observe=lambda *report: None)


def share(runs, start=0, stop=None):
    """Return the runs' mean share of the oracle's goodput over some of their packets."""
    return np.mean([run.earned[start:stop].sum() / run.possible[start:stop].sum() for run in runs])
