"""The links in the NMEA logs of one or more WHOI Micromodems, as tables of packets."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from modemtune_host.replay.micromodem.pairing import pair
from modemtune_host.replay.micromodem.sentences import Event, Sentences
from modemtune_host.tables import Table

Ends = tuple[int | None, int | None]
Spans = Sequence[tuple[float, float]]

# By rate: the bytes in a full packet, each of which lasts about as long as rate 0's at 80 bit/s
_FULL_BYTES = (32, 192, 192, 512, 512, 2048, 192)
FULL_MS = 3200
_LEAST_PAIRED = 0.8  # of the receptions, for two logs to be of one trial
_MOST_ASTRAY = 0.02  # of those that came while the sender's log ran
_FEW, _MOST_LEFT_OUT = 10, 0.1  # packets of one rate, and their share: more could mislead
_SENTENCE = re.compile(rb"\$C[AC][A-Z]{3},")


class Trial(NamedTuple):
    table: Table
    link: str
    gaps: str
    notes: list[str]


def is_log(path: Path) -> bool:
    with path.open("rb") as file:
        return bool(_SENTENCE.search(file.read(65_536).replace(b"\0", b"")))  # UTF-16 too


def read_links(paths: Sequence[Path], with_rates: bool) -> Iterator[Trial]:
    logs = [Sentences(path) for path in paths]
    sent, heard = _by_link(logs)
    known = [
        ends
        for ends in dict.fromkeys([*sent, *heard])
        if ends in heard or any(event.delivered is not None for event in sent[ends])
    ]
    if not known:
        raise ValueError(f"{' and '.join(map(str, paths))}: {_lack(bool(sent))}")
    shared = [f"{log.path} has {log.damaged:,} damaged sentences." for log in logs if log.damaged]
    if unknown := [f"{a} to {b}" for a, b in sent if (a, b) not in known]:
        shared.append(f"Left out, for want of the receiver's log: {', '.join(unknown)}.")
    if unasked := sum(event.rate is None for log in logs for event in log.sent):
        shared.append(f"Left out: {unasked:,} packets whose command is not in the log.")
    if with_rates:
        shared.append(f"Each packet is taken to be full, and to last {FULL_MS / 1000} s.")
    for ends in known:
        link = f"{ends[0]} to {ends[1]}"
        awake = [
            log.awake_s for log in logs if any((e.source, e.destination) == ends for e in log.heard)
        ]
        events, gaps, notes = _outcomes(link, sent.get(ends, []), heard.get(ends, []), awake)
        yield Trial(_table(paths, events, with_rates), link, gaps, shared + notes)


def _by_link(logs: Sequence[Sentences]) -> tuple[dict[Ends, list[Event]], dict[Ends, list[Event]]]:
    sent: dict[Ends, list[Event]] = defaultdict(list)
    heard: dict[Ends, list[Event]] = defaultdict(list)
    for log in logs:
        for event in log.sent:
            sent[event.source, event.destination].append(event)
        if untimed := [event for event in log.heard if event.time_s is None]:
            raise ValueError(
                f"{log.path}, line {untimed[0].line}: this old form of $CACST has no date, "
                "and no time is written before it"
            )
        named = dict.fromkeys((e.source, e.destination) for e in log.heard if e.rate is not None)
        # What a modem overheard says nothing of what its addressee got.
        own = [ends for ends in named if ends[1] in log.addresses] or list(named)
        for ends in own:
            heard[ends] += [
                e for e in log.heard if (e.source, e.destination) in (ends, (None, None))
            ]
    for events in *sent.values(), *heard.values():
        events.sort(key=lambda event: event.time_s or 0)
    return dict(sent), dict(heard)


def _lack(any_sent: bool) -> str:
    if any_sent:
        return "a sender's log does not say which packets arrived: give the receiver's log too"
    return "no data packet is in it: a log needs $CACST or $CAXST, which $CCCFG turns on"


def _outcomes(
    link: str, sent: list[Event], heard: list[Event], awake: Spans
) -> tuple[list[Event], str, list[str]]:
    """Return a link's packets, why lost ones may be missing, and what else a user should know."""
    if all(event.rate is None for event in sent):
        gaps = (
            "a receiver cannot log those that it never detected. "
            "Give the sender's log too, with the commands that it was sent"
        )
        return [event for event in heard if event.rate is not None], gaps, []
    if not heard:
        note = "Only the sender's log was given, so a lost acknowledgement counts as a lost packet."
        return [event for event in sent if event.delivered is not None], "", [note]
    paired = pair(sent, heard)
    good = [event.time_s or 0 for event in heard if event.delivered]  # their times
    _check_pairs(link, good, paired)
    events = [
        replace(event, delivered=bool(got and got.delivered), snr_db=got.snr_db if got else None)
        for event, got in zip(sent, paired, strict=True)
    ]
    listening = _was_listening(sent, good, paired, awake)
    is_rated = np.array([event.rate is not None for event in sent])
    kept, outside = (list(compress(events, is_rated & side)) for side in (listening, ~listening))
    left, rest = (Counter(event.rate for event in some) for some in (outside, kept))
    if not left:
        return kept, "", []
    what = f"{left.total():,} packets from before or after the receiver's log"
    if rates := [r for r in left if left[r] >= max(_FEW, _MOST_LEFT_OUT * rest[r])]:
        names = " and ".join(f"rate {rate}" for rate in rates)
        advice = "If the receiver was off then, cut them from the sender's log"
        return kept, f"{what} are left out, many on {names}. {advice}", []
    return kept, "", [f"Left out: {what}."]


def _check_pairs(link: str, good: list[float], paired: list[Event | None]) -> None:
    """A good packet that found no pair would pass for a loss."""
    times = [event.time_s or 0 for event in paired if event]
    met = sum(bool(event and event.delivered) for event in paired)
    span = (min(times), max(times)) if times else (0, 0)
    within = sum(span[0] <= time <= span[1] for time in good)
    enough = max(_LEAST_PAIRED * len(good), (1 - _MOST_ASTRAY) * within - 1)
    if not times or met < enough:
        raise ValueError(
            f"only {met:,} of the {len(good):,} packets received from {link} are in the sender's "
            "log: are the logs of the same trial, and was neither modem's clock set during it?"
        )


def _was_listening(
    sent: list[Event], good: list[float], paired: list[Event | None], awake: Spans
) -> NDArray[np.bool_]:
    """Return whether the receiver's log ran as each packet came, by any sentence in it."""
    times = np.array([event.time_s for event in sent], float)
    arrivals = np.array([got.time_s if got else np.nan for got in paired], float)
    first, last = np.flatnonzero(np.isfinite(arrivals))[[0, -1]]
    before = max([0, *(arrivals[first] - start for start, _ in awake)])
    after = max([0, *(end - arrivals[last] for _, end in awake)])
    # Beyond a good packet that found no pair, silence does not show a loss.
    before *= all(time >= arrivals[first] for time in good)
    after *= all(time <= arrivals[last] for time in good)
    return np.asarray((times >= times[first] - before) & (times <= times[last] + after))


def _table(paths: Sequence[Path], events: Sequence[Event], with_rates: bool) -> Table:
    rates = np.array([event.rate for event in events], int)
    columns: dict[str, Any] = {
        "time_s": np.array([event.time_s for event in events], float),
        "scheme": np.array([f"rate {rate}" for rate in rates], object),
        "delivered": np.array([event.delivered for event in events], int),
        "snr_db": np.array([event.snr_db for event in events], float),
    }
    if with_rates:
        columns["rate_bps"] = 8 * np.take(_FULL_BYTES, rates, mode="clip") * 1000 / FULL_MS
    place = f"{' or '.join(map(str, paths))}, line"
    table = Table.of(place, [event.line for event in events], **columns)
    table.check("scheme", (rates >= 0) & (rates < len(_FULL_BYTES)), "is not a Micromodem's")
    return table
