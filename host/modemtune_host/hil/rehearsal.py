"""The example nodes on two virtual boards, through emulated modems, a fade and power cuts."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from importlib.resources import files
from pathlib import Path

import numpy as np

from modemtune_host.board.flash import flash
from modemtune_host.errors import ModemtuneError
from modemtune_host.modems import codec2, echoes, waveforms
from modemtune_host.modems.boards import WiredBoard, run_together
from modemtune_host.modems.emulator import Emulator
from modemtune_host.modems.micromodem import EmulatedMicromodem
from modemtune_host.modems.plain import EmulatedPlainModem
from modemtune_host.modems.popoto import EmulatedPopoto
from modemtune_host.modems.water import Frame, Reception, Water
from modemtune_host.scenario import LinkScenario, load_link
from modemtune_host.sim.ends.nodes import is_control, travel_ms
from modemtune_host.sim.ends.passage import airtime_ms
from modemtune_host.sim.link.physics import DETECTED_DB, logistic
from modemtune_host.sim.rivals import data_sheet

MINUTE_MS = 60_000
_CALM_DB = 4  # above what the fastest mode needs
_FADED = 0.55  # of the way from the least need to the greatest
_LEAST_TRAVEL_MS = 200
_ARRIVAL = re.compile(r"(\d+) bytes from 1")


@dataclass(frozen=True)
class Stage:
    name: str
    minutes: int
    is_faded: bool = False
    cut: str = ""  # the end whose board and modem lose power as it begins


# The sender first saves after 15 minutes, so its power is cut later than that.
STAGES = (
    Stage("Calm, from a cold start", 8),
    Stage("Fade", 8, is_faded=True),
    Stage("Calm again", 6),
    Stage("Power cut at the sender", 4, cut="sender"),
    Stage("Power cut at the receiver", 4, cut="receiver"),
)


@dataclass(frozen=True)
class Played:
    stage: str
    minutes: int
    snr_db: float
    sent: int
    delivered: int  # as the receiving program printed them
    goodput_bps: float
    most_used: str
    timed_modes: int  # packets that the sender spent on timing its modem


class Rehearsal:
    """`modem` is "micromodem", "popoto" or "codec2". The scenario is by default its example."""

    def __init__(
        self, modem: str, source: str | None = None, recording: Path | None = None, seed: int = 1
    ) -> None:
        self.scenario = scenario = load_link(modem if source is None else source)
        self._rng, self._needs = np.random.default_rng(seed), data_sheet(scenario.schemes)
        self._emulator, self._sizes, driver = _equipment(modem, scenario)
        self._link = {**scenario.link_settings, "modem": driver}
        self._scheme_of = {mode: scheme for scheme, mode in enumerate(self._sizes)}
        self._echoes = None
        if modem == "codec2":
            self._echoes = echoes.recorded(recording) if recording else echoes.shallow_water()
        self._delay_ms = max(_LEAST_TRAVEL_MS, travel_ms(scenario.schemes, scenario.deployment))
        self._water = Water(self._receive, lambda frame, to: self._delay_ms)
        self._snr_db = 0.0
        self.choices: list[int] = []  # each data packet's scheme

    def play(self, advance: Callable[[], object]) -> Iterator[Played]:
        """Yield each stage's result, and call `advance` after each minute."""
        with ExitStack() as stack:
            boards = {role: self._wire(stack, role) for role in ("sender", "receiver")}
            for stage in STAGES:
                yield self._play(stage, boards, advance)

    def _wire(self, stack: ExitStack, role: str) -> WiredBoard:
        scenario = self.scenario
        install = partial(
            flash,
            schemes=scenario.schemes,
            name=scenario.name,
            options=scenario.tuner_options,
            link=self._link,
            role=role,
        )
        program = Path(str(files("modemtune_examples") / f"node-{role}" / "main.py"))
        modem = self._emulator(self._water, self._sizes, self._airtime)
        return WiredBoard(stack, program, modem, install)

    def _airtime(self, mode: int, size: int) -> int:
        if self._echoes:
            return codec2.airtime_ms(mode)
        return airtime_ms(self.scenario.schemes, self._scheme_of[mode], size)

    def _receive(self, frame: Frame, listener: int) -> Reception | None:
        rng, snr_db = self._rng, self._snr_db
        if self._echoes:
            start_s = frame.start_ms / 1000
            return waveforms.receive(frame.mode, frame.data, start_s, snr_db, self._echoes, rng)
        snr_db += rng.normal()
        if snr_db < self._needs.min() + DETECTED_DB:
            return None
        margin_db = snr_db - self._needs[self._scheme_of[frame.mode]]
        return Reception(bool(rng.random() < logistic(np.array(margin_db))), snr_db)

    def _play(
        self, stage: Stage, boards: dict[str, WiredBoard], advance: Callable[[], object]
    ) -> Played:
        water, printed = self._water, boards["receiver"].printed
        least, most = self._needs.min(), self._needs.max()
        self._snr_db = float(least + _FADED * (most - least) if stage.is_faded else most + _CALM_DB)
        if stage.cut:
            boards[stage.cut].power_cut()
            boards[stage.cut].modem.reboot()
        water.frames.clear()
        for board in boards.values():
            board.printed.clear()
        for _ in range(stage.minutes):
            run_together(water, list(boards.values()), water.now + MINUTE_MS, self._delay_ms)
            advance()
        timed = [frame for frame in water.frames if frame.source == frame.destination]
        data = [frame for frame in water.frames if not (frame in timed or is_control(frame))]
        schemes = [self._scheme_of[frame.mode] for frame in data]
        sizes = [int(found[1]) for line in printed if (found := _ARRIVAL.fullmatch(line))]
        if not sizes:
            problems = dict.fromkeys(line for board in boards.values() for line in board.printed)
            said = "; ".join(problems) or "neither end gives a cause"
            raise ModemtuneError(f"nothing was delivered in the stage {stage.name!r}: {said}")
        self.choices += schemes
        goodput = 8 * sum(sizes) / (60 * stage.minutes)
        favourite = self.scenario.names[Counter(schemes).most_common(1)[0][0]] if schemes else ""
        counts = len(schemes), len(sizes)
        return Played(
            stage.name, stage.minutes, self._snr_db, *counts, goodput, favourite, len(timed)
        )


def _equipment(modem: str, scenario: LinkScenario) -> tuple[type[Emulator], dict[int, int], str]:
    """Return the emulator, the most bytes of each of its modes, and the driver's name."""
    count = len(scenario.schemes)
    equipment: tuple[type[Emulator], dict[int, int], str]
    if modem == "micromodem":
        equipment = EmulatedMicromodem, {1: 192, 3: 512, 5: 2048}, modem
    elif modem == "popoto":
        equipment = EmulatedPopoto, dict.fromkeys(range(min(count, 10)), 255), modem
    else:
        sizes = {mode: codec2.most_bytes(mode) for mode in range(len(codec2.MODES))}
        equipment = EmulatedPlainModem, sizes, "plain"
    if scenario.schemes.bandwidth_hz or count != len(equipment[1]):
        raise ValueError(
            f"{modem} has a table of {len(equipment[1])} modes, and {scenario.name} has {count}"
            f" schemes: start from `modemtune simulate example {modem}`"
        )
    return equipment
