"""A scenario for an IRSA network. The keys are `Network`'s fields, and it checks their values."""

from dataclasses import dataclass
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from modemtune_host.irsa import Capture
from modemtune_host.scenario.section import Section, Share, Steps, as_list
from modemtune_host.scenario.slots import ModemSection
from modemtune_host.sim.irsa.network import Network, Phase

_CAPTURE_KEYS = "snr_db", "capture_db", "residual", "rayleigh"  # in the order of Capture's fields


def _by_degree(table: Any) -> Any:
    if not isinstance(table, dict) or not all(key.isdecimal() for key in table):
        raise ValueError("a distribution gives each degree a weight, as in { 2 = 75, 3 = 25 }")
    if not all(type(weight) in (int, float) for weight in table.values()):
        raise ValueError("a degree's weight must be a number")
    return {int(degree): weight for degree, weight in table.items()}


def _utility(value: Any) -> Any:
    listed = isinstance(value, list) and all(type(milli) is int for milli in value)
    if not listed and value not in ("log", "linear"):
        raise ValueError('expected "log", "linear" or a list of whole numbers')
    return value


class NetworkSection(Section):
    slots: int
    sources: int
    distributions: list[Annotated[dict[int, int | float], BeforeValidator(_by_degree)]]
    frames: Steps = Network.frames
    distinct_slots: bool = Network.distinct_slots
    cancellation: bool = Network.cancellation


class UtilitySection(Section):
    utility: Annotated[str | list[int], BeforeValidator(_utility)] = "log"
    weights: list[int] | None = None
    price_milli: int = Network.price_milli


class TunerSection(Section):
    choose_sources: bool = Network.choose_sources
    hold: int = Network.hold
    prior: str = Network.prior
    beta_milli: int = Network.beta_milli


class PhaseSection(Section):
    fade: Share = Phase.fade
    jam: Share = Phase.jam
    sources: int | None = None
    activity: Share = Phase.activity
    mud: int = Phase.mud
    iterations: int | None = None
    # Capture, under the names of `irsa sweep`'s options.
    capture_db: float | None = None
    snr_db: float | None = None
    residual: Share = Capture.residual
    rayleigh: bool = Capture.rayleigh

    @model_validator(mode="after")
    def _capture_is_whole(self) -> Self:
        if self.model_fields_set & set(_CAPTURE_KEYS) and None in (self.capture_db, self.snr_db):
            raise ValueError("capture needs both capture_db and snr_db")
        return self

    def phase(self) -> Phase:
        keys = dict(self)
        capture = [keys.pop(key) for key in _CAPTURE_KEYS]
        return Phase(**keys, capture=None if self.capture_db is None else Capture(*capture))


class NetworkFile(Section):
    name: str = ""
    network: NetworkSection
    objective: UtilitySection = UtilitySection()
    tuner: TunerSection = TunerSection()
    modem: ModemSection | None = None
    phase: Annotated[list[PhaseSection], BeforeValidator(as_list)] = Field(default=[PhaseSection()])

    def scenario(self, name: str) -> "IrsaScenario":
        phases = tuple(phase.phase() for phase in self.phase)
        options = dict(self.network) | dict(self.objective) | dict(self.tuner)
        if self.modem is None:
            return IrsaScenario(name, Network(phases=phases, **options))
        options |= self.modem.imposed_on(self.network)
        network = Network(phases=phases, **options)
        return IrsaScenario(name, network, self.modem.board_settings(network))


@dataclass(frozen=True)
class IrsaScenario:
    name: str
    network: Network
    board_settings: dict[str, Any] | None = None  # for the station's and the sources' programs
