"""The flash and heap that each role takes as Arm machine code."""

from dataclasses import dataclass, replace
from typing import Any

from modemtune.schemes import Schemes, ofdm_grid, rate_table
from modemtune_host.bench import footprint
from modemtune_host.board import build, roles
from modemtune_host.board.flash import deliver
from modemtune_host.board.scenario_module import scenario_module
from modemtune_host.hil.rig import agent_for
from modemtune_host.sim.irsa.network import PAPER_FIG2

ARM = build.Target("armv7emsp")
_TABLE = rate_table([80, 640, 1280, 2560, 5120, 10240])
_GRID = ofdm_grid(range(64, 2048 + 1, 64), range(32, 480 + 1, 32), 25_000)  # 480 schemes
_LINK = "from modemtune.link import LinkTuner\nmade = LinkTuner(schemes)"
_NODE = "from modemtune.node import Node\nmade = Node(Modem(1), schemes)"
_STATION = "from modemtune.irsa import IrsaTuner\nmade = IrsaTuner(**options)"
_SOURCE = """from modemtune.irsa.source import Frames
made = Frames(slots=options["slots"], distributions=options["distributions"])"""


@dataclass(frozen=True)
class Case:
    role: str | None  # None for the agent that `hil` installs
    schemes: Schemes | None
    program: str  # leaves what it made in `made`, given the scenario module's variables
    modem: str | None = None


CASES = {
    "Sender, 6 modes, Popoto's driver": Case("sender", _TABLE, _NODE + "; made.room(2)", "popoto"),
    "Sender, 6 modes, no driver": Case("sender", _TABLE, _LINK),
    "Sender, 480 OFDM schemes, no driver": Case("sender", _GRID, _LINK),
    "Receiver, Popoto's driver": Case("receiver", _TABLE, _NODE, "popoto"),
    "Receiver, no driver": Case("receiver", _TABLE, "made = schemes"),
    "Station": Case("station", None, _STATION),
    "Source": Case("source", None, _SOURCE),
    "hil, 480 OFDM schemes": Case(None, _GRID, _LINK),
    "hil, IRSA": Case(None, None, _STATION),
}


def measure(case: Case) -> dict[str, Any]:
    """Return bytes. No 32-bit build here runs machine code, so its heap is a sum: what the
    bytecode and data take, and the bytes by which the machine code's files are longer.
    """
    options = {} if case.schemes else PAPER_FIG2.tuner_options()
    scenario = scenario_module("", options, case.schemes, {"modem": case.modem})
    needs = roles.needs_of(case.schemes, options, driver=bool(case.modem))
    imported = roles.imported_by(scenario.encode()) & roles.modules()
    selection = roles.select(case.role, needs, imported) if case.role else agent_for(needs)
    plain, packed, bytecode = (
        deliver(selection, target, {})
        for target in (ARM, replace(ARM, packed=True), build.Target())
    )
    sizes = [sum(map(len, it.firmware.values())) for it in (plain, packed, bytecode)]
    script = "".join(f"import modemtune.{module}\n" for module in bytecode.entry_points)
    script += f"{scenario}\n{case.program}\ndef new_tuner(): pass"
    heap = sum(footprint.heap(script).values()) + sizes[0] - sizes[2]
    return {"files": len(plain.firmware), "flash": sizes[0], "packed": sizes[1], "heap": heap}
