"""Decode one frame that the caller supplies."""

from array import array
from collections.abc import Collection, Sequence
from itertools import chain
from typing import Any, TypeGuard

import numpy as np
from numpy.typing import NDArray

from modemtune_host.irsa.checks import whole
from modemtune_host.irsa.degrees import MAX_DEGREE
from modemtune_host.irsa.model import MAX_PACKETS, MAX_REPLICAS, Model
from modemtune_host.irsa.native import Simulator
from modemtune_host.irsa.receiver import Capture

MAX_SPAN_DB = 120  # a slot's total power is a double, which must not round the weakest away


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
    replicas = _slot_numbers(placements, model.slots)
    is_jammed = np.zeros(model.slots, bool)
    for slot in jammed:
        is_jammed[whole("a slot in jammed", slot, 0, model.slots - 1)] = True
    if powers is not None and capture is None:
        raise ValueError("powers matter only with capture")
    strengths = None
    if capture is not None:
        strengths = np.ones(len(replicas)) if powers is None else _powers(powers, degrees, capture)
    if not len(degrees):
        return np.zeros(0, bool)
    simulator = Simulator(model, path)
    if (replica := simulator.misplaced(degrees, replicas)) is not None:
        slot = _check_slot(int(replicas[replica]), model.slots)
        packet = np.searchsorted(degrees.cumsum(), replica, side="right")
        raise ValueError(f"placements puts packet {packet} in slot {slot} more than once")
    return simulator.decode(degrees, replicas, strengths, is_jammed)


def _is_table(lists: object) -> TypeGuard[NDArray[Any]]:
    """Tell an array with a row for each packet, which is read whole and not number by number."""
    return isinstance(lists, np.ndarray) and lists.ndim == 2 and lists.dtype != object


def _lengths(name: str, lists: Sequence[Collection[Any]]) -> NDArray[np.uint32]:
    try:
        whole(f"the number of packets in {name}", len(lists), 0, MAX_PACKETS)
        if _is_table(lists):
            lengths = np.full(len(lists), lists.shape[1], np.uint32)
        else:
            lengths = np.fromiter(map(len, lists), np.uint32, len(lists))
    except TypeError:
        raise ValueError(f"{name} must hold one list for each packet") from None
    whole(f"the largest degree in {name}", int(lengths.max(initial=0)), 0, MAX_DEGREE)
    whole(f"the number of replicas in {name}", int(lengths.sum()), 0, MAX_REPLICAS)
    return lengths


def _slot_numbers(placements: Sequence[Collection[int]], slots: int) -> NDArray[np.uint32]:
    """Return the replicas' slots in one row. The C checks their range."""
    if _is_table(placements) and placements.size:
        _check_slot(placements.min(), slots)
        _check_slot(placements.max(), slots)
        return np.ascontiguousarray(placements, np.uint32).ravel()
    values: list[int] = list(chain.from_iterable(placements))
    try:
        return np.frombuffer(array("I", values), np.uint32)
    except (TypeError, OverflowError):
        return np.array([_check_slot(value, slots) for value in values], np.uint32)


def _check_slot(value: int, slots: int) -> int:
    return whole("a slot in placements", value, 0, slots - 1)


def _powers(
    powers: Sequence[Collection[float]], degrees: NDArray[np.uint32], capture: Capture
) -> NDArray[np.float64]:
    if not np.array_equal(_lengths("powers", powers), degrees):
        raise ValueError("powers must have one number for each slot in placements")
    if _is_table(powers):
        flat = np.ascontiguousarray(powers, np.float64).ravel()
    else:
        flat = np.fromiter(chain.from_iterable(powers), np.float64)
    if not np.all((flat >= 0) & np.isfinite(flat)):
        raise ValueError("powers must be finite and not negative")
    faintest = max(flat.min(initial=np.inf, where=flat > 0), 10 ** (-capture.snr_db / 10))
    if flat.max(initial=0) > faintest * 10 ** (MAX_SPAN_DB / 10):
        raise ValueError(f"powers above the noise must be within {MAX_SPAN_DB} dB of each other")
    return flat
