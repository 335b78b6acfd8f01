"""The agent on MicroPython: hard lines, bad input, resets, and life beside an application."""

import random
import subprocess
import sys
import time

import pytest

from modemtune import protocol
from modemtune.irsa import IrsaTuner
from modemtune.link import LinkTuner
from modemtune.schemes import rate_table
from modemtune_host.board import build, repl
from modemtune_host.board.client import Client
from modemtune_host.board.exchange import BoardReset
from modemtune_host.board.flash import flash
from modemtune_host.board.line import Line
from modemtune_host.board.port import open_port
from modemtune_host.board.virtual import VirtualBoard
from modemtune_host.errors import ModemtuneError
from modemtune_host.hil import rig
from modemtune_host.hil.checking import Checked
from modemtune_host.hil.link import LinkJob
from modemtune_host.sim import loop
from modemtune_host.sim.irsa.network import PAPER_FIG3
from modemtune_host.sim.link import channels

TABLE = rate_table([80, 5120, 2560, 1280, 640, 10240])
AGENT_MAIN = "from modemtune.agent import Agent\nAgent().run()"
# The unix port has no machine.UART, so this one has its methods and takes over the console.
APPLICATION_MAIN = """
import io, micropython, select, sys, time
from modemtune.agent import Agent
from modemtune.link import LinkTuner
from modemtune.schemes import rate_table

class UART(io.IOBase):
    def any(self):
        return len(poller.poll(0))
    def ioctl(self, request, flags):
        return flags * self.any() if request == 3 else -1
    readinto = sys.stdin.buffer.readinto
    write = sys.stdout.buffer.write

micropython.kbd_intr(-1)
poller = select.poll()
poller.register(sys.stdin, select.POLLIN)
tuner = LinkTuner(rate_table([80, 640, 5120]))
agent = Agent(UART(), [tuner])
"""
POLLING = """
while True:
    agent.poll()
    print("fed the watchdog, and sent with scheme", tuner.choose())
    time.sleep_ms(2)
"""


def settings(port):
    return repl.PortSettings(port, wait_s=20)


def boot_into(board, main):
    flash(settings(board.port))
    (board.folder / "main.py").write_text(main)
    board.power_cut()


def hear(serial, ending):
    serial.timeout = 20
    return serial.read_until(ending).endswith(ending)


@pytest.fixture
def client(port):
    with rig.flashed(settings(port)) as (_, client):
        yield client


@pytest.fixture
def small_board():
    with VirtualBoard(heapsize="192K") as board, rig.flashed(settings(board.port)) as (_, client):
        yield board, client


def test_identify_gives_the_protocol_and_the_firmware(client):
    assert (client.identity.protocol, client.identity.digest) == (1, build.digest())


def test_state_moves_between_the_board_and_cpython(client):
    link = channels.paper()
    twin, remote = LinkTuner(link.schemes, seed=5), client.link_tuner(link.schemes, seed=5)
    world = link.world(5)
    loop.run(twin, world, 60)
    remote.restore(twin.save())
    loop.run(Checked(remote, twin, "link tuner"), world, 60)
    assert remote.save() == twin.save()


def test_both_tuners_run_together_in_192_kb_and_the_heap_does_not_grow(small_board):
    _, client = small_board
    link, options = channels.paper(), PAPER_FIG3.tuner_options()
    link_tuner = Checked(client.link_tuner(link.schemes), LinkTuner(link.schemes), "link")
    irsa_tuner = Checked(client.irsa_tuner(**options), IrsaTuner(**options), "IRSA")
    used = []
    for _ in range(2):
        loop.run(link_tuner, link.world(1), 200)
        for _ in range(200):
            arm = irsa_tuner.choose()
            irsa_tuner.observe(arm, [irsa_tuner.twin.packets(arm) % 12] * 20)
        used.append(client.heap()[0])
    assert used[1] - used[0] < 1024


def test_decisions_are_the_same_through_a_slow_noisy_line(small_board):
    board, client = small_board
    board.use_line(Line(baud=9600, receive_buffer=64, fault_rate=0.01))
    job = LinkJob("table", channels.Link(TABLE, [[1, 0.5, 0.7, 0.9, 0.9, 0.1]]), 15)
    local = loop.run(LinkTuner(TABLE, seed=job.seed), job.link.world(job.seed), job.steps)
    written, write = bytearray(), client.exchange.port.write
    client.exchange.port.write = lambda data: written.extend(data) or write(data)
    assert job.run(client).trace.choices.tolist() == local.choices.tolist()
    assert client.exchange.repeats > 10
    assert written.count(b"\x03") < 5  # noise could make a real Ctrl-C of any probe
    board.use_line(Line())


def test_a_byte_that_noise_turns_into_ctrl_c_does_not_stop_the_agent(client):
    remote, serial = client.link_tuner(TABLE), client.exchange.port
    stale = protocol.encode(protocol.REQUEST, 77, False, b"C,0")
    for line in stale, stale.replace(b"\n", b"\r\n"):
        for at in range(len(line)):
            for noise in b"\x03", b"\x03\x03":
                serial.write(line[:at] + noise + line[at + 1 :])
                client.heap()
    serial.write(stale[:-1] + b"\x03")
    time.sleep(0.8)
    assert remote.choose() == LinkTuner(TABLE).choose()


def test_one_ctrl_c_from_a_terminal_stops_the_agent(board):
    boot_into(board, AGENT_MAIN)
    with open_port(board.port) as serial:
        Client(serial, hello_s=20)
        serial.write(b"\x03")
        assert hear(serial, b"KeyboardInterrupt")
        assert hear(serial, b">>> ")


def test_mpremote_gets_past_a_running_agent(board):
    boot_into(board, AGENT_MAIN)
    with open_port(board.port) as serial:
        Client(serial, hello_s=20)
    command = [sys.executable, "-m", "mpremote", "connect", board.port, "eval", "6 * 7"]
    assert subprocess.run(command, capture_output=True, timeout=60).stdout.strip() == b"42"


def test_noise_and_endless_lines_cost_no_memory(small_board):
    _, client = small_board
    remote, serial = client.link_tuner(TABLE), client.exchange.port
    before = client.heap()[0]
    noise = random.Random(1).randbytes(100_000).replace(b"\r\x03", b"")  # the owner's way in
    junk = noise + b"$1," + b"9" * 200_000 + b"\n$\n$1*\n"
    for start in range(0, len(junk), 1000):
        serial.write(junk[start : start + 1000])
    assert client.heap()[0] - before < 1024
    assert remote.choose() == LinkTuner(TABLE).choose()


def test_malformed_messages_are_refused_and_never_evaluated(small_board):
    board, client = small_board
    remote = client.link_tuner(TABLE)
    code = b"open('/evaluated','w')"
    longest = client.identity.longest_message
    for message in (
        code,
        b"C," + code,
        b"__init__,0",
        b"C,-1",
        b"C,0.0",
        b"O,0,[],{},null",
        b"O,0,1e999,1",
        b"PIN",
        b'RESTORE,0,"@"',
        b'LINK,[0,0,0,1,0,0,0,0,5,1000,1000],{"policy":"%s"}' % code,
        b'IRSA,[[[2,1]]],{"slots":32767,"sources":0}',
        b"MASK,0," + b"[" * 3000 + b"]" * 3000,
        b"MASK,0,[" + b"[]," * (longest // 3 - 9) + b"0]",
        b"C," + b"0" * (2 * longest),
        b"C,\xff\xfe",
    ):
        assert client.exchange.ask(message, 20).startswith(b"ERR,"), message[:40]
    assert remote.choose() == LinkTuner(TABLE).choose()
    assert not (board.folder / "evaluated").exists()


def test_strange_option_names_leave_nothing_behind(small_board):
    _, client = small_board
    client.link_tuner(TABLE)
    before = client.heap()[0]
    for i in range(300):
        with pytest.raises(ValueError, match="unknown option"):
            client.link_tuner(TABLE, **{f"a_name_never_seen_before_{i}": 1})
    assert client.heap()[0] - before < 2048


def test_a_board_that_runs_out_of_memory_says_so_and_carries_on(small_board):
    _, client = small_board
    with pytest.raises(ValueError, match="has room for a message of"):
        client.link_tuner(rate_table(range(10_000, 14_096)))
    with pytest.raises(ModemtuneError, match="ran out of memory"):  # noqa: PT012
        for _ in range(8):
            client.frames([{2: 1}], slots=32_767)
    fresh = Client(client.exchange.port)
    assert fresh.link_tuner(TABLE).choose() == LinkTuner(TABLE).choose()


@pytest.mark.parametrize("main", ["", AGENT_MAIN], ids=["to the REPL", "to the agent"])
def test_a_reset_in_mid_run_is_reported_with_its_step(board, main):
    (board.folder / "main.py").write_text(main)
    with rig.flashed(settings(board.port)) as (_, client):
        link = channels.paper()
        tuner = Checked(client.link_tuner(link.schemes), LinkTuner(link.schemes), "link tuner")
        loop.run(tuner, link.world(1), 30)
        board.power_cut()
        with pytest.raises(BoardReset, match=r"link tuner, step 31: the board on \S+ reset"):
            tuner.run(link.world(1), 30, rig.no_progress)


def test_an_agent_that_cannot_start_is_reported_with_the_cause(board):
    with repl.connect(settings(board.port)) as console:
        console.start(AGENT_MAIN)
        with pytest.raises(ModemtuneError, match=r"stopped with ImportError: .*modemtune"):
            Client(console.serial, hello_s=20)


def test_on_a_uart_it_is_polled_from_the_applications_loop(board):
    boot_into(board, APPLICATION_MAIN + POLLING)
    with rig.running(settings(board.port)) as (_, client):
        serial = client.exchange.port
        client.tuner(0).pin(1)
        assert "pinned by the operator" in client.tuner(0).explain()
        serial.write(b"\r\x03$1,half a line")  # neither stops the loop nor makes it wait
        serial.reset_input_buffer()
        assert all(hear(serial, b"sent with scheme 1") for _ in range(20))


def test_on_a_uart_it_can_run_by_itself(board):
    boot_into(board, APPLICATION_MAIN + "agent.run()")
    with rig.running(settings(board.port)) as (_, client):
        assert len(LinkJob("paper", channels.paper(), 20).run(client).trace.choices) == 20
