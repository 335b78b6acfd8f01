"""The [channel] tables. docs/scenarios.md states what each model assumes."""

from collections.abc import Callable
from functools import cache
from typing import Annotated, Any, Self, TypeVar

import numpy as np
from numpy.random import Generator
from pydantic import BeforeValidator, Field, model_validator

from modemtune_host.scenario.modem import Modem
from modemtune_host.scenario.section import File, Section, Share, Steps, as_list
from modemtune_host.sim import physics
from modemtune_host.sim.physics import Floats, Receiver
from modemtune_host.spelling import unknown

_DRIFT_STAGES = 50
_WANDER_STEP_DB = 0.25

_T = TypeVar("_T")
# One number, or [start, end] for a value that drifts.
Drifting = Annotated[list[_T], BeforeValidator(as_list), Field(min_length=1, max_length=2)]
_Positive = Annotated[float, Field(gt=0, le=1e9)]
_Spread = Annotated[float, Field(ge=0, le=1e9)]
_Decibels = Annotated[float, Field(ge=-300, le=300)]


def drift(*values: list[float]) -> list[list[float]]:
    """Return the values at each stage of a stretch."""
    stages = _DRIFT_STAGES if any(len(value) > 1 for value in values) else 1
    starts, ends = ([value[i] for value in values] for i in (0, -1))
    return list(np.linspace(starts, ends, stages).tolist())


class Stretch(Section):
    """The channel for some packets: `stages` does the slow work once, `timeline` the rest."""

    model: str
    packets: Steps = 1000

    def stages(self, modem: Modem) -> list[Floats]:
        raise NotImplementedError

    def timeline(self, stages: list[Floats], rng: Generator) -> list[Floats]:
        """Return the delivery at each packet. Packets that see the same share one array."""
        return [stages[stage] for stage in self._schedule(len(stages))]

    def _schedule(self, stages: int) -> list[int]:
        return list((np.arange(self.packets) * stages // self.packets).tolist())


class Outage(Stretch):
    def stages(self, modem: Modem) -> list[Floats]:
        return [np.zeros(len(modem.schemes))]


class Boundaries(Stretch):
    delay_spread_ms: Drifting[_Spread]
    coherence_ms: Drifting[_Positive]
    peak_subcarriers: Drifting[_Spread]
    peak_width: Drifting[_Positive]
    ceiling: Drifting[Share] = Field(default=[1.0])

    def stages(self, modem: Modem) -> list[Floats]:
        shape = self.peak_subcarriers, self.peak_width, self.ceiling
        return [
            physics.sharp_edges(modem.grid, spread_ms / 1000, coherence_ms / 1000, *bell)
            for spread_ms, coherence_ms, *bell in drift(
                self.delay_spread_ms, self.coherence_ms, *shape
            )
        ]


class Measured(Stretch):
    file: File | None = None
    range_m: float | None = None
    delivery: list[Share] = Field(default=[])

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        self.one_of("file", "delivery")
        if self.range_m is not None and not self.file:
            raise ValueError("range_m needs a file to be looked up in")
        return self

    def stages(self, modem: Modem) -> list[Floats]:
        schemes = modem.schemes
        if not self.file:
            if len(self.delivery) != len(schemes):
                raise ValueError(f"delivery has {len(self.delivery)} values, not {len(schemes)}")
            return [np.array(self.delivery)]
        from modemtune_host.sim.measurements import DeliveryTable  # slow to import

        table = DeliveryTable(self.file, self.range_m)
        keys: dict[str, Any] = {}
        if schemes.bandwidth_hz:
            keys["subcarriers"], keys["prefix"] = zip(
                *map(schemes.ofdm, range(len(schemes))), strict=True
            )
        if modem.modes[0].name and "scheme" in table.table:
            keys["scheme"] = modem.each("name")
        return [table.delivery(keys or {"rate_bps": modem.each("rate_bps")})]


class Noisy(Stretch):
    """A model whose stages are each scheme's margin in dB over the SINR that it needs."""

    snr_db: Drifting[_Decibels]
    wander_db: float = Field(default=0, ge=0, le=30)
    wander_packets: Steps = 200
    width_db: _Positive = Receiver.width_db
    ceiling: Share = Receiver.ceiling

    def timeline(self, stages: list[Floats], rng: Generator) -> list[Floats]:
        receiver = Receiver(width_db=self.width_db, ceiling=self.ceiling)

        @cache
        def delivery(stage: int, wander: int) -> Floats:
            return receiver.curve(stages[stage] + wander * _WANDER_STEP_DB)

        return list(map(delivery, self._schedule(len(stages)), self._wander(rng)))

    def _wander(self, rng: Generator) -> list[int]:
        """Return a stationary Gauss-Markov process, in steps of `_WANDER_STEP_DB`."""
        memory = float(np.exp(-1 / self.wander_packets))
        level, *shocks = rng.normal(0, self.wander_db / _WANDER_STEP_DB, self.packets + 1).tolist()
        gain = (1 - memory**2) ** 0.5
        return [round(level := memory * level + gain * shock) for shock in shocks]


class Snr(Noisy):
    def stages(self, modem: Modem) -> list[Floats]:
        if modem.modes[0].needed_snr_db is None:
            raise ValueError("this model needs a needed_snr_db for each of schemes.modes")
        power = np.array(modem.each("power_mw"))
        margin = physics.decibels(power / power.max()) - np.array(modem.each("needed_snr_db"))
        return [margin + snr_db for (snr_db,) in drift(self.snr_db)]


class Echoing(Noisy):
    gap_db: _Decibels = Receiver.gap_db

    def margin(
        self, modem: Modem, profile: tuple[Floats, Floats], doppler_hz: float, snr_db: float
    ) -> Floats:
        sinr_db = physics.decibels(physics.sinr(modem.grid, *profile, doppler_hz, snr_db))
        if modem.modes[0].needed_snr_db is None:
            return sinr_db - Receiver(self.gap_db).needed_db(modem.grid)
        return np.asarray(sinr_db - modem.each("needed_snr_db"))


class Profile(Echoing):
    doppler_hz: Drifting[_Spread]
    file: File | None = None
    delays_ms: list[_Spread] = Field(default=[], min_length=1)
    powers_db: list[_Decibels] = Field(default=[])
    rms_delay_ms: Drifting[_Positive] = Field(default=[1.0])

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        self.one_of("file", "delays_ms", "rms_delay_ms")
        if len(self.delays_ms) != len(self.powers_db):
            raise ValueError("powers_db needs one value for each of delays_ms")
        return self

    def stages(self, modem: Modem) -> list[Floats]:
        profile = self._profiles()
        return [
            self.margin(modem, profile(rms_ms / 1000), doppler_hz, snr_db)
            for rms_ms, doppler_hz, snr_db in drift(self.rms_delay_ms, self.doppler_hz, self.snr_db)
        ]

    def _profiles(self) -> Callable[[float], tuple[Floats, Floats]]:
        if self.file:
            from modemtune_host.sim.measurements import read_profile  # slow to import

            delays_ms, powers_db = read_profile(self.file)
        elif self.delays_ms:
            delays_ms, powers_db = np.array(self.delays_ms), np.array(self.powers_db)
        else:
            return physics.decaying_profile
        profile = physics.as_received(delays_ms / 1000, 10 ** ((powers_db - powers_db.max()) / 10))
        return lambda _: profile


class Recording(Echoing):
    file: File
    hydrophone: int = Field(default=0, ge=0)
    window_s: _Positive = 1
    dynamic_range_db: float = Field(default=25, gt=0, le=200)

    def stages(self, modem: Modem) -> list[Floats]:
        from modemtune_host.sim.recordings import read_windows

        windows = read_windows(self.file, self.hydrophone, self.window_s, self.dynamic_range_db)
        if len(windows) > self.packets:
            windows = [windows[i] for i in self._schedule(len(windows))]
        levels = np.linspace(self.snr_db[0], self.snr_db[-1], len(windows))
        return [
            self.margin(
                modem, physics.as_received(w.delays_s, w.powers), w.doppler_hz, snr_db + w.gain_db
            )
            for w, snr_db in zip(windows, levels, strict=True)
        ]


MODELS: dict[str, type[Stretch]] = {
    "table": Measured,
    "snr": Snr,
    "profile": Profile,
    "impulse-responses": Recording,
    "boundaries": Boundaries,
    "outage": Outage,
}


def stretch_of(table: Any, folder: object) -> Stretch:
    if not isinstance(table, dict) or "model" not in table:
        keys = {key for model in MODELS.values() for key in model.model_fields}
        for key in table if isinstance(table, dict) else ():
            if key not in keys:
                raise unknown("key", key, sorted(keys))
        raise ValueError(f"a channel needs a model: one of {', '.join(MODELS)}")
    if str(table["model"]) not in MODELS:
        raise unknown("model", table["model"], MODELS)
    return MODELS[table["model"]].model_validate(table, context=folder)
