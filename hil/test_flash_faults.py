"""The ways in which boards on serial ports defeat flashing tools, as far as we can stage them."""

import fcntl
import os
import socket
import subprocess
import sys
import termios
import threading
import time
import tty
from contextlib import contextmanager, suppress
from pathlib import Path
from select import select
from types import SimpleNamespace

import pytest

from hil.flashing import (
    ask,
    before_sending,
    boot_with,
    disk,
    eventually,
    installed_digest,
    use_release,
)
from modemtune.schemes import rate_table
from modemtune_host.board import build, discovery, repl, staging
from modemtune_host.board.flash import flash
from modemtune_host.board.line import Line
from modemtune_host.board.port import open_port
from modemtune_host.board.repl import PortSettings
from modemtune_host.board.transport import Pace
from modemtune_host.board.virtual import VirtualBoard
from modemtune_host.errors import ModemtuneError


@pytest.fixture
def old(board, monkeypatch):
    """The digest of an old release that is on the board; the next flash brings a new one."""
    use_release(monkeypatch, "old")
    digest = flash(board.port).digest
    use_release(monkeypatch, "new")
    return digest


def assert_updates(port, **keywords):
    flashed = flash(port, **keywords)
    assert installed_digest(flashed.port) == flashed.digest == build.digest()
    return flashed


def test_a_board_that_resets_when_its_port_opens(board, old, monkeypatch):
    banner = "import time\nfor i in range(9): print('rst:0x1 (POWERON) >>> '); time.sleep_ms(20)"
    boot_with(board, {"boot.py": banner})
    levels = []

    def resetting(name, baud, dtr, rts):
        levels.append((dtr, rts))
        board.power_cut()
        return open_port(name, baud, dtr, rts)

    monkeypatch.setattr(repl, "open_port", resetting)
    assert_updates(PortSettings(board.port, dtr=False, rts=True))
    assert levels[0] == (False, True)


def test_lowering_both_lines_never_resets_an_esp32(board, monkeypatch):
    states = [termios.TIOCM_DTR | termios.TIOCM_RTS]  # as the system leaves them on opening
    ioctl = fcntl.ioctl

    def with_modem_lines(descriptor, request, *arguments):
        if request not in (termios.TIOCMBIS, termios.TIOCMBIC):
            return ioctl(descriptor, request, *arguments)
        bits = int.from_bytes(arguments[0], sys.byteorder)
        return states.append(
            states[-1] | bits if request == termios.TIOCMBIS else states[-1] & ~bits
        )

    monkeypatch.setattr(fcntl, "ioctl", with_modem_lines)
    open_port(board.port, dtr=False, rts=False).close()
    assert states[-1] == 0
    assert termios.TIOCM_RTS not in states  # RTS alone pulls EN low


def test_a_boot_that_is_deaf_for_six_seconds(board, monkeypatch):
    use_release(monkeypatch, "new")
    board.power_off()
    threading.Timer(6, board.power_on).start()
    assert_updates(board.port)


def test_a_thread_that_prints(board, monkeypatch):
    use_release(monkeypatch, "new")
    log = "def log():\n while True: time.sleep_ms(200); print('depth > 12.5 m')"
    boot_with(board, {"boot.py": f"import _thread, time\n{log}\n_thread.start_new_thread(log, ())"})
    board.use_line(Line(baud=115_200))
    assert_updates(board.port)


@pytest.mark.parametrize(("files", "survives"), [(1, True), (0, False)])
def test_resets_are_outlasted_while_there_is_progress(board, monkeypatch, files, survives):
    """A watchdog bites after so many files."""
    use_release(monkeypatch, "new")
    send, since_reset, said = staging.Package._send, [], []

    def watched(*arguments):
        if len(since_reset) == files:
            since_reset.clear()
            board.power_cut()
        send(*arguments)
        since_reset.append(arguments)

    monkeypatch.setattr(staging.Package, "_send", watched)
    if survives:
        assert_updates(board.port, say=said.append)
        assert len(said) > 5
    else:
        with pytest.raises(ModemtuneError, match=r"reset, 5 times with no progress.*watchdog"):
            flash(board.port)


@pytest.mark.parametrize(("level_needed", "most_failures"), [(0, 0), (3, 10)])
def test_the_pace_recovers_as_far_as_the_line_allows(level_needed, most_failures):
    pace, levels = Pace(), []
    for _ in range(7):
        pace.fail()
    for _ in range(500):
        levels.append(pace.level)
        pace.succeed() if pace.level >= level_needed else pace.fail()
    assert levels[20] == levels[-1] == level_needed
    assert sum(level < level_needed for level in levels) <= most_failures


def test_control_characters_in_a_file_arrive(board, old):
    content = bytes(range(256)) * 9
    with repl.connect(PortSettings(board.port)) as connected:
        files = build.read_tree(build.build(build.Target()) / "modemtune")
        delivery = staging.Delivery("test", files, {"all.bin": content})
        staging.Package(connected, staging.Journal()).replace(delivery, staging.no_progress)
    assert (board.folder / "lib/modemtune/all.bin").read_bytes() == content


@pytest.mark.parametrize(
    ("file", "program"),
    [
        ("main.py", "while True: pass"),
        ("main.py", "import time; time.sleep(1000)"),
        ("main.py", "while True: print('raw REPL? >>> OK')"),
        ("main.py", "import sys\nwhile True: sys.stdin.read(1)"),
        ("main.py", "import time\nfor i in range(3):\n try: time.sleep(1000)\n except: pass"),
        ("main.py", "hoard = None\nwhile True: hoard = hoard, bytes(200)"),
        ("boot.py", "while True: pass"),
    ],
)
def test_a_busy_program_does_not_keep_the_tool_out(board, old, file, program):
    boot_with(board, {file: "open('started', 'w').close()\n" + program})
    assert eventually((board.folder / "started").exists)
    time.sleep(0.1)
    flashed = flash(PortSettings(board.port, wait_s=2))
    boot_with(board, {file: ""})
    assert installed_digest(board.port) == flashed.digest


def test_a_running_agent_does_not_keep_the_tool_out(board):
    flash(board.port)
    main = "from modemtune.agent import Agent\na = Agent(); open('started', 'w').close(); a.run()"
    boot_with(board, {"main.py": main})
    assert eventually((board.folder / "started").exists)
    assert_updates(board.port, source=True)


def test_wait_catches_a_board_that_wakes_later(board, old, tmp_path):
    port = tmp_path / "usb"
    board.power_off()
    wakers = [
        threading.Timer(0.3, port.symlink_to, [board.port]),
        threading.Timer(1, board.power_on),
    ]
    for waker in wakers:
        waker.start()
    assert_updates(PortSettings(str(port), wait_s=30))


def test_a_reset_midway_is_survived_and_nothing_is_sent_twice(board, old, monkeypatch):
    before_sending(monkeypatch, "installed.mpy", board.power_cut)
    said, sent, send = [], [], staging.Package._send
    monkeypatch.setattr(staging.Package, "_send", lambda *it: sent.append(it[1]) or send(*it))
    assert_updates(board.port, say=said.append)
    assert [name for name in sent if sent.count(name) > 1] == ["installed.mpy"] * 2
    assert "reset" in said[0]


def test_a_board_that_comes_back_under_another_name(tmp_path, monkeypatch):
    use_release(monkeypatch, "new")
    with VirtualBoard(tmp_path) as second, VirtualBoard() as stranger:
        first = VirtualBoard(tmp_path).__enter__()
        usb = {"vid": 0x2E8A, "pid": 5, "location": None}
        ours = SimpleNamespace(device=first.port, serial_number="e660", **usb)
        other = SimpleNamespace(device=stranger.port, serial_number="f771", **usb)
        monkeypatch.setattr(discovery, "comports", lambda: [other, ours])

        def replug():
            first.__exit__()
            ours.device = second.port

        before_sending(monkeypatch, "both.mpy", replug)
        assert assert_updates(first.port).port == second.port
        assert not list(stranger.folder.iterdir())


def test_a_board_that_dies_midway_keeps_its_firmware(board, old, monkeypatch):
    before_sending(monkeypatch, "both.mpy", board.power_off)
    with pytest.raises(ModemtuneError, match="no answer"):
        flash(PortSettings(board.port, wait_s=2))
    board.power_on()
    assert installed_digest(board.port) == old
    assert_updates(board.port)


@pytest.mark.parametrize(
    ("mpy", "target"),
    [(0x0306, "bytecode"), (0x3306, "bytecode"), (0x0B07, "source with viper kernels")],
    ids=["no emitter", "rv64imc", "a later format"],
)
def test_the_build_follows_what_the_board_reports(board, old, monkeypatch, mpy, target):
    of_board = build.Target.of_board
    monkeypatch.setattr(build.Target, "of_board", lambda _, viper: of_board(mpy, viper))
    assert assert_updates(board.port).target == target


def test_a_build_that_the_board_rejects_is_never_switched_to(board, old, monkeypatch):
    monkeypatch.setattr(build.Target, "of_board", lambda *_: build.Target("xtensawin"))
    with pytest.raises(ModemtuneError, match=r"incompatible \.mpy arch.*--source"):
        flash(board.port)
    assert installed_digest(board.port) == old
    assert os.listdir(board.folder / "lib") == ["modemtune"]


@pytest.mark.parametrize(
    "line", [Line(receive_buffer=64), Line(fault_rate=0.00003, seed=1)], ids=["overrun", "noise"]
)
def test_a_poor_line_only_slows_flashing(board, old, line):
    board.use_line(line)
    flashed = flash(board.port)
    board.use_line(Line())
    assert installed_digest(board.port) == flashed.digest


def test_a_table_too_large_for_the_heap_is_never_switched_to():
    with VirtualBoard(heapsize="96K") as board:
        flash(board.port, rate_table([1, 2]))
        with pytest.raises(ModemtuneError, match=r"scenario does not import .*MemoryError"):
            flash(board.port, rate_table(range(1, 4097)))
        assert ask(board.port, "len(schemes)", "from modemtune.scenario import schemes") == 2


def test_storage_that_corrupts_a_file_is_noticed(board, old, monkeypatch):
    staged = board.folder / "lib/modemtune_new/both.mpy"
    before_sending(monkeypatch, "installed.mpy", lambda: staged.write_bytes(b"rot"))
    with pytest.raises(ModemtuneError, match=r"both\.mpy reads back wrong"):
        flash(board.port)
    assert installed_digest(board.port) == old


FILL = """
with open("log", "wb") as log:
    while os.statvfs("/")[4] > 4:
        log.write(bytes(512)); log.flush()
"""


@pytest.mark.parametrize("file_system", ["VfsLfs2", "VfsFat"])
@pytest.mark.parametrize("foreseen", [True, False])
def test_a_full_file_system_keeps_the_old_firmware(board, monkeypatch, file_system, foreseen):
    boot_with(board, {"boot.py": disk(file_system, blocks=128)})
    use_release(monkeypatch, "old")
    old = flash(board.port).digest
    ask(board.port, "0", FILL)
    use_release(monkeypatch, "new")
    if not foreseen:
        monkeypatch.setattr(staging.Package, "fits", lambda *_: True)
    message = r"has room for \d+ KB, and .* needs \d+ KB: delete" if foreseen else "is full"
    with pytest.raises(ModemtuneError, match=message):
        flash(board.port, name="long" * 3000, options={})
    assert installed_digest(board.port) == old
    assert ask(board.port, "os.listdir('lib')") == ["modemtune"]
    ask(board.port, "os.remove('log')")
    assert_updates(board.port)


def test_a_pyserial_url(board, old):
    def bridge(server):
        with server.accept()[0] as client, open_port(board.port) as serial:
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            while True:
                if client not in select([client, serial], [], [])[0]:
                    client.sendall(serial.read(serial.in_waiting))
                elif not serial.write(client.recv(4096)):
                    return

    with socket.create_server(("127.0.0.1", 0)) as server:
        thread = threading.Thread(target=bridge, args=[server], daemon=True)
        thread.start()
        flashed = flash(f"socket://127.0.0.1:{server.getsockname()[1]}")
        thread.join()
    assert installed_digest(board.port) == flashed.digest


@contextmanager
def device(chatter=b""):
    """A port with no MicroPython behind it."""
    ours, theirs = os.openpty()
    tty.setraw(theirs)
    os.set_blocking(ours, False)
    done = threading.Event()

    def talk():
        while not done.wait(0.01):
            with suppress(BlockingIOError):
                os.write(ours, chatter)

    thread = threading.Thread(target=talk)
    thread.start()
    try:
        yield os.ttyname(theirs)
    finally:
        done.set()
        thread.join()
        os.close(ours)
        os.close(theirs)


def refusal(*arguments):
    command = [Path(sys.executable).with_name("modemtune"), "flash", "--wait", "0.5", *arguments]
    started = time.monotonic()
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert time.monotonic() - started < 60  # no hang, even on a loaded machine
    assert done.returncode in (1, 2)
    assert done.stdout == ""
    (line,) = done.stderr.splitlines()
    return line


@pytest.mark.parametrize(
    ("chatter", "cause"),
    [
        (b"", "no answer from /dev/pts/"),
        (b"$GPGGA,123519,4807.038,N\r\n", "is not MicroPython"),
        (b"boot:0x3 (DOWNLOAD_BOOT)\r\nwaiting for download\r\n", "bootloader: try --dtr"),
    ],
)
def test_a_device_that_is_no_board_gets_one_line(chatter, cause):
    with device(chatter) as port:
        assert cause in refusal("--port", port)


def test_a_busy_port_gets_one_line():
    with device() as port, open_port(port):
        assert "is busy" in refusal("--port", port)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--port", "/dev/ttyNone"], "there is no port /dev/ttyNone"),
        (["--port", "loop://"], "is not MicroPython"),
        (["--port", "pigeon://1"], "pigeon"),
        (["--port", "hwgrep://("], "cannot open"),
        (["--port", "loop://", "--baud", "fast"], "--baud"),
        (["--port", "loop://", "absent.toml"], "absent.toml"),
        ([], "--port"),
    ],
)
def test_a_bad_argument_gets_one_line(arguments, cause):
    assert cause in refusal(*arguments)
