"""The default against its rivals on codec2's decoder in a fading channel, with no fit to it.

Decoding is slow, so each mode is decoded a number of times at each SNR, and every policy's packets
are drawn from those verdicts.
"""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from modemtune_host.bench.voyages import paced, variants
from modemtune_host.modems import codec2, echoes, waveforms
from modemtune_host.modems.water import Reception
from modemtune_host.scenario import load_link
from modemtune_host.sim.compare import Estimate
from modemtune_host.sim.ends import compare as ends
from modemtune_host.sim.ends.passage import Passage
from modemtune_host.sim.link.channels import Link
from modemtune_host.sim.link.compare import BEST_FIXED
from modemtune_host.sim.link.voyages import wander
from modemtune_host.sim.parallel import in_parallel

LEVELS_DB = range(-12, 13, 2)
SECONDS, MEAN_DB, DEVIATION_DB, MEMORY_S = 3600, 3, 5, 300
RIVALS = {"ARF": ("arf", "arf-quick"), "OLLA": ("olla", "olla-bold", "olla-quick")}
CELLS = tuple(product(range(len(codec2.MODES)), LEVELS_DB))

Verdicts = dict[tuple[int, int], list[Reception | None]]  # by mode and SNR


def _decode(draws: int, cell: tuple[int, int]) -> list[Reception | None]:
    mode, snr_db = cell
    rng, water = np.random.default_rng([mode, snr_db + 100]), echoes.shallow_water()
    size = codec2.most_bytes(mode)
    return [waveforms.receive(mode, rng.bytes(size), 0, snr_db, water, rng) for _ in range(draws)]


def decode(draws: int, advance: Callable[[], object]) -> Verdicts:
    codec2.most_bytes(0)  # installs the library, once
    return dict(zip(CELLS, in_parallel(partial(_decode, draws), CELLS, advance), strict=True))


class _DecodedPassage(Passage):
    """Between two levels, a packet is drawn from one or the other, by its nearness to each."""

    def __init__(self, link: Link, snr_db: Sequence[float], verdicts: Verdicts, seed: int) -> None:
        super().__init__(link, 1000 * SECONDS, seed)
        self._snr_db, self._verdicts = snr_db, verdicts
        self._rng = np.random.default_rng([seed, 8])

    def receive(self, scheme: int, now: float) -> Reception | None:
        place = np.interp(self._snr_db[self._phase(now)], LEVELS_DB, range(len(LEVELS_DB)))
        drawn = self._verdicts[scheme, LEVELS_DB[int(place + self._rng.random())]]
        return drawn[self._rng.integers(len(drawn))]


def _entrants(streams: bool) -> list[tuple[str, Any]]:
    return [("default", None), (BEST_FIXED, None), *variants(sum(RIVALS.values(), ()), streams)]


def _play(verdicts: Verdicts, streams: bool, seed: int) -> list[float]:
    scenario = load_link("codec2")
    snr_db = (
        MEAN_DB + wander(np.random.default_rng(seed), SECONDS, DEVIATION_DB, MEMORY_S)
    ).tolist()
    arrived = [np.mean([bool(each and each.is_whole) for each in verdicts[cell]]) for cell in CELLS]
    curves = np.reshape(arrived, (len(codec2.MODES), len(LEVELS_DB)))
    phases = np.array([np.interp(snr_db, LEVELS_DB, curve) for curve in curves]).T
    schemes = paced(scenario.schemes, scenario.deployment.round_trip_ms, streams)
    link = Link(schemes, list(phases), seconds_per_phase=1)
    results = (
        ends.play(
            link,
            scenario.deployment,
            name,
            seed,
            None,
            ms,
            _DecodedPassage(link, snr_db, verdicts, seed),
        )
        for name, ms in _entrants(streams)
    )
    return [result.earned / result.possible for result in results]


def score(
    verdicts: Verdicts, streams: bool, seeds: Sequence[int], advance: Callable[[], object]
) -> list[dict[str, Any]]:
    """Return the share of an oracle's goodput for ours, the fixed mode, and each rival's best."""
    runs = in_parallel(partial(_play, verdicts, streams), seeds, advance)
    columns = list(zip(_entrants(streams), np.array(runs).T, strict=True))
    rows = []
    for label, names in {"Default": ("default",), "Best fixed": (BEST_FIXED,), **RIVALS}.items():
        tried = [(entrant, column) for entrant, column in columns if entrant[0] in names]
        (name, lengths_ms), best = max(tried, key=lambda variant: variant[1].mean())
        estimates = {"share": Estimate.of(best), "our_lead": Estimate.of(columns[0][1] - best)}
        row = {"policy": label, "variant": name, "batches_ms": lengths_ms}
        rows.append(row | {key: asdict(estimate) for key, estimate in estimates.items()})
    return rows
