"""The sleeping and the Linux example nodes, unchanged. `hil --modem` runs the other two."""

import select
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, closing, suppress
from functools import partial
from pathlib import Path

from modemtune_host import scenario
from modemtune_host.board.flash import flash
from modemtune_host.modems.boards import WiredBoard, run_together
from modemtune_host.modems.micromodem import EmulatedMicromodem
from modemtune_host.modems.popoto import EmulatedPopotoTcp
from modemtune_host.modems.water import Reception, Water
from modemtune_host.sim.ends.nodes import is_control

EXAMPLES = Path(__file__).parents[1] / "firmware" / "examples"
HOUR_MS, TRAVEL_MS = 3_600_000, 2000


def test_the_sensor_learns_through_deep_sleep_with_one_exchange_a_burst():
    mine = scenario.load_link("micromodem")
    water = Water(lambda frame, to: Reception(frame.mode != 5, 0), lambda frame, to: TRAVEL_MS)
    with ExitStack() as stack:
        sensor, hub = (
            WiredBoard(
                stack,
                EXAMPLES / example / "main.py",
                EmulatedMicromodem(water, {1: 192, 3: 512, 5: 2048}, lambda mode, size: 300 + size),
                partial(flash, schemes=mine.schemes, link=mine.link_settings, role=role),
            )
            for example, role in (("node-sensor", "sender"), ("node-receiver", "receiver"))
        )
        bursts = []
        for _ in range(4):
            run_together(water, [sensor, hub], water.now + 100_000, TRAVEL_MS)
            bursts.append([(frame.source, is_control(frame)) for frame in water.frames])
            water.frames.clear()
            run_together(water, [sensor], water.now + HOUR_MS - 110_000, HOUR_MS)
            hub.power_cut()
    assert bursts[1:] == [[(1, False)] * 3 + [(2, True)]] * 3
    assert hub.printed[-9:] == [f"{size} bytes from 1" for size in (6, 8, 6)] * 3


def test_a_file_crosses_between_two_linux_nodes(tmp_path):
    data = bytes(range(256)) * 3
    (tmp_path / "in").write_bytes(data)
    water = Water(lambda frame, to: Reception(True, 20), lambda frame, to: 20)
    with ExitStack() as stack:
        server = stack.enter_context(closing(socket.create_server(("127.0.0.1", 0))))
        server.settimeout(60)
        command = [sys.executable, EXAMPLES / "node-linux" / "main.py", *server.getsockname()]
        modems, nodes = {}, []
        for arguments in ([2], [1, 2]):
            source = stack.enter_context(open(tmp_path / "in"))
            line = list(map(str, command + arguments))
            nodes.append(subprocess.Popen(line, stdin=source, stdout=subprocess.PIPE))
            stack.enter_context(nodes[-1])
            stack.callback(nodes[-1].kill)
            modem = EmulatedPopotoTcp(water, {0: 255, 1: 255}, lambda mode, size: 20 + size // 9)
            modems[stack.enter_context(server.accept()[0])] = modem
        start = time.monotonic()
        with suppress(ConnectionError):  # the sender may hang up before its modem has finished
            while nodes[1].poll() is None and water.now < 120_000:
                for connection in select.select(modems, [], [], 0.005)[0]:
                    modems[connection].take(water.now, connection.recv(4096))
                water.run_until(int(1000 * (time.monotonic() - start)))
                for connection, modem in modems.items():
                    while modem.spoken:
                        connection.sendall(modem.spoken.pop(0)[1])
        nodes[1].wait(60)
        nodes[0].kill()
        assert (nodes[1].returncode, nodes[0].stdout.read()) == (0, data)
