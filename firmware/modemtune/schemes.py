"""What a modem can be set to, how long each scheme's packet takes, and what it is worth."""

from array import array

from modemtune.checks import whole
from modemtune.fixed import log, zeros
from modemtune.viper import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    Rows = Iterable[Sequence[int]]

MAX_SCHEMES = const(4096)
ASSUMED_PACKET_MS = const(4000)  # what every packet is taken to last where no payload is given
_MAX_BITS = const(1_000_000_000)
_MAX_SAMPLES = const(1 << 20)
_MAX_POWER_MW = const(10_000_000)
_MAX_MS = const(3_600_000)
_DAY_MS = const(86_400_000)
_LEAST_WORTH = const(8192)  # of `log_worth`: lower scores are for schemes under a minimum delivery


class Objective:
    """What to maximise: goodput with overheads counted or, with `per_joule`, bits per joule.

    A packet is a preamble and a payload at the scheme's power, then a turnaround at `listen_mw`.
    """

    def __init__(
        self,
        payload_bits: "int | None" = None,
        preamble_ms: int = 0,
        turnaround_ms: int = 0,
        per_joule: int = False,
        listen_mw: int = 0,
    ) -> None:
        self.payload_bits = 0
        if payload_bits is not None:
            self.payload_bits = whole("payload_bits", payload_bits, 1, _MAX_BITS)
        self.preamble_ms = whole("preamble_ms", preamble_ms, 0, _MAX_MS)
        self.turnaround_ms = whole("turnaround_ms", turnaround_ms, 0, _MAX_MS)
        self.per_joule = whole("per_joule", per_joule, 0, 1)
        self.listen_mw = whole("listen_mw", listen_mw, 0, _MAX_POWER_MW)

    def numbers(self) -> "tuple[int, int, int, int, int]":
        """Return the constructor's arguments, with 0 for no payload."""
        times = self.preamble_ms, self.turnaround_ms
        return self.payload_bits, times[0], times[1], self.per_joule, self.listen_mw


class Schemes:
    """A read-only table, which any number of tuners can share. The functions below make one.

    Every scheme has a mode: (bits per symbol, code rate in thousandths, power in mW) on an OFDM
    grid, and (bit/s, 1000, power in mW) in a table, which has no axes.
    """

    def __init__(
        self,
        subcarriers: "Iterable[int]",
        prefixes: "Iterable[int]",
        bandwidth_hz: int,
        modes: "Rows",
        objective: "Objective | None",
        frames: "Rows | None",
        needed_snr_db: "Iterable[int] | None",
    ) -> None:
        self.subcarriers = tuple(whole("subcarriers", n, 1, _MAX_SAMPLES) for n in subcarriers)
        self.prefixes = tuple(whole("a prefix", n, 0, _MAX_SAMPLES) for n in prefixes)
        self.bandwidth_hz = bandwidth_hz
        self.objective = goal = objective or Objective()
        self.per_mode = len(self.subcarriers) * len(self.prefixes) if bandwidth_hz else 1
        speed = ("bits per symbol", 16) if bandwidth_hz else ("a rate", _MAX_BITS)
        rest = ("a code rate in thousandths", 1000), ("a power in mW", _MAX_POWER_MW)
        self._modes = _flat("mode", modes, (speed,) + rest)
        count = whole(
            "the number of schemes", self.per_mode * len(self._modes) // 3, 1, MAX_SCHEMES
        )
        self._frames = _flat_frames(frames)
        if frames is not None and len(self._frames) != 2 * count:
            raise ValueError(
                f"frames needs one frame for each scheme: {count}, not {len(self._frames) // 2}"
            )
        if self._frames and (goal.payload_bits or goal.preamble_ms):
            raise ValueError("frames hold their own payload and preamble: give the objective none")
        overhead_ms = goal.preamble_ms + goal.turnaround_ms
        if overhead_ms and not (self._frames or goal.payload_bits):
            raise ValueError("preamble_ms and turnaround_ms need payload_bits, or frames")
        # Whether a packet's size is known. A payload of one bit alone says nothing of it.
        self.sized = bool(self._frames or overhead_ms or goal.payload_bits > 1)
        needs = () if needed_snr_db is None else needed_snr_db
        self.needed_snr_db = array("b", (whole("needed_snr_db", db, -100, 100) for db in needs))
        if needed_snr_db is not None and 3 * len(self.needed_snr_db) != len(self._modes):
            raise ValueError("needed_snr_db needs one value for each mode")
        self.packet_ms = zeros("i", count)  # with the turnaround, rounded up, and a day at most
        logs = zeros("i", count)
        for scheme in range(count):
            _, ms, parts = self.frame_fraction(scheme)
            self.packet_ms[scheme] = min(goal.turnaround_ms + (ms + parts - 1) // parts, _DAY_MS)
            logs[scheme] = _log_of_fraction(*self.worth_fraction(scheme))
        top = max(logs)
        # ln(worth) in Q11, shifted so that the largest is 65535: 12 decades in 16 bits.
        self.log_worth = array(
            "H", (max(_LEAST_WORTH, 65535 - (top - value >> 1)) for value in logs)
        )

    def __len__(self) -> int:
        return len(self.packet_ms)

    def mode(self, scheme: int) -> "tuple[int, int, int]":
        i = whole("scheme", scheme, 0, len(self) - 1) // self.per_mode * 3
        return self._modes[i], self._modes[i + 1], self._modes[i + 2]

    def ofdm(self, scheme: int) -> "tuple[int, int]":
        """Return a scheme's subcarriers and prefix."""
        if not self.bandwidth_hz:
            raise ValueError("a rate table has no OFDM settings")
        position = whole("scheme", scheme, 0, len(self) - 1) % self.per_mode
        row, column = divmod(position, len(self.prefixes))
        return self.subcarriers[row], self.prefixes[column]

    def rate(self, scheme: int) -> int:
        """Return a scheme's payload rate, to the nearest bit/s."""
        bits, seconds = self._rate_fraction(scheme)
        return (2 * bits + seconds) // (2 * seconds)

    def _rate_fraction(self, scheme: int) -> "tuple[int, int]":
        speed, code_milli, _ = self.mode(scheme)
        if self._frames:
            return 1000 * self._frames[2 * scheme], self._frames[2 * scheme + 1]
        if not self.bandwidth_hz:
            return speed, 1
        subcarriers, prefix = self.ofdm(scheme)
        return speed * code_milli * self.bandwidth_hz * subcarriers, 1000 * (subcarriers + prefix)

    def frame_fraction(self, scheme: int) -> "tuple[int, int, int]":
        """Return a packet's payload bits and its airtime in ms, both over the third number."""
        bits, seconds = self._rate_fraction(scheme)
        payload, preamble_ms = self.objective.payload_bits, self.objective.preamble_ms
        if self._frames:
            return self._frames[2 * scheme], seconds, 1
        if not self.sized:
            return bits * ASSUMED_PACKET_MS, 1000 * seconds * ASSUMED_PACKET_MS, 1000 * seconds
        if not self.bandwidth_hz:
            return payload * bits, 1000 * payload + preamble_ms * bits, bits
        speed, code_milli, _ = self.mode(scheme)
        subcarriers, prefix = self.ofdm(scheme)
        symbols, hz = -(-1000 * payload // (speed * code_milli * subcarriers)), self.bandwidth_hz
        return payload * hz, 1000 * symbols * (subcarriers + prefix) + preamble_ms * hz, hz

    def worth_fraction(self, scheme: int) -> "tuple[int, int]":
        """Return the objective in bit/s or bit/J if every packet arrived, as an exact fraction."""
        goal = self.objective
        bits, sending, parts = self.frame_fraction(scheme)
        waiting = goal.turnaround_ms * parts
        if goal.per_joule:
            return 1_000_000 * bits, sending * self.mode(scheme)[2] + waiting * goal.listen_mw
        return 1000 * bits, sending + waiting

    def with_frames(self, frames: "Rows", objective: Objective) -> "Schemes":
        """Return these settings with measured frames. The digest stays, so saved states open."""
        modes = (self.mode(scheme) for scheme in range(0, len(self), self.per_mode))
        axes = self.subcarriers, self.prefixes, self.bandwidth_hz
        return Schemes(*axes, modes, objective, frames, self.needed_snr_db or None)

    def numbers(self) -> "list[int]":
        """Return the whole table as integers, for `from_numbers`."""
        numbers = self._settings(self.objective.numbers())
        if self._frames or self.needed_snr_db:  # no mode holds a 0, so one ends the modes
            numbers += [0, len(self._frames)] + list(self._frames) + list(self.needed_snr_db)
        return numbers

    def digest(self) -> int:
        """Return a 32-bit fingerprint of the settings: the axes and the modes, and no more."""
        from modemtune.state import digest

        return digest(self._settings(()))

    def _settings(self, objective: "Sequence[int]") -> "list[int]":
        numbers = [self.bandwidth_hz, len(self.subcarriers), len(self.prefixes)]
        for part in objective, self.subcarriers, self.prefixes, self._modes:
            numbers.extend(part)
        return numbers


def _flat(kind: str, rows: "Rows", fields: "Sequence[tuple[str, int]]") -> "array[int]":
    """Check rows of whole numbers and join them: a tuple for each would fill a board's heap."""
    flat = array("i")
    for row in rows:
        if isinstance(row, int) or len(row) != len(fields):
            raise ValueError(f"a {kind} is ({', '.join(name for name, _ in fields)})")
        for value, (name, most) in zip(row, fields):
            flat.append(whole(name, value, 1, most))
    return flat


def _flat_frames(frames: "Rows | None") -> "array[int]":
    fields = ("payload bits", _MAX_BITS), ("an airtime in ms", _MAX_MS)
    return _flat("frame", () if frames is None else frames, fields)


def _log_of_fraction(earned: int, spent: int) -> int:
    """Return its logarithm plus a constant, in Q12. Equal fractions give equal results."""
    value, doublings = (earned << 64) // spent + 1, 0
    while value >> 29:
        value >>= 8
        doublings += 8
    return log(value) + (doublings * 45426 >> 4)  # ln 2 in Q16


def ofdm_grid(
    subcarriers: "Iterable[int]",
    prefixes: "Iterable[int]",
    bandwidth_hz: int,
    modes: "Rows" = ((1, 1000, 1000),),
    objective: "Objective | None" = None,
    frames: "Rows | None" = None,
    needed_snr_db: "Iterable[int] | None" = None,
) -> Schemes:
    """Return every combination of mode, subcarriers and prefix, with the prefix varying fastest.

    Subcarriers and prefixes are in samples. A mode is (bits per symbol, code rate in
    thousandths, power in mW). `frames` has one for each scheme, as in `frame_table`.
    """
    bandwidth_hz = whole("bandwidth_hz", bandwidth_hz, 1, 50_000_000)
    return Schemes(subcarriers, prefixes, bandwidth_hz, modes, objective, frames, needed_snr_db)


def rate_table(
    rates: "Iterable[int]",
    powers_mw: "Sequence[int] | None" = None,
    objective: "Objective | None" = None,
    needed_snr_db: "Iterable[int] | None" = None,
) -> Schemes:
    """Return one scheme for each rate, in bit/s and in any order."""
    return Schemes((), (), 0, _modes(list(rates), powers_mw), objective, None, needed_snr_db)


def frame_table(
    frames: "Rows",
    powers_mw: "Sequence[int] | None" = None,
    objective: "Objective | None" = None,
    needed_snr_db: "Iterable[int] | None" = None,
) -> Schemes:
    """Return one scheme for each frame: (payload bits, airtime in ms with the preamble)."""
    frames = list(frames)
    flat = _flat_frames(frames)
    rates = [max(1, 1000 * flat[i] // flat[i + 1]) for i in range(0, len(flat), 2)]
    return Schemes((), (), 0, _modes(rates, powers_mw), objective, frames, needed_snr_db)


def _modes(rates: "list[int]", powers_mw: "Sequence[int] | None") -> "Rows":
    if powers_mw is None:
        powers_mw = [1000] * len(rates)
    if len(powers_mw) != len(rates):
        raise ValueError("powers_mw needs one power for each rate")
    return ((rate, 1000, mw) for rate, mw in zip(rates, powers_mw))


def from_numbers(numbers: "Sequence[int]") -> Schemes:
    """Rebuild a table from `Schemes.numbers`."""
    if len(numbers) < 8:
        raise ValueError("too few numbers for a scheme table")
    objective = Objective(numbers[3] or None, *numbers[4:8])
    rows_end = 8 + numbers[1]
    columns_end = modes_end = rows_end + numbers[2]
    while modes_end < len(numbers) and numbers[modes_end]:
        modes_end += 3
    modes = (numbers[i : i + 3] for i in range(columns_end, modes_end, 3))
    rest = numbers[modes_end + 1 :] or [0]
    frames = (rest[i : i + 2] for i in range(1, rest[0], 2)) if rest[0] else None
    needs = rest[rest[0] + 1 :] or None
    if not numbers[0]:
        return Schemes((), (), 0, modes, objective, frames, needs)
    axes = numbers[8:rows_end], numbers[rows_end:columns_end]
    return ofdm_grid(axes[0], axes[1], numbers[0], modes, objective, frames, needs)
