"""What SNR each mode is expected to need, before any packet is sent. All in Q8 dB."""

from array import array

from modemtune.fixed import decay, log
from modemtune.viper import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from modemtune.schemes import Schemes

_SLOPE_WEIGHT = const(36 << 16)  # of Shannon's slope against a sheet's: as two modes 8.5 dB apart


def _decibels(value: int) -> int:
    return log(value) * 278 >> 10


def _of_rate(rate: int, _: int) -> int:
    """With no bandwidth to go by, take the law at low SNR: twice the rate needs 3 dB more."""
    return _decibels(rate)


def _of_bits(bits: int, code_milli: int) -> int:
    """For b bits a symbol, 2**b - 1."""
    nats = bits * code_milli * 2839 // 1000  # b ln 2, Q12
    return (nats * 278 >> 10) + _decibels(32769 - decay(nats))


def _modes(schemes: "Schemes", part: int) -> "list[int]":
    return [schemes.mode(first)[part] for first in range(0, len(schemes), schemes.per_mode)]


def weakness(schemes: "Schemes") -> "array[int]":
    """Return how far each mode's power is below the highest."""
    powers = _modes(schemes, 2)
    highest = _decibels(max(powers))
    return array("H", (highest - _decibels(power) for power in powers))


def needs(schemes: "Schemes", error: int) -> "list[int]":
    """Return the SNR that each mode needs, as measured at the highest power.

    Shannon's law gives each mode's need beside the others'. A data sheet that is `error` wrong
    for each mode is drawn towards the line that it makes against that law.
    """
    law = _of_bits if schemes.bandwidth_hz else _of_rate
    laws = list(map(law, _modes(schemes, 0), _modes(schemes, 1)))
    count, sheet = len(laws), [db << 8 for db in schemes.needed_snr_db]
    middle = sum(laws) // count
    laws = [each - middle for each in laws]
    if sheet:
        middle = sum(sheet) // count
        covariance = sum(x * (db - middle) for x, db in zip(laws, sheet)) + _SLOPE_WEIGHT
        spread = sum(x * x for x in laws) + _SLOPE_WEIGHT
        gaps = [middle + x * covariance // spread - db for x, db in zip(laws, sheet)]
        # The further the sheet strays from any line, the more of that is meant.
        straying = sum(gap * gap for gap in gaps) // count + error * error + 1
        laws = [db + gap * error * error // straying for db, gap in zip(sheet, gaps)]
    return [need + weak for need, weak in zip(laws, weakness(schemes))]
