"""Which reception was which transmission, when the two modems' clocks do not agree."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from modemtune_host.replay.micromodem.sentences import Event

_UNKNOWN = -1  # the rate of a packet whose command is not in the log
_SLACK_S = 2.5  # by which a packet's travel time may differ from the last one's
_ANCHORS = 3  # receptions from which offsets are tried
_TRIED = 1500  # offsets for each: the smallest, and those to the first transmissions
_CHECKED = 200  # receptions by which an offset is judged
_FURTHEST_S = 30  # by which the travel time may change unseen, in a pause: 45 km
_RECHECKED = 10  # receptions by which that is judged


def pair(sent: Sequence[Event], heard: Sequence[Event]) -> list[Event | None]:
    """Return each transmission's reception. Both lists are in order of time."""
    times = np.array([event.time_s for event in sent], float)
    rates = np.array([_UNKNOWN if event.rate is None else event.rate for event in sent])
    slack = min(_SLACK_S, float(np.median(np.diff(times))) / 2) if len(sent) > 1 else _SLACK_S
    named = [event for event in heard if event.rate is not None]
    offset, passed = _offset(times, rates, named, slack), 0
    paired: list[Event | None] = [None] * len(sent)

    def place(event: Event) -> int | None:
        moment = (event.time_s or 0) - offset
        i = min(int(times.searchsorted(moment - slack)), len(sent) - 1)
        is_alike = event.rate is None or _may_be(rates[i], event.rate)
        return i if abs(moment - times[i]) <= slack and is_alike else None

    for event in heard:
        if (i := place(event)) is None and event.rate is not None:
            offset = _regained(times, rates, named[passed : passed + _RECHECKED], offset, slack)
            i = place(event)
        passed += event.rate is not None
        if i is not None:
            earlier = paired[i]
            paired[i] = earlier if earlier and earlier.delivered else event
            # The range changes, and the clocks drift.
            offset = ((event.time_s or 0) - times[i] + offset) / 2
    return paired


def _may_be(sent_rates: Any, heard_rates: Any) -> Any:
    """Return whether a transmission's rate suits a reception's, for numbers or for arrays."""
    return (sent_rates == heard_rates) | (sent_rates == _UNKNOWN)


def _met(
    times: np.ndarray, rates: np.ndarray, heard: Sequence[Event], offsets: np.ndarray, slack: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return whether each reception meets a transmission at its rate, and by how much it misses.

    Both are by offset, then by reception.
    """
    shifted = np.array([event.time_s for event in heard], float) - offsets[:, None]
    nearest = times.searchsorted(shifted - slack).clip(max=len(times) - 1)
    misses = shifted - times[nearest]
    are_alike = _may_be(rates[nearest], [event.rate for event in heard])
    return (abs(misses) <= slack) & are_alike, misses


def _regained(
    times: np.ndarray, rates: np.ndarray, heard: Sequence[Event], offset: float, slack: float
) -> float:
    """Return the nearest offset that suits nearly all of these receptions, or else the old one."""
    moment = heard[0].time_s or 0
    first, last = times.searchsorted([moment - offset - _FURTHEST_S, moment - offset + _FURTHEST_S])
    offsets = np.append(offset, moment - times[first:last])
    counts = _met(times, rates, heard, offsets, slack)[0].sum(axis=1)
    best = np.lexsort([abs(offsets - offset), -counts])[0]
    # Even steps suit many offsets, so one damaged sentence must not be enough to move it.
    is_plain = 2 * counts[0] < len(heard) and counts[best] >= max(0.8 * len(heard), 3)
    return float(offsets[best]) if is_plain else offset


def _offset(times: np.ndarray, rates: np.ndarray, heard: Sequence[Event], slack: float) -> float:
    """Return the offset under which most early receptions meet a transmission at their rate.

    Packets sent at even steps may fit several equally well, and then the smallest is taken.
    """
    if not heard:
        return 0.0
    moments = np.array([event.time_s for event in heard[:_CHECKED]], float)
    heard_rates = np.array([event.rate for event in heard[:_CHECKED]])
    candidates = [np.zeros(1)]
    for anchor in np.linspace(0, len(moments) - 1, _ANCHORS).astype(int):
        gaps = moments[anchor] - times[_may_be(rates, heard_rates[anchor])]
        candidates += [gaps[:_TRIED], gaps[abs(gaps).argsort()[:_TRIED]]]
    offsets = np.unique(np.concatenate(candidates))
    met, misses = _met(times, rates, heard[:_CHECKED], offsets, slack)
    best = np.lexsort([abs(offsets), -met.sum(axis=1)])[0]
    return float(offsets[best] + misses[best, met[best].argmax()] * met[best].any())
