"""What a modem can be set to, and what a delivered packet of each scheme is worth."""

from modemtune import tidy
from modemtune.fixed import whole
from modemtune.viper import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

MAX_SCHEMES = const(4096)
_MAX_BITS = const(1_000_000_000)
_MAX_POWER_MW = const(10_000_000)
_MAX_MS = const(3_600_000)


class Objective:
    """What to maximise: goodput with overheads counted or, with `per_joule`, bits per joule.

    A packet is a preamble and a payload at the scheme's power, then a turnaround at `listen_mw`.
    """

    def __init__(
        self,
        payload_bits: int,
        preamble_ms: int = 0,
        turnaround_ms: int = 0,
        per_joule: int = False,
        listen_mw: int = 0,
    ) -> None:
        self.payload_bits = whole("payload_bits", payload_bits, 1, _MAX_BITS)
        self.preamble_ms = whole("preamble_ms", preamble_ms, 0, _MAX_MS)
        self.turnaround_ms = whole("turnaround_ms", turnaround_ms, 0, _MAX_MS)
        self.per_joule = whole("per_joule", per_joule, 0, 1)
        self.listen_mw = whole("listen_mw", listen_mw, 0, _MAX_POWER_MW)

    def numbers(self) -> "tuple[int, int, int, int, int]":
        """Return the constructor's arguments."""
        times = self.preamble_ms, self.turnaround_ms
        return self.payload_bits, times[0], times[1], self.per_joule, self.listen_mw


class Schemes:
    """A read-only table, which any number of tuners can share. See `ofdm_grid`, `rate_table`.

    Every scheme has a mode: (bits per symbol, code rate in thousandths, power in mW) on an OFDM
    grid, and (bit/s, 1000, power in mW) in a rate table, which has no axes.
    """

    def __init__(
        self,
        subcarriers: "Iterable[int]",
        prefixes: "Iterable[int]",
        bandwidth_hz: int,
        modes: "Iterable[Sequence[int]]",
        objective: "Objective | None",
    ) -> None:
        from modemtune.tabulate import axes, flat_modes, log_worths

        self.subcarriers, self.prefixes = axes(subcarriers, prefixes)
        self.bandwidth_hz = bandwidth_hz
        self.objective = objective or Objective(1)
        self.per_mode = len(self.subcarriers) * len(self.prefixes) if bandwidth_hz else 1
        self._modes = flat_modes(modes, self.per_mode, bool(bandwidth_hz), MAX_SCHEMES)
        # ln(worth) in Q11, shifted so that the largest is 65535: 14 decades in 16 bits.
        self.log_worth = log_worths(self.worth_fraction, len(self))
        tidy(unload="modemtune.tabulate")

    def __len__(self) -> int:
        return self.per_mode * len(self._modes) // 3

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
        bits, seconds = self.rate_fraction(scheme)
        return (2 * bits + seconds) // (2 * seconds)

    def rate_fraction(self, scheme: int) -> "tuple[int, int]":
        """Return a scheme's exact payload rate in bit/s, as a numerator and a denominator."""
        speed, code_milli, _ = self.mode(scheme)
        if not self.bandwidth_hz:
            return speed, 1
        subcarriers, prefix = self.ofdm(scheme)
        return speed * code_milli * self.bandwidth_hz * subcarriers, 1000 * (subcarriers + prefix)

    def worth_fraction(self, scheme: int) -> "tuple[int, int]":
        """Return the objective in bit/s or bit/J if every packet arrived, as an exact fraction."""
        goal = self.objective
        bits, seconds = self.rate_fraction(scheme)
        payload = 1000 * goal.payload_bits
        sending = payload * seconds + goal.preamble_ms * bits  # ms, times `bits`
        waiting = goal.turnaround_ms * bits
        if goal.per_joule:
            return 1000 * payload * bits, sending * self.mode(scheme)[2] + waiting * goal.listen_mw
        return payload * bits, sending + waiting

    def numbers(self) -> "list[int]":
        """Return the whole table as integers, for `from_numbers`."""
        head = [self.bandwidth_hz, len(self.subcarriers), len(self.prefixes)]
        parts = self.objective.numbers(), self.subcarriers, self.prefixes, self._modes
        for part in parts:
            head.extend(part)
        return head

    def digest(self) -> int:
        """Return a 32-bit fingerprint of the settings. The objective is no part of it."""
        from modemtune.state import digest

        numbers = self.numbers()
        return digest(numbers[:3] + numbers[8:])


def ofdm_grid(
    subcarriers: "Iterable[int]",
    prefixes: "Iterable[int]",
    bandwidth_hz: int,
    modes: "Iterable[Sequence[int]]" = ((1, 1000, 1000),),
    objective: "Objective | None" = None,
) -> Schemes:
    """Return every combination of mode, subcarriers and prefix, with the prefix varying fastest.

    Subcarriers and prefixes are in samples. A mode is (bits per symbol, code rate in
    thousandths, power in mW).
    """
    bandwidth_hz = whole("bandwidth_hz", bandwidth_hz, 1, 50_000_000)
    return Schemes(subcarriers, prefixes, bandwidth_hz, modes, objective)


def rate_table(
    rates: "Iterable[int]",
    powers_mw: "Sequence[int] | None" = None,
    objective: "Objective | None" = None,
) -> Schemes:
    """Return one scheme for each rate, in bit/s and in any order."""
    rates = list(rates)
    if powers_mw is None:
        powers_mw = [1000] * len(rates)
    if len(powers_mw) != len(rates):
        raise ValueError("powers_mw needs one power for each rate")
    return Schemes((), (), 0, ((r, 1000, mw) for r, mw in zip(rates, powers_mw)), objective)


def from_numbers(numbers: "Sequence[int]") -> Schemes:
    """Rebuild a table from `Schemes.numbers`."""
    if len(numbers) < 8:
        raise ValueError("too few numbers for a scheme table")
    objective = Objective(*numbers[3:8])
    rows_end = 8 + numbers[1]
    columns_end = rows_end + numbers[2]
    modes = (numbers[i : i + 3] for i in range(columns_end, len(numbers), 3))
    if not numbers[0]:
        return Schemes((), (), 0, modes, objective)
    axes = numbers[8:rows_end], numbers[rows_end:columns_end]
    return ofdm_grid(axes[0], axes[1], numbers[0], modes, objective)
