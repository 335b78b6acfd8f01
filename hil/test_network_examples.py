"""The station's and the source's example programs, unchanged, on five virtual boards."""

from collections import Counter
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from click.testing import CliRunner

from hil.flashing import ask
from modemtune.irsa import IrsaTuner
from modemtune.network.plan import Plan
from modemtune.store import Store
from modemtune_host.cli import modemtune
from modemtune_host.modems.boards import WiredBoard, run_together
from modemtune_host.modems.cancelling import EmulatedCancellingModem
from modemtune_host.modems.plain import EmulatedPlainModem
from modemtune_host.scenario import load_irsa
from tests.host.network_support import Sea, best_utility

EXAMPLES = Path(__file__).parents[1] / "firmware" / "examples"
PLACES = [(150, 0), (0, 170), (-200, 0), (0, -230)]
LEAST_TRAVEL_MS = 100
AIRTIME_MS = 450
SCENARIO = f"""
[network]
slots = 20
sources = {len(PLACES)}
distributions = [{{ 1 = 1 }}, {{ 2 = 3, 3 = 1 }}, {{ 3 = 1 }}]

[modem]
driver = "cancelling"
mode = 0
payload_bytes = 4
airtime_ms = {AIRTIME_MS}
nearest_m = 150
farthest_m = 230
jitter_ms = 40
"""
OPEN_ADDRESS = "file = open('address.txt', 'w')"


class Boards:
    def __init__(self, stack, scenario):
        self.scenario, loaded = scenario, load_irsa(scenario)
        self.sea, self.plan = Sea(PLACES), Plan(**loaded.board_settings["plan"])
        self.options = loaded.network.tuner_options()
        self.station = self._board(stack, "station", EmulatedCancellingModem, 0)
        self.sources = [
            self._board(stack, "source", EmulatedPlainModem, address)
            for address in range(1, len(PLACES) + 1)
        ]
        self.powered = [self.station, *self.sources]
        self.counted = []  # by the station, for each frame and source

    def _board(self, stack, role, emulator, address):
        def install(port):
            arguments = ["flash", "--port", port, "--role", role, str(self.scenario)]
            assert CliRunner().invoke(modemtune, arguments, catch_exceptions=False).exit_code == 0
            ask(port, f"(file.write('{address}\\r\\n'), file.close())", OPEN_ADDRESS)

        modem = emulator(self.sea, {0: 8}, lambda mode, size: AIRTIME_MS)
        return WiredBoard(stack, EXAMPLES / role / "main.py", modem, install)

    def run(self, frames):
        """Stop while the next beacon is on its way, before any source has heard it."""
        for _ in range(frames):
            ms = self.plan.frame_ms
            while self.station.ask("station.frame") == len(self.counted):
                run_together(self.sea, self.powered, self.sea.now + ms, LEAST_TRAVEL_MS)
                ms = LEAST_TRAVEL_MS
            self.counted.append(self.station.ask("station.decoded"))


def test_a_network_tunes_itself_through_a_lost_beacon_and_a_power_cut(tmp_path):
    scenario = tmp_path / "network.toml"
    scenario.write_text(SCENARIO)
    with ExitStack() as stack:
        boards = Boards(stack, scenario)
        sea, station, victim = boards.sea, boards.station, boards.sources[2]
        boards.run(10)

        sea.deaf = {2}
        boards.run(1)
        sea.deaf = set()
        boards.run(4)

        boards.powered.remove(victim)
        boards.run(3)
        victim.modem.reboot()
        victim.power_cut()
        boards.powered.append(victim)
        boards.run(18)
        run_together(sea, boards.powered, sea.now + 1000, LEAST_TRAVEL_MS)

        judged = sea.judged(boards.plan, cancellation=True)
        assert boards.counted == judged.tolist()
        assert judged.sum() > 1.5 * sea.judged(boards.plan, cancellation=False).sum()
        assert np.log1p(judged).mean() >= 0.9 * best_utility(**boards.options, cancellation=True)

        # Only those that could not hear a beacon were silent. The modem takes a frame to boot.
        silent = [
            (frame, address)
            for frame, (_, sent) in enumerate(sea.rounds())
            for address in sorted({1, 2, 3, 4} - {packet.source for packet in sent})
        ]
        assert silent == [(10, 2), (15, 3), (16, 3), (17, 3), (18, 3)]
        said = {line for source in boards.sources for line in source.printed}
        assert said == {"the modem does not answer as address 3"}

        # The application got each packet once, and what the tuner learned is on the disk.
        delivered = Counter(line.split()[1] for line in station.printed if line.startswith("From"))
        assert [delivered[str(address)] for address in (1, 2, 3, 4)] == judged.sum(axis=0).tolist()
        run_together(sea, [station], Store("").interval_ms + 1000, boards.plan.frame_ms)
        assert Store(str(station.board.folder / "network.state")).restore(
            IrsaTuner(**boards.options)
        )
