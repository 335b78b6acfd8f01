"""Checks that frames placed by the firmware decode in C with the simulator's loss rate.

A frame's slots would take seconds to cross a slow line. So CPython places them too, and the board
sends a checksum that shows its own to be the same.
"""

import time
from binascii import crc32
from dataclasses import dataclass
from itertools import chain

import numpy as np

from modemtune.irsa import IrsaTuner
from modemtune.irsa.source import Frames
from modemtune_host import irsa
from modemtune_host.board.client import Client, RemoteTuner
from modemtune_host.board.staging import Progress
from modemtune_host.hil.checking import Mismatch
from modemtune_host.sim.irsa.network import Network, Phase, Strategy

_PACKETS = 30_000  # placed in all
_MOST_FRAMES = 500
_BOARD_S = 3.0  # a slow board places only the first frames
_SIMULATED = 100  # frames of the simulator's for each one placed
_RESAMPLES = 20_000  # so the range misses a sound firmware about once in 10,000 runs


@dataclass(frozen=True)
class Placement:
    frames: int
    frames_on_board: int
    loss_rate: float
    simulated_loss_rate: float
    expected_range: tuple[float, float]  # of the simulator's loss rate over as many frames


def check_placement(
    client: Client,
    remote: RemoteTuner,
    twin: IrsaTuner,
    arm: int,
    network: Network,
    seed: int,
    progress: Progress,
) -> Placement:
    """Place and decode frames of one strategy, with no fading or jamming. Raise on a mismatch."""
    strategy = Strategy(twin.sources(arm), twin.packets(arm), twin.distribution(arm))
    packets = strategy.sources * strategy.packets
    count = min(max(1, _PACKETS // packets), _MOST_FRAMES)
    replicas = strategy.packets * max(network.distributions[strategy.distribution])
    options = {
        "slots": network.slots,
        "distributions": network.tuner_options()["distributions"],
        "seed": seed & 0xFFFF,
        "distinct_slots": int(network.distinct_slots and replicas <= network.slots),
    }
    frames, on_board = Frames(**options), client.frames(**options)
    lost = checked = 0
    board_s = 0.0
    with progress("Decoding frames that the firmware places", count) as advance:
        for frame in range(count):
            frames.beacon(twin, arm, frame)
            placed = _place(frames, strategy, frame)
            if board_s < _BOARD_S:
                start = time.monotonic()
                if on_board.place(remote, arm, frame) != _checksum(placed):
                    raise Mismatch(f"placement, frame {frame}: the board's slots are not CPython's")
                board_s += time.monotonic() - start
                checked += 1
            decoded = irsa.decode(network.slots, placed, cancellation=network.cancellation)
            lost += packets - int(decoded.sum())
            advance(1)
    on_board.drop()

    losses = packets - network.sample(Phase(), strategy, _SIMULATED * count, seed).sum(axis=1)
    fewest, most = _range_of_sums(losses, count, seed)
    sent = count * packets
    if not fewest <= lost <= most:
        raise Mismatch(
            f"placement: the firmware's frames lost {lost} packets of {sent}, "
            f"and as many of the simulator's lose {fewest} to {most}"
        )
    simulated = float(losses.mean() / packets)
    return Placement(count, checked, lost / sent, simulated, (fewest / sent, most / sent))


def _place(frames: Frames, strategy: Strategy, frame: int) -> list[list[int]]:
    return [
        frames.slots[: frames.place(source, frame, packet)].tolist()
        for source in range(strategy.sources)
        for packet in range(strategy.packets)
    ]


def _checksum(placed: list[list[int]]) -> int:
    return crc32(np.fromiter(chain.from_iterable(placed), "<u2").tobytes())


def _range_of_sums(losses: np.ndarray, count: int, seed: int) -> tuple[int, int]:
    """Resample whole frames: losses come in bursts, far from any normal distribution."""
    values, times = np.unique(losses, return_counts=True)
    drawn = np.random.default_rng(seed).multinomial(count, times / len(losses), _RESAMPLES)
    sums = drawn @ values
    # One smallest stopping set more, for losses too rare for the simulator to have met.
    return int(sums.min()), int(sums.max()) + 2
