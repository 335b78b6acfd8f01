"""The [schemes] and [objective] tables: what the modem can do, and what the user wants of it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from modemtune.schemes import MAX_SCHEMES, Objective, Schemes, ofdm_grid, rate_table
from modemtune_host.scenario.section import Section
from modemtune_host.sim.channels import describe, evenly
from modemtune_host.sim.physics import Grid

_Samples = Annotated[int, Field(ge=0, le=1 << 20)]


class ObjectiveSection(Section):
    maximise: Literal["goodput", "bits-per-joule"] = "goodput"
    payload_bits: int = Field(default=1, ge=1)
    preamble_ms: int = Field(default=0, ge=0)
    turnaround_ms: int = Field(default=0, ge=0)
    listen_mw: int = Field(default=0, ge=0)
    min_delivery: float = Field(default=0, ge=0, le=0.999)

    @model_validator(mode="after")
    def _overheads_have_a_payload(self) -> Self:
        if (self.preamble_ms or self.turnaround_ms) and "payload_bits" not in self.model_fields_set:
            raise ValueError(
                "preamble_ms and turnaround_ms need payload_bits to be weighed against"
            )
        return self

    def objective(self) -> Objective:
        per_joule = int(self.maximise == "bits-per-joule")
        times = self.preamble_ms, self.turnaround_ms
        return Objective(self.payload_bits, *times, per_joule, self.listen_mw)


class Mode(Section):
    name: str = ""
    rate_bps: int = Field(default=0, ge=1)
    bits_per_symbol: int = Field(default=1, ge=1)
    code_rate: float = Field(default=1, ge=0.001, le=1)
    power_mw: int = Field(default=1000, ge=1)
    needed_snr_db: float | None = None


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

    @model_validator(mode="after")
    def _grid_or_table(self) -> Self:
        grid_keys = {"bandwidth_hz", "subcarriers", "prefixes"}
        missing = grid_keys - self.model_fields_set
        if missing and missing != grid_keys:
            raise ValueError(f"an OFDM grid also needs {' and '.join(sorted(missing))}")
        if missing and not (self.modes and all(mode.rate_bps for mode in self.modes)):
            raise ValueError("give modes that each have a rate_bps, or an OFDM grid")
        foreign = {"bits_per_symbol", "code_rate"} if missing else {"rate_bps"}
        for number, mode in enumerate(self.modes, 1):
            for key in sorted(foreign & mode.model_fields_set):
                kind = "a rate table" if missing else "an OFDM grid"
                raise ValueError(f"modes[{number}] has {key}, which means nothing in {kind}")
        for key in ("name", "power_mw", "needed_snr_db"):
            if len({key in mode.model_fields_set for mode in self.modes}) > 1:
                raise ValueError(f"give {key} for every mode or for none")
        if len({mode.name for mode in self.modes}) < sum(bool(mode.name) for mode in self.modes):
            raise ValueError("two modes have the same name")
        return self

    def modem(self, objective: Objective) -> "Modem":
        modes = self.modes or [Mode()]
        if self.subcarriers:
            triples = [(m.bits_per_symbol, round(1000 * m.code_rate), m.power_mw) for m in modes]
            axes = self.subcarriers, self.prefixes
            return Modem(ofdm_grid(*axes, self.bandwidth_hz, triples, objective), modes)
        rates, powers = [m.rate_bps for m in modes], [m.power_mw for m in modes]
        return Modem(rate_table(rates, powers, objective), modes)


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

    def each(self, key: str) -> list[Any]:
        """Return a key of the modes, for each scheme."""
        return [getattr(mode, key) for mode in self.modes for _ in range(self.schemes.per_mode)]
