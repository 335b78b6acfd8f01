"""The packets of one link, and reading them from a trial's files."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from modemtune_host.replay import micromodem
from modemtune_host.replay.clock import Clock, Floats
from modemtune_host.replay.modem import Ints, Modem, folded, look_up, own_schemes
from modemtune_host.scenario import LinkScenario
from modemtune_host.sim.link.channels import Link
from modemtune_host.tables import Kind, Table, has_columns, read_table

MAX_LINKS = 64  # in one file
_MAX_BATCH = 65_535  # the most that a tuner takes in one report
_UNMEASURED_DB = 99  # modems write -99, -100, 127 and the like for no reading
_RISES = 10  # for each fall, which a restart would make
_ENDS = ("source", "destination", "peer")
_EITHER = ("delivered", "lost"), ("rate_bps", "scheme")
_COLUMNS = {
    "delivered": Kind.SUCCESSES,
    "lost": Kind.COUNT,
    "corrupt": Kind.TALLY,
    "sent": Kind.COUNT,
    "rate_bps": Kind.RATE,
    "scheme": Kind.TEXT,
    "mode": Kind.LABEL,
    "snr_db": Kind.READING,
    "seq": Kind.READING,
    **dict.fromkeys(_ENDS, Kind.TEXT),
}


@dataclass(frozen=True, eq=False)
class Log:
    """One link's rows, in order of time."""

    file: str
    modem: Modem
    times_s: Floats
    chosen: Ints
    packets: Ints
    delivered: Ints
    snr_db: Floats  # NaN where there was no report
    link: str = ""  # its ends, where the files name several
    gaps: str = ""  # why lost packets seem to be missing, if they do
    notes: Sequence[str] = ()

    def __len__(self) -> int:
        return len(self.chosen)

    @property
    def name(self) -> str:
        return f"{self.file}, {self.link}" if self.link else self.file

    @cached_property
    def blank(self) -> Link:
        """The schemes, their names, the objective and the feedback, over no channel."""
        timed = self.modem.timed
        return replace(timed.over([np.zeros(len(timed.schemes))]), names=self.modem.listed.names)

    @cached_property
    def packet_s(self) -> Floats:
        """How long a packet of each scheme lasts."""
        return np.asarray(np.array(self.blank.schemes.packet_ms) / 1000)

    @cached_property
    def clock(self) -> Clock:
        return Clock.of(self.times_s, self.packets, self.packet_s[self.chosen])

    @cached_property
    def sent(self) -> Ints:
        """The packets sent with each scheme."""
        return np.bincount(self.chosen, self.packets, len(self.packet_s)).astype(np.intp)

    @cached_property
    def arrived(self) -> Ints:
        return np.bincount(self.chosen, self.delivered, len(self.packet_s)).astype(np.intp)

    @cached_property
    def reported_losses(self) -> float:
        """The share of the lost packets that have an SNR."""
        lost = self.delivered == 0
        return float(np.isfinite(self.snr_db[lost]).mean()) if lost.any() else 1

    @property
    def spent(self) -> float:
        """The seconds, or joules, of all its packets."""
        return float(self.sent @ self.blank.spent)

    @property
    def goodput(self) -> float:
        return float(self.arrived @ (self.blank.worth * self.blank.spent) / self.spent)


def read_logs(
    paths: Sequence[Path], scenario: LinkScenario | None = None, renamed: Mapping[str, str] = {}
) -> list[Log]:
    """Return each file's links. Micromodem logs are read together, as the ends of one trial."""
    columns = {"time_s": Kind.SECONDS}, _COLUMNS, _EITHER, renamed
    # A table may quote a modem's sentences, in a comment or a column.
    sentences = [p for p in paths if micromodem.is_log(p) and not has_columns(p, *columns)]
    logs: list[Log] = []
    for path in paths:
        if path not in sentences:
            logs += _links(str(path), read_table(path, *columns), scenario)
    if sentences:
        name = " + ".join(map(str, sentences))
        for table, link, gaps, notes in micromodem.read_links(sentences, with_rates=not scenario):
            [log] = _links(name, table, scenario)
            modem = log.modem if scenario else Modem.lasting(log.modem.listed, micromodem.FULL_MS)
            logs.append(replace(log, modem=modem, link=link, gaps=gaps, notes=notes))
    if len({log.link for log in logs} - {""}) > 1:
        return logs
    return [replace(log, link="") for log in logs]


def _links(file: str, table: Table, scenario: LinkScenario | None) -> Iterator[Log]:
    if scenario:
        rates, chosen = np.array(scenario.rates, float), look_up(table, scenario)
    elif "rate_bps" in table:
        scenario, rates, chosen = own_schemes(table)
    else:
        raise ValueError(
            f"{file} does not say what its schemes are worth: "
            "add a column rate_bps, or list them in a file given with --scenario"
        )
    packets, delivered = _counts(table)
    times, snr_db = table["time_s"], _reports(table, delivered)
    order = np.argsort(times, kind="stable")
    order = order[packets[order] > 0]
    if not len(order):
        raise ValueError(f"{file} has no row in which a packet was sent")
    links = _ends(file, table, order)

    def timing(*series: Ints) -> tuple[Ints, Floats]:
        rows, later = (np.concatenate([each[cut] for each in series]) for cut in np.s_[:-1, 1:])
        return chosen[rows], (times[later] - times[rows]) / packets[rows]

    # Links may take turns, or send at the same time.
    ways = [timing(order), timing(*links.values())] if len(links) > 1 else [timing(order)]
    modem = Modem.timed_by(scenario, rates, *ways)
    if scenario.schemes.sized and "rate_bps" in table:
        modem = modem.slowed_to(table["rate_bps"], chosen)
    for link, rows in links.items():
        _refuse_totals(table, rows)
        written = np.sort(rows)
        notes = [
            f"Line {line} goes back in time, so the rows were sorted by time."
            for line in table.lines[written][1:][np.diff(times[written]) < 0][:1]
        ]
        # Links may be numbered each by itself, or all together.
        skipped = min(_skipped(table, rows), _skipped(table, order))
        gaps = f"its sequence numbers skip {skipped:.0%} of the packets" * (skipped > 0.02)
        columns = chosen[rows], packets[rows], delivered[rows], snr_db[rows]
        yield Log(file, modem, times[rows] - times[rows[0]], *columns, link, gaps, notes)


def _counts(table: Table) -> tuple[Ints, Ints]:
    """Return each row's packets sent and delivered."""
    outcome = "delivered" if "delivered" in table else "lost"
    if "sent" in table:
        sent = table["sent"]
        table.check(outcome, table[outcome] <= sent, "is more than were sent")
    elif "delivered" in table and "lost" in table:
        sent = np.maximum(table["delivered"] + table["lost"], 1)
    else:
        sent = np.ones(len(table), np.intp)
        table.check(outcome, table[outcome] <= 1, "is not 1 or 0; counts need a column sent")
    too_many = f"makes more than {_MAX_BATCH:,} packets in one row"
    table.check("sent" if "sent" in table else outcome, sent <= _MAX_BATCH, too_many)
    if outcome == "lost":
        return sent, sent - table[outcome]
    # Where the two do not fit in what was sent, the packets received include the corrupt ones.
    if "corrupt" in table and (table[outcome] + table["corrupt"] > sent).any():
        table.check("corrupt", table["corrupt"] <= sent, "is more packets than were sent")
        return sent, np.maximum(table[outcome] - table["corrupt"], 0)
    return sent, table[outcome]


def _refuse_totals(table: Table, rows: Ints) -> None:
    """A count of one row's packets falls about as often as it rises."""
    for name in (name for name in ("sent", "delivered", "lost") if name in table):
        steps = np.diff(table[name][rows])
        if (steps > 0).sum() > _RISES * (1 + (steps < 0).sum()):
            complaint = "ends what looks like a running total; give each row's own packets"
            table.check(name, np.arange(len(table)) != rows[-1], complaint)


def _reports(table: Table, delivered: Ints) -> Floats:
    """Return each row's SNR, less the values that loggers write where they have none."""
    if "snr_db" not in table:
        return np.full(len(table), np.nan)
    snr_db = np.where(abs(table["snr_db"]) < _UNMEASURED_DB, table["snr_db"], np.nan)
    of_lost = snr_db[(delivered == 0) & np.isfinite(snr_db)]
    zeros = np.mean(of_lost == 0) if len(of_lost) else 0
    if zeros > 0.25 and zeros > 5 * np.mean(abs(abs(of_lost) - 1) <= 0.5):  # no such peak is real
        snr_db[(delivered == 0) & (snr_db == 0)] = np.nan
    return snr_db


def _ends(file: str, table: Table, order: Ints) -> dict[str, Ints]:
    """Return each link's name and rows."""
    ends = [name for name in _ENDS if name in table]
    if not ends:
        return {"": order}
    keys = pd.DataFrame({name: folded(table[name])[order] for name in ends})
    groups = keys.groupby(ends, sort=False)
    if groups.ngroups > MAX_LINKS:
        raise ValueError(
            f"{file} has {groups.ngroups:,} links by its {' and '.join(ends)}, and the limit is "
            f"{MAX_LINKS}: split it, or take them as one with --column {ends[0]}="
        )
    links = [order[at] for at in groups.indices.values()]
    return {" to ".join(table[name][rows[0]] for name in ends): rows for rows in links}


def _skipped(table: Table, rows: Ints) -> float:
    """Return the share of packets that the rows' sequence numbers pass over."""
    if "seq" not in table or "sent" in table:
        return 0.0
    steps = np.diff(table["seq"][rows])
    steps = steps[(steps >= 1) & (steps < 256)]  # the others are repeats, wraps and restarts
    return float(1 - len(steps) / steps.sum()) if (steps == 1).any() else 0.0
