"""The [modem] table of a network's scenario: what turns its slots into times, for `flash`."""

from typing import Any, Self

from pydantic import model_validator

from modemtune.modems.micromodem import Micromodem
from modemtune.modems.popoto import Popoto
from modemtune.network.plan import STATION, Plan
from modemtune_host.board.scenario_module import DRIVERS
from modemtune_host.names.spelling import unknown
from modemtune_host.scenario.section import Section
from modemtune_host.sim.irsa.network import Network

MOST_SOURCES = 255  # each has an address of one byte, and so has the station
_PUBLISHED_MODES = {"micromodem": Micromodem, "popoto": Popoto}


class ModemSection(Section):
    """But for `driver`, the keys are `Plan`'s arguments. It has the defaults, and checks them."""

    driver: str
    mode: int
    payload_bytes: int
    airtime_ms: int
    farthest_m: int
    nearest_m: int | None = None
    apart_m: int | None = None
    clock_ppm: int | None = None
    jitter_ms: int | None = None
    latency_ms: int | None = None
    seed: int | None = None

    @model_validator(mode="after")
    def _known_driver(self) -> Self:
        if self.driver not in DRIVERS:
            raise unknown("driver", self.driver, DRIVERS)
        return self

    def imposed_on(self, network: Section) -> dict[str, bool]:
        """Return the keys of [network] that follow from the modem, so that simulation agrees."""
        imposed = {"cancellation": self.driver == "cancelling", "distinct_slots": True}
        for key, value in imposed.items():
            if key in network.model_fields_set and getattr(network, key) != value:
                truth = str(value).lower()
                raise ValueError(f"network.{key} is {truth} with a {self.driver} modem: remove it")
        return imposed

    def board_settings(self, network: Network) -> dict[str, Any]:
        """Return the variables that a station's or a source's `modemtune.scenario` gains."""
        if network.sources > MOST_SOURCES:
            raise ValueError(f"network.sources: modems have addresses for {MOST_SOURCES} at most")
        options = network.tuner_options()
        plan = {key: options[key] for key in ("slots", "distributions")}
        plan |= self.model_dump(exclude={"driver"}, exclude_none=True)
        try:
            self._check_packet(Plan(**plan))
        except ValueError as error:
            raise ValueError(f"modem: {error}") from None
        return {"modem": self.driver, "plan": plan}

    def _check_packet(self, plan: Plan) -> None:
        driver = _PUBLISHED_MODES.get(self.driver)  # any other modem lists its own when it starts
        if driver and (misfit := plan.misfit(driver(STATION).modes)):
            raise ValueError(misfit)
