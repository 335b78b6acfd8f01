"""A scenario for an IRSA network. The keys are `Network`'s fields, and it checks their values."""

from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from modemtune_host.scenario.section import Section, Share, Steps, as_list
from modemtune_host.sim.network import Network, Phase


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


class NetworkFile(Section):
    name: str = ""
    network: NetworkSection
    objective: UtilitySection = UtilitySection()
    tuner: TunerSection = TunerSection()
    phase: Annotated[list[PhaseSection], BeforeValidator(as_list)] = Field(default=[PhaseSection()])

    def scenario(self, name: str) -> "IrsaScenario":
        phases = tuple(Phase(**dict(phase)) for phase in self.phase)
        options = dict(self.network) | dict(self.objective) | dict(self.tuner)
        return IrsaScenario(name, Network(phases=phases, **options))


@dataclass(frozen=True)
class IrsaScenario:
    name: str
    network: Network
