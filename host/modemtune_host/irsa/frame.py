"""Decode one frame that the caller supplies."""

from collections.abc import Collection, Sequence
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from modemtune_host.irsa.checks import whole
from modemtune_host.irsa.degrees import MAX_DEGREE
from modemtune_host.irsa.model import MAX_PACKETS, MAX_REPLICAS, Model
from modemtune_host.irsa.native import Simulator
from modemtune_host.irsa.receiver import Capture


def decode(
    slots: int,
    placements: Sequence[Collection[int]],
    iterations: int | None = None,
    cancellation: bool = True,
    mud: int = 1,
    *,
    jammed: Collection[int] = (),
    capture: Capture | None = None,
    powers: Sequence[Collection[float]] | None = None,
    path: str | None = None,
) -> NDArray[np.bool]:
    """Return whether each packet is decoded. `placements` has one list of slots per packet.

    `jammed` lists slots that yield nothing. With `capture`, `powers` has the shape of `placements`
    and gives each replica's power as a multiple of the one that `snr_db` states; the default is 1.
    """
    degrees = _lengths("placements", placements)
    model = Model(
        slots,
        sources=max(len(degrees), 1),
        packets=1,
        distribution={1: 1},  # unused: nothing is drawn
        iterations=iterations,
        cancellation=cancellation,
        mud=mud,
        capture=capture,
    )
    replicas = _slot_numbers("placements", list(chain.from_iterable(placements)), model.slots)
    _refuse_repeats(degrees, replicas, model.slots)
    is_jammed = np.zeros(model.slots, bool)
    is_jammed[_slot_numbers("jammed", list(jammed), model.slots)] = True
    if powers is not None and capture is None:
        raise ValueError("powers matter only with capture")
    strengths = np.ones(len(replicas)) if powers is None else _powers(powers, degrees)
    if not len(degrees):
        return np.zeros(0, bool)
    return Simulator(model, path).decode(degrees, replicas, strengths, is_jammed)


def _lengths(name: str, lists: Sequence[Collection[Any]]) -> NDArray[np.uint32]:
    try:
        whole(f"the number of packets in {name}", len(lists), 0, MAX_PACKETS)
        lengths = np.fromiter(map(len, lists), np.uint32, len(lists))
    except TypeError:
        raise ValueError(f"{name} must hold one list for each packet") from None
    whole(f"the largest degree in {name}", int(lengths.max(initial=0)), 0, MAX_DEGREE)
    whole(f"the number of replicas in {name}", int(lengths.sum()), 0, MAX_REPLICAS)
    return lengths


def _slot_numbers(name: str, values: list[Any], slots: int) -> NDArray[np.uint32]:
    """Check a value of each type and the two extremes, which is as good as checking them all."""
    check = partial(whole, f"a slot in {name}", low=0, high=slots - 1)
    for value in dict(zip(map(type, values), values, strict=True)).values():
        check(value)
    check(min(values, default=0))
    check(max(values, default=0))
    return np.array(values, np.uint32)


def _refuse_repeats(degrees: NDArray[np.uint32], replicas: NDArray[np.uint32], slots: int) -> None:
    pairs = np.sort(np.repeat(np.arange(len(degrees)) * slots, degrees) + replicas)
    repeated = pairs[1:][pairs[1:] == pairs[:-1]]
    if len(repeated):
        packet, slot = divmod(repeated[0], slots)
        raise ValueError(f"placements puts packet {packet} in slot {slot} more than once")


def _powers(
    powers: Sequence[Collection[float]], degrees: NDArray[np.uint32]
) -> NDArray[np.float64]:
    if not np.array_equal(_lengths("powers", powers), degrees):
        raise ValueError("powers must have one number for each slot in placements")
    flat = np.fromiter(chain.from_iterable(powers), np.float64)
    if not np.all((flat >= 0) & np.isfinite(flat)):
        raise ValueError("powers must be finite and not negative")
    return flat
