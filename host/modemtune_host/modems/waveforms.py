"""A channel on which codec2's decoder, and nothing of ours, says what became of a packet."""

import numpy as np
from numpy.random import Generator

from modemtune_host.modems import codec2
from modemtune_host.modems.echoes import Echoes
from modemtune_host.modems.water import Reception


def receive(
    mode: int, data: bytes, start_s: float, snr_db: float, echoes: Echoes, rng: Generator
) -> Reception | None:
    sound = echoes.carry(codec2.modulate(mode, data), start_s, snr_db, rng)
    decoded = codec2.demodulate(mode, sound)
    if not decoded:
        return None
    return Reception(decoded.data == data, decoded.snr_db if np.isfinite(decoded.snr_db) else None)
