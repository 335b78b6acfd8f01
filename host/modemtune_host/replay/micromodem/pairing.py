"""Which reception was which transmission, when the two modems' clocks do not agree."""

from collections.abc import Sequence

import numpy as np

from modemtune_host.replay.micromodem.sentences import Event

_SLACK_S = 2.5  # by which a packet's travel time may differ from the last one's
_ANCHORS = 3  # receptions from which offsets are tried
_TRIED = 1500  # offsets for each: the smallest, and those to the first transmissions
_CHECKED = 200  # receptions by which an offset is judged


def pair(sent: Sequence[Event], heard: Sequence[Event]) -> list[Event | None]:
    """Return each transmission's reception. Both lists are in order of time."""
    times = np.array([event.time_s for event in sent], float)
    rates = np.array([event.rate for event in sent])
    slack = min(_SLACK_S, float(np.median(np.diff(times))) / 2) if len(sent) > 1 else _SLACK_S
    offset = _offset(times, rates, [event for event in heard if event.rate is not None], slack)
    paired: list[Event | None] = [None] * len(sent)
    for event in heard:
        moment = (event.time_s or 0) - offset
        i = min(int(times.searchsorted(moment - slack)), len(sent) - 1)
        if abs(moment - times[i]) <= slack and event.rate in (None, rates[i]):
            earlier = paired[i]
            paired[i] = earlier if earlier and earlier.delivered else event
            offset += (moment - times[i]) / 2  # the range changes, and the clocks drift
    return paired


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
        gaps = moments[anchor] - times[rates == heard_rates[anchor]]
        candidates += [gaps[:_TRIED], gaps[abs(gaps).argsort()[:_TRIED]]]
    offsets = np.unique(np.concatenate(candidates))
    shifted = moments - offsets[:, None]
    nearest = times.searchsorted(shifted - slack).clip(max=len(times) - 1)
    misses = shifted - times[nearest]
    met = (abs(misses) <= slack) & (rates[nearest] == heard_rates)
    best = np.lexsort([abs(offsets), -met.sum(axis=1)])[0]
    return float(offsets[best] + misses[best, met[best].argmax()] * met[best].any())
