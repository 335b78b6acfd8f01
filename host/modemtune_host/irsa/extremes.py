"""The worst and the best frame that a run may have missed.

Just below the waterfall, much of the loss comes from rare frames that stall altogether, and a run
that meets none has no sign of them. Such a frame is one that happens to be crowded. So a few frames
with fewer slots show what it would be like, whatever the receiver.
"""

import math
from dataclasses import replace
from functools import lru_cache
from statistics import NormalDist

from modemtune_host.irsa.model import MAX_SLOTS, Model
from modemtune_host.irsa.native import Simulator, Totals, frame_work

DEVIATIONS = 2.5  # from the model's load to the probes', in standard deviations of a frame's
RARITY = NormalDist().cdf(-DEVIATIONS)  # the share of frames that are so extreme, at most
PROBE_WORK = 200_000  # slots and replicas on each side
FEWEST_FRAMES, MOST_FRAMES = 2, 64


def missed_frames(model: Model, frames: float) -> list[Totals]:
    """Return each extreme frame, or as much of it as a short run could expect to meet."""
    weight = min(frames * RARITY, 1)
    return [Totals(*[weight * value for value in frame]) for frame in _extreme_frames(model)]


@lru_cache(maxsize=16)
def _extreme_frames(model: Model) -> tuple[Totals, Totals]:
    """Return the sums of a very good frame and of a very bad one."""
    crowding = 1 + DEVIATIONS * _unevenness(model)
    best = min(_probe(model, model.slots * crowding), key=lambda frame: frame.lost)
    worst = max(_probe(model, model.slots / crowding), key=lambda frame: frame.lost)
    return best, worst


def _unevenness(model: Model) -> float:
    """Return roughly by what share the load that the decoder feels varies between frames."""
    senders = max(model.activity * model.sources, 1)
    counted = max(min(senders * model.packets, model.slots * (1 - model.jam)), 1)
    return math.sqrt(1 / counted + (1 - model.activity) / senders)


def _probe(model: Model, slots: float) -> list[Totals]:
    probe = replace(model, slots=min(max(round(slots), model.fewest_slots), MAX_SLOTS))
    frames = min(max(PROBE_WORK // frame_work(probe), FEWEST_FRAMES), MOST_FRAMES)
    simulator = Simulator(probe)
    return [simulator.run(seed, range(1)) for seed in range(frames)]
