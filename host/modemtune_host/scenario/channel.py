"""The [channel] tables. docs/scenarios.md states what each model assumes."""

from collections.abc import Callable
from functools import cache
from inspect import signature
from itertools import zip_longest
from typing import Annotated, Any, NamedTuple, Self, TypeVar

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike
from pydantic import BeforeValidator, Field, PrivateAttr, model_validator

from modemtune_host.names import plugins
from modemtune_host.names.spelling import unknown
from modemtune_host.scenario.modem import Modem
from modemtune_host.scenario.section import MAX_SECONDS, File, Section, Share, Steps, as_list
from modemtune_host.sim.link import physics
from modemtune_host.sim.link.physics import Floats, Receiver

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


class Stage(NamedTuple):
    """A state of the channel, with one value for each scheme."""

    delivery: Floats  # for a `Noisy` model, the margin in dB over the SINR that the scheme needs
    snr_db: Floats | None = None  # over the noise alone, where the model knows it
    sinr_db: Floats | None = None


class Stretch(Section):
    """The channel for a while: `stages` does the slow work once, `timeline` the rest."""

    model: str
    packets: Steps = 1000
    seconds: int = Field(default=0, ge=1, le=MAX_SECONDS)
    reported_snr_db: Drifting[_Decibels] = Field(default=[])

    @model_validator(mode="after")
    def _one_length(self) -> Self:
        if self.seconds and "packets" in self.model_fields_set:
            raise ValueError("give packets or seconds, not both")
        return self

    def stages(self, modem: Modem) -> list[Stage]:
        raise NotImplementedError

    def steps(self, step_s: int) -> int:
        """Return its length in packets or, by the clock, in steps of so many seconds."""
        return max(1, round(self.seconds / step_s)) if self.seconds else self.packets

    def timeline(self, stages: list[Stage], step_s: int, rng: Generator) -> list[Stage]:
        """Return the channel at each step. Steps that see the same share one stage."""
        return [stages[stage] for stage in _schedule(len(stages), self.steps(step_s))]

    def reported(self, modem: Modem, step_s: int) -> list[Floats]:
        """Return `reported_snr_db` at each step."""
        levels = [modem.power_db + snr_db for (snr_db,) in drift(self.reported_snr_db)]
        return [levels[stage] for stage in _schedule(len(levels), self.steps(step_s))]


def _schedule(stages: int, steps: int) -> list[int]:
    return list((np.arange(steps) * stages // steps).tolist())


class Outage(Stretch):
    def stages(self, modem: Modem) -> list[Stage]:
        return [Stage(np.zeros(len(modem.schemes)))]


class Boundaries(Stretch):
    delay_spread_ms: Drifting[_Spread]
    coherence_ms: Drifting[_Positive]
    peak_subcarriers: Drifting[_Spread]
    peak_width: Drifting[_Positive]
    ceiling: Drifting[Share] = Field(default=[1.0])

    def stages(self, modem: Modem) -> list[Stage]:
        shape = self.peak_subcarriers, self.peak_width, self.ceiling
        return [
            Stage(physics.sharp_edges(modem.grid, spread_ms / 1000, coherence_ms / 1000, *bell))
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

    def stages(self, modem: Modem) -> list[Stage]:
        schemes = modem.schemes
        if not self.file:
            return [_given(modem, self.delivery, None)]
        from modemtune_host.scenario.measurements import DeliveryTable  # slow to import

        table = DeliveryTable(self.file, self.range_m)
        keys: dict[str, Any] = {}
        if schemes.bandwidth_hz:
            keys["subcarriers"], keys["prefix"] = zip(
                *map(schemes.ofdm, range(len(schemes))), strict=True
            )
        if modem.modes[0].name and "scheme" in table.table:
            keys["scheme"] = modem.each("name")
        return [Stage(table.delivery(keys or {"rate_bps": modem.rates}))]


class Noisy(Stretch):
    """A model in which delivery follows each scheme's margin over the SINR that it needs."""

    snr_db: Drifting[_Decibels]
    wander_db: float = Field(default=0, ge=0, le=30)
    wander_packets: Steps = 200
    wander_s: _Positive = 600
    width_db: _Positive = Receiver.width_db
    ceiling: Share = Receiver.ceiling

    @model_validator(mode="after")
    def _one_clock(self) -> Self:
        own, other = ("wander_s", "wander_packets")[:: 1 if self.seconds else -1]
        if other in self.model_fields_set:
            raise ValueError(
                f"with a length in {'seconds' if self.seconds else 'packets'}, give {own}"
            )
        return self

    def timeline(self, stages: list[Stage], step_s: int, rng: Generator) -> list[Stage]:
        receiver = Receiver(width_db=self.width_db, ceiling=self.ceiling)

        @cache
        def wandered(stage: int, wander: int) -> Stage:
            margin, *heard = (db + wander * _WANDER_STEP_DB for db in np.array(stages[stage]))
            return Stage(
                receiver.curve(margin), *(heard if margin.max() > physics.DETECTED_DB else ())
            )

        steps = self.steps(step_s)
        memory = self.wander_s / step_s if self.seconds else self.wander_packets
        return list(map(wandered, _schedule(len(stages), steps), self._wander(steps, memory, rng)))

    def _wander(self, steps: int, memory: float, rng: Generator) -> list[int]:
        """Return a stationary Gauss-Markov process, in steps of `_WANDER_STEP_DB`."""
        kept = float(np.exp(-1 / memory))
        level, *shocks = rng.normal(0, self.wander_db / _WANDER_STEP_DB, steps + 1).tolist()
        gain = (1 - kept**2) ** 0.5
        return [round(level := kept * level + gain * shock) for shock in shocks]


class Snr(Noisy):
    def stages(self, modem: Modem) -> list[Stage]:
        if modem.modes[0].needed_snr_db is None:
            raise ValueError("this model needs a needed_snr_db for each of schemes.modes")
        levels = [modem.power_db + snr_db for (snr_db,) in drift(self.snr_db)]
        return [Stage(level - modem.each("needed_snr_db"), level, level) for level in levels]


class Echoing(Noisy):
    gap_db: _Decibels = Receiver.gap_db

    def margin(
        self, modem: Modem, profile: tuple[Floats, Floats], doppler_hz: float, snr_db: float
    ) -> Stage:
        sinr_db = physics.decibels(physics.sinr(modem.grid, *profile, doppler_hz, snr_db))
        needs = np.array(modem.each("needed_snr_db"))
        if modem.modes[0].needed_snr_db is None:
            needs = Receiver(self.gap_db).needed_db(modem.grid)
        return Stage(sinr_db - needs, modem.power_db + snr_db, sinr_db)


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

    def stages(self, modem: Modem) -> list[Stage]:
        profile = self._profiles()
        return [
            self.margin(modem, profile(rms_ms / 1000), doppler_hz, snr_db)
            for rms_ms, doppler_hz, snr_db in drift(self.rms_delay_ms, self.doppler_hz, self.snr_db)
        ]

    def _profiles(self) -> Callable[[float], tuple[Floats, Floats]]:
        if self.file:
            from modemtune_host.scenario.measurements import read_profile  # slow to import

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

    def stages(self, modem: Modem) -> list[Stage]:
        from modemtune_host.scenario.recordings import read_windows

        windows = read_windows(self.file, self.hydrophone, self.window_s, self.dynamic_range_db)
        if len(windows) > self.steps(1):
            windows = [windows[i] for i in _schedule(len(windows), self.steps(1))]
        levels = np.linspace(self.snr_db[0], self.snr_db[-1], len(windows))
        return [
            self.margin(
                modem, physics.as_received(w.delays_s, w.powers), w.doppler_hz, snr_db + w.gain_db
            )
            for w, snr_db in zip(windows, levels, strict=True)
        ]


class History(Stretch):
    """A few states, and the order in which they come."""

    delivery: list[list[Share]] = Field(min_length=1)
    snr_db: list[list[_Decibels]] = Field(default=[])
    states: list[Annotated[int, Field(ge=0)]] = Field(min_length=1)

    @model_validator(mode="after")
    def _every_state(self) -> Self:
        if max(self.states) >= len(self.delivery):
            raise ValueError(f"states must be rows of delivery, from 0 to {len(self.delivery) - 1}")
        if len(self.snr_db) not in (0, len(self.delivery)):
            raise ValueError("snr_db needs a row for each row of delivery")
        return self

    def stages(self, modem: Modem) -> list[Stage]:
        rows = zip_longest(self.delivery, self.snr_db)
        return [_given(modem, delivery, snr_db) for delivery, snr_db in rows]

    def timeline(self, stages: list[Stage], step_s: int, rng: Generator) -> list[Stage]:
        return [stages[self.states[i]] for i in _schedule(len(self.states), self.steps(step_s))]


class Own(Stretch):
    """A user's function, named as module:Name. docs/research.md gives the interface."""

    options: dict[str, Any] = Field(default={})
    _modem: Modem = PrivateAttr()

    def stages(self, modem: Modem) -> list[Stage]:
        self._modem = modem
        try:
            signature(plugins.load(self.model)).bind("schemes", "moments", "rng", **self.options)
        except TypeError as error:
            raise ValueError(
                f"it must take (schemes, moments, rng) and its options: {error}"
            ) from None
        return []

    def timeline(self, stages: list[Stage], step_s: int, rng: Generator) -> list[Stage]:
        moments = np.arange(self.steps(step_s)) * (step_s or 1)
        result = plugins.load(self.model)(self._modem.schemes, moments, rng, **self.options)
        delivery, snr_db = result if isinstance(result, tuple) else (result, None)
        try:
            if np.ndim(delivery) != 2 or len(delivery) != len(moments):
                raise ValueError(
                    f"it gave the shape {np.shape(delivery)}, not a row for each moment"
                )
            levels = [None] * len(moments) if snr_db is None else snr_db
            return [_given(self._modem, *row) for row in zip(delivery, levels, strict=True)]
        except ValueError as error:
            raise ValueError(f"channel {self.model}: {error}") from None


def _given(modem: Modem, delivery: ArrayLike, snr_db: ArrayLike | None) -> Stage:
    """Return a stage from a user's numbers. One SNR alone is that at the highest power."""
    count = len(modem.schemes)
    if np.shape(delivery) != (count,):
        raise ValueError(f"delivery has {np.size(delivery)} values, not {count}")
    if snr_db is None:
        return Stage(np.asarray(delivery, float))
    if np.shape(snr_db) not in ((), (count,)):
        raise ValueError(f"snr_db has {np.size(snr_db)} values, not {count}")
    level = np.asarray(snr_db, float) + (0 if np.ndim(snr_db) else modem.power_db)
    return Stage(np.asarray(delivery, float), level, level)


MODELS: dict[str, type[Stretch]] = {
    "table": Measured,
    "snr": Snr,
    "profile": Profile,
    "impulse-responses": Recording,
    "boundaries": Boundaries,
    "history": History,
    "outage": Outage,
}


def stretch_of(table: Any, folder: object) -> Stretch:
    if not isinstance(table, dict) or "model" not in table:
        keys = {key for model in MODELS.values() for key in model.model_fields}
        for key in table if isinstance(table, dict) else ():
            if key not in keys:
                raise unknown("key", key, sorted(keys))
        raise ValueError(f"a channel needs a model: one of {', '.join(MODELS)}")
    if plugins.is_own(str(table["model"])):
        return Own.model_validate(table)
    if str(table["model"]) not in MODELS:
        raise unknown("model", table["model"], MODELS)
    return MODELS[table["model"]].model_validate(table, context=folder)
