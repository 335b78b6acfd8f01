"""The modem behind a log: its schemes, which of them each row used, and their packets' sizes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self, cast

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from modemtune.schemes import ASSUMED_PACKET_MS, MAX_SCHEMES
from modemtune_host.replay.clock import Floats, pauses_among
from modemtune_host.scenario.link import LinkFile, LinkScenario
from modemtune_host.tables import Table

Ints = NDArray[np.intp]
Settings = dict[str, Any]  # a scenario file's tables

_MOST_BITS, _MOST_MS = 10**9, 3_600_000  # in the firmware's frames
_ROUNDING = 0.005  # the most that a frame's rate may change for having whole bits
_SLOWER, _SLOWEST = 1.03, 5  # times a frame's airtime: what a board's serial line may make of it
_PLAIN = 5  # standard errors, for a difference in timing to be believed
_SPELL = 20  # rows, over which rounded stamps even out
_FEWEST_STEPS = 5  # to time a scheme by


class _Timing(NamedTuple):
    chosen: Ints
    steps: Floats
    bits: int
    is_coarse: bool
    is_plain: bool

    @classmethod
    def of(cls, rates: Floats, chosen: Ints, steps: Floats) -> Self:
        busy = ~pauses_among(steps, chosen)
        chosen, steps = chosen[busy], steps[busy]
        bits, is_plain = _fixed_payload(rates[chosen], steps)
        is_coarse = 2 * int(np.count_nonzero(steps)) < len(steps)
        return cls(chosen, steps, bits, is_coarse, is_plain)

    def is_plainer_than(self, other: Self) -> bool:
        """Steps that do not follow the rate show no overlap, unless most are 0."""
        if self.bits and other.bits:
            return 2 * self._scatter() < other._scatter()
        return bool(self.bits) or (not other.bits and other.is_coarse > self.is_coarse)

    def _scatter(self) -> float:
        """Return the steps' deviation from the mean of their scheme's."""
        means = pd.Series(self.steps).groupby(self.chosen).transform("mean")
        return float((self.steps - means).std())


@dataclass(frozen=True)
class Modem:
    listed: LinkScenario  # as the user's scenario or the log lists it, and as a board would
    timed: LinkScenario  # the same, with a size and an airtime for every packet
    assumption: str = ""  # what was taken from the log's clock for that
    is_guessed: bool = False  # whether that clock is too coarse to tell
    measured: str = ""  # the packets that last longer, by the log's rates, than the scenario says

    @classmethod
    def lasting(cls, listed: LinkScenario, airtime_ms: int) -> Self:
        """Give every packet of a table of rates the same airtime."""
        settings, rates = listed.modem_settings(), np.array(listed.rates, float)
        _give_frames(settings["schemes"], rates, np.full(len(rates), airtime_ms))
        return cls(listed, scenario_of(settings))

    @classmethod
    def timed_by(cls, listed: LinkScenario, rates: Floats, *ways: tuple[Ints, Floats]) -> Self:
        """Size the packets, if the scenario does not, by the seconds from each to the next.

        Each way to count those gives the rows' schemes and steps. The first is the usual.
        """
        if listed.schemes.sized:
            return cls(listed, listed)
        usual, *others = (_Timing.of(rates, *way) for way in ways)
        better = (other for other in others if other.is_plainer_than(usual))
        chosen, steps, bits, is_coarse, is_plain = next(better, usual)
        settings = listed.modem_settings()
        if bits:
            settings["objective"] = settings.get("objective", {}) | {"payload_bits": bits}
            assumption = f"every packet carries {bits:,} bits, and has no preamble or turnaround"
        else:
            airtimes_ms = _airtimes_ms(rates, chosen, steps)
            _give_frames(settings["schemes"], rates, airtimes_ms)
            seconds = dict.fromkeys(f"{ms / 1000:,.4g}" for ms in np.quantile(airtimes_ms, [0, 1]))
            assumption = f"a packet lasts {' to '.join(seconds)} s, at its scheme's rate throughout"
        return cls(listed, scenario_of(settings), assumption, is_coarse and not is_plain)

    def slowed_to(self, logged_rates: Floats, chosen: Ints) -> Self:
        """Lengthen the frames that a board measured as slower than the scenario has them."""
        settings, longer = self.listed.modem_settings(), []
        for scheme, rate in pd.Series(logged_rates).groupby(chosen).median().items():
            mode = _frame_of(settings, cast(int, scheme))
            if (
                mode
                and (ms := round(1000 * mode["payload_bits"] / rate)) > _SLOWER * mode["airtime_ms"]
            ):
                mode["airtime_ms"] = ms
                longer.append(f"{ms / 1000:,.3g} s on {self.listed.names[cast(int, scheme)]}")
        if not longer:
            return self
        return replace(self, timed=scenario_of(settings), measured=", ".join(longer))


def _frame_of(settings: Settings, scheme: int) -> Settings | None:
    """Return a scheme's settings, if it is a mode that states its own payload and airtime."""
    if "bandwidth_hz" in settings["schemes"]:
        return None
    mode: Settings = settings["schemes"]["modes"][scheme]
    return mode if "payload_bits" in mode and "airtime_ms" in mode else None


def scenario_of(settings: Settings) -> LinkScenario:
    return LinkScenario(LinkFile.model_validate(settings), "the log")


def _fixed_payload(rates: Floats, steps: Floats) -> tuple[int, bool]:
    """Return the bits in a packet if slower rates plainly took that much longer, or else 0.

    Also return whether the steps are plain either way.
    """
    slowness = 1 / rates
    if len(steps) < 2 * _FEWEST_STEPS or not np.ptp(slowness):
        return 0, False
    (bits, rest), covariance = np.polyfit(slowness, steps, 1, cov=True)
    shortest, longest = rest + bits * np.quantile(slowness, [0, 1])
    doubt = _PLAIN * covariance[0, 0] ** 0.5
    if bits > doubt and longest > 1.1 * shortest and bits > 8:
        return min(round(bits), _MOST_BITS), True
    return 0, bool(bits + doubt < steps.mean() / slowness.mean())


def _airtimes_ms(rates: Floats, chosen: Ints, steps: Floats) -> Floats:
    """Return airtimes that are all alike, but for schemes whose steps plainly differ."""
    usual = steps.mean() if steps.any() else ASSUMED_PACKET_MS / 1000
    counts, totals = (np.bincount(chosen, weights, len(rates)) for weights in (None, steps))
    means = totals / counts.clip(1)
    scatter = ((steps - means[chosen]) ** 2).sum() / max(len(steps), 1)
    own = (counts * (means - usual) ** 2 > _PLAIN**2 * scatter) & (counts >= _FEWEST_STEPS)
    seconds = np.where(own & (totals > 0), means, usual)
    # Packets must fit the log's busiest spells too, or they would stretch those on the clock.
    spells = np.arange(len(steps)) // _SPELL
    paces = np.bincount(spells, steps) / np.bincount(spells, seconds[chosen])
    seconds *= np.quantile(paces[paces > 0], 0.1) if paces.any() else 1
    bits = rates * seconds
    if (abs(bits - bits.round()) > _ROUNDING * bits).any():
        seconds = seconds.clip(0.5 / _ROUNDING / rates.min())
    seconds = seconds.clip(max=_MOST_BITS / rates.max())
    return np.asarray(np.floor(1000 * seconds + 1e-6).clip(1, _MOST_MS))


def _give_frames(schemes: Settings, rates: Floats, airtimes_ms: Floats) -> None:
    frames = [
        {"payload_bits": max(1, round(rate * ms / 1000)), "airtime_ms": int(ms)}
        for rate, ms in zip(rates.tolist(), airtimes_ms.tolist(), strict=True)
    ]
    if "bandwidth_hz" in schemes:
        schemes["frames"] = frames
        return
    for mode, frame in zip(schemes["modes"], frames, strict=True):
        del mode["rate_bps"]
        mode |= frame


def own_schemes(table: Table) -> tuple[LinkScenario, Floats, Ints]:
    """Return a rate table, its exact rates, and each row's scheme.

    The schemes are in order of their numbers if they have any, or else of rate.
    """
    rates = table["rate_bps"]
    column = "scheme" if "scheme" in table else "mode" if _modes_part_a_rate(table) else "rate_bps"
    is_named = column != "rate_bps"
    kinds = pd.factorize(folded(table[column]) if is_named else np.rint(rates))[0]
    table.check(column, kinds < MAX_SCHEMES, f"is one more than the {MAX_SCHEMES} schemes allowed")
    first = np.unique(kinds, return_index=True)[1]
    table.check(
        "rate_bps", _alike(rates, rates[first][kinds]), "differs from this scheme's earlier rate"
    )
    rates = pd.Series(rates).groupby(kinds).median().to_numpy()
    names = list(map(str, table[column][first])) if is_named else []
    numbered = names and all(name.isdecimal() for name in names)
    keys = [int(name) for name in names] if numbered else rates.tolist()
    order = sorted(range(len(first)), key=lambda i: (keys[i], names and names[i].casefold()))
    modes = [
        {"rate_bps": round(rates[i].item())} | ({"name": names[i]} if names else {}) for i in order
    ]
    return scenario_of({"schemes": {"modes": modes}}), rates[order], np.argsort(order)[kinds]


def _modes_part_a_rate(table: Table) -> bool:
    """Beside a rate, a "mode" may be anything. It is a scheme if it has one rate, and shares it."""
    if "mode" not in table or not all(name and name.isprintable() for name in set(table["mode"])):
        return False
    pairs = pd.DataFrame(
        {"mode": folded(table["mode"]), "rate": table["rate_bps"]}
    ).drop_duplicates()
    return bool(pairs["mode"].is_unique and not pairs["rate"].is_unique)


def look_up(table: Table, scenario: LinkScenario) -> Ints:
    """Return each row's scheme among a scenario's."""
    rates = np.array(scenario.rates)
    if "scheme" not in table:
        # Either side may have rounded a rate, up or down.
        distinct, which = np.unique(table["rate_bps"], return_inverse=True)
        order = np.argsort(rates)
        low = rates[order].searchsorted(distinct - 1, "right")[which]
        fits = rates[order].searchsorted(distinct + 1, "left")[which] - low
        table.check(
            "rate_bps", fits < 2, "fits several of the scenario's schemes; add a column scheme"
        )
        table.check("rate_bps", fits > 0, f"is not in the scenario: it has {_few(rates)}")
        return np.asarray(order[low])
    written, names = folded(table["scheme"]), folded(scenario.names)
    # Names or positions, never both: a modem's mode "1" need not be at position 1.
    by_name = any(name.isdecimal() for name in names) or not written[0].isdecimal()
    chosen = _positions(written, names if by_name else np.arange(len(names)).astype(str))
    known = _few(scenario.names) if by_name else f"schemes 0 to {len(names) - 1}"
    table.check("scheme", chosen >= 0, f"is not in the scenario: it has {known}")
    if "rate_bps" in table:
        # A board logs a frame's payload over the time that it measured, its serial line included.
        logged, settings = table["rate_bps"], scenario.modem_settings()
        framed = np.array([scenario.schemes.rate(scheme) for scheme in range(len(rates))])
        agree = _alike(logged, np.array([rates, framed])[:, chosen]).any(axis=0)
        if _frame_of(settings, 0):
            agree |= (logged < framed[chosen]) & (logged * _SLOWEST > framed[chosen])
        table.check("rate_bps", agree, "is not the rate that the scenario gives this scheme")
    return chosen


def _alike(rates: Floats, others: Floats) -> NDArray[np.bool_]:
    """A board that times its modem logs the rate that it measured, and may measure again."""
    return np.asarray(abs(np.log(rates / others)) < 0.25)


def folded(names: Sequence[str] | NDArray[Any]) -> NDArray[Any]:
    """Make "Mode 1" and "mode1" the same."""
    which, distinct = pd.factorize(np.asarray(names, dtype=object))
    return np.array(["".join(name.casefold().split()) for name in distinct], dtype=object)[which]


def _positions(values: NDArray[Any], keys: NDArray[Any]) -> Ints:
    """Return where each value is among the keys, or -1 unless it is there exactly once."""
    once = pd.Series(range(len(keys)), index=keys)[~pd.Index(keys).duplicated(keep=False)]
    return np.asarray(once.reindex(values, fill_value=-1), np.intp)


def _few(values: Sequence[Any] | NDArray[Any]) -> str:
    return ", ".join(map(str, values[:8])) + (", ..." if len(values) > 8 else "")
