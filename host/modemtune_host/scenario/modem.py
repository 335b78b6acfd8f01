"""The [schemes] and [objective] tables: what the modem can do, and what the user wants of it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from modemtune.schemes import MAX_SCHEMES, Objective, Schemes, frame_table, ofdm_grid, rate_table
from modemtune_host.scenario.section import Section
from modemtune_host.sim.link.channels import describe, evenly
from modemtune_host.sim.link.physics import Floats, Grid, decibels

_Samples = Annotated[int, Field(ge=0, le=1 << 20)]


class ObjectiveSection(Section):
    maximise: Literal["goodput", "bits-per-joule"] = "goodput"
    payload_bits: int = Field(default=0, ge=1)
    preamble_ms: int = Field(default=0, ge=0)
    turnaround_ms: int = Field(default=0, ge=0)
    listen_mw: int = Field(default=0, ge=0)
    min_delivery: float = Field(default=0, ge=0, le=0.999)

    def objective(self, framed: bool) -> Objective:
        """Frames hold their own payload and preamble, so with them the objective has neither."""
        if not (framed or self.payload_bits) and (self.preamble_ms or self.turnaround_ms):
            raise ValueError(
                "objective: preamble_ms and turnaround_ms need payload_bits to be weighed against"
            )
        packet = (None, 0) if framed else (self.payload_bits or None, self.preamble_ms)
        per_joule = int(self.maximise == "bits-per-joule")
        return Objective(*packet, self.turnaround_ms, per_joule, self.listen_mw)


class Mode(Section):
    name: str = ""
    rate_bps: int = Field(default=0, ge=1)
    payload_bits: int = Field(default=0, ge=1)
    airtime_ms: int = Field(default=0, ge=1)
    bits_per_symbol: int = Field(default=1, ge=1)
    code_rate: float = Field(default=1, ge=0.001, le=1)
    power_mw: int = Field(default=1000, ge=1)
    needed_snr_db: float | None = Field(default=None, ge=-100, le=100)

    def frame(self, objective: ObjectiveSection) -> tuple[int, int]:
        """Return its payload and airtime, with what it does not say taken from the objective."""
        bits = self.payload_bits or objective.payload_bits
        if not bits:
            raise ValueError("schemes: a mode with an airtime_ms needs payload_bits")
        if self.airtime_ms and objective.preamble_ms:
            raise ValueError("objective: leave preamble_ms out, since airtime_ms includes it")
        if (
            self.airtime_ms
            and self.rate_bps
            and 1000 * bits > self.rate_bps * (self.airtime_ms + 1)
        ):
            raise ValueError(
                f"schemes: {bits} bits at {self.rate_bps} bit/s do not fit in {self.airtime_ms} ms"
            )
        sending_ms = self.airtime_ms or max(1, round(1000 * bits / self.rate_bps))
        return bits, sending_ms + objective.preamble_ms


class Frame(Section):
    payload_bits: int = Field(ge=1)
    airtime_ms: int = Field(ge=1)


def _frame(value: Any) -> Any:
    if not isinstance(value, list):
        return value
    if len(value) != len(Frame.model_fields):
        raise ValueError("a frame is [payload_bits, airtime_ms]")
    return dict(zip(Frame.model_fields, value, strict=True))


class Spacing(Section):
    first: _Samples
    last: _Samples
    count: int = Field(ge=1, le=MAX_SCHEMES)


def _axis(value: Any) -> Any:
    if isinstance(value, dict):
        spacing = Spacing.model_validate(value)
        value = evenly(spacing.first, spacing.last, spacing.count)
    if isinstance(value, list) and len(set(map(repr, value))) < len(value):
        raise ValueError("a value is there twice")
    return value


Axis = Annotated[list[_Samples], BeforeValidator(_axis), Field(min_length=1)]


class SchemesSection(Section):
    modes: list[Mode] = Field(default=[], min_length=1)
    bandwidth_hz: int = 0
    subcarriers: Axis = Field(default=[])
    prefixes: Axis = Field(default=[])
    frames: list[Annotated[Frame, BeforeValidator(_frame)]] = Field(default=[], min_length=1)

    @model_validator(mode="after")
    def _grid_or_table(self) -> Self:
        grid_keys = {"bandwidth_hz", "subcarriers", "prefixes"}
        missing = grid_keys - self.model_fields_set
        if missing and missing != grid_keys:
            raise ValueError(f"an OFDM grid also needs {' and '.join(sorted(missing))}")
        if missing and not (self.modes and all(m.rate_bps or m.airtime_ms for m in self.modes)):
            raise ValueError(
                "give modes that each have a rate_bps or an airtime_ms, or an OFDM grid"
            )
        if missing and self.frames:
            raise ValueError(
                "frames is for an OFDM grid: give each mode payload_bits and airtime_ms"
            )
        if not missing and any(mode.payload_bits or mode.airtime_ms for mode in self.modes):
            raise ValueError("on an OFDM grid, give frames: a payload and airtime for each scheme")
        foreign = {"bits_per_symbol", "code_rate"} if missing else {"rate_bps"}
        for number, mode in enumerate(self.modes, 1):
            for key in sorted(foreign & mode.model_fields_set):
                kind = "a rate table" if missing else "an OFDM grid"
                raise ValueError(f"modes[{number}] has {key}, which means nothing in {kind}")
        for key in ("name", "power_mw", "needed_snr_db", "payload_bits", "airtime_ms"):
            if len({key in mode.model_fields_set for mode in self.modes}) > 1:
                raise ValueError(f"give {key} for every mode or for none")
        if len({mode.name for mode in self.modes}) < sum(bool(mode.name) for mode in self.modes):
            raise ValueError("two modes have the same name")
        return self

    def modem(self, goal: ObjectiveSection) -> "Modem":
        modes = self.modes or [Mode()]
        sheet = [round(m.needed_snr_db) for m in modes if m.needed_snr_db is not None] or None
        powers = [m.power_mw for m in modes]
        if self.subcarriers:
            if self.frames and (goal.payload_bits or goal.preamble_ms):
                raise ValueError(
                    "objective: leave out payload_bits and preamble_ms, as frames has them"
                )
            triples = [(m.bits_per_symbol, round(1000 * m.code_rate), m.power_mw) for m in modes]
            frames = [(each.payload_bits, each.airtime_ms) for each in self.frames] or None
            grid = self.subcarriers, self.prefixes, self.bandwidth_hz, triples
            return Modem(ofdm_grid(*grid, goal.objective(bool(frames)), frames, sheet), modes)
        if modes[0].payload_bits or modes[0].airtime_ms:
            frames = [mode.frame(goal) for mode in modes]
            return Modem(frame_table(frames, powers, goal.objective(True), sheet), modes)
        rates = [m.rate_bps for m in modes]
        return Modem(rate_table(rates, powers, goal.objective(False), sheet), modes)


@dataclass(frozen=True)
class Modem:
    """The firmware's scheme table, with what only the host needs to know about its modes."""

    schemes: Schemes
    modes: list[Mode]

    @cached_property
    def grid(self) -> Grid:
        return Grid.of(self.schemes)

    @cached_property
    def names(self) -> list[str]:
        return [describe(self.schemes, i, name) for i, name in enumerate(self.each("name"))]

    @cached_property
    def rates(self) -> list[int]:
        """Each scheme's rate as the file gives it, or else as the firmware works it out."""
        return [rate or self.schemes.rate(i) for i, rate in enumerate(self.each("rate_bps"))]

    @cached_property
    def power_db(self) -> Floats:
        """Each scheme's power beside the highest."""
        power = np.array(self.each("power_mw"))
        return decibels(power / power.max())

    def each(self, key: str) -> list[Any]:
        """Return a key of the modes, for each scheme."""
        return [getattr(mode, key) for mode in self.modes for _ in range(self.schemes.per_mode)]
