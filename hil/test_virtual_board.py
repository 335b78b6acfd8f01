"""The virtual board behaves as a microcontroller does, and never outlives its owner."""

import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest

from modemtune_host.board import repl
from modemtune_host.board.line import Line, Wire
from modemtune_host.board.port import open_port
from modemtune_host.board.virtual import VirtualBoard

BUSY_MAIN = "print('main')\nwhile True: pass"


def talk(serial, data, until):
    serial.timeout = 20
    serial.write(data)
    heard = serial.read_until(until)
    assert heard.endswith(until)
    return heard


def processes_in(folder):
    """Return the processes whose working directory is `folder`."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):  # it has ended, or is another user's
            if (process / "cwd").readlink() == folder:
                found.append(int(process.name))
    return found


@pytest.fixture
def serial(board):
    with open_port(board.port) as serial:
        talk(serial, b"1+1\r", b"2\r\n>>> ")
        (board.folder / "boot.py").write_text("print('boot')")
        (board.folder / "main.py").write_text(BUSY_MAIN)
        yield serial


def test_mpremote_finds_real_micropython_with_its_own_root(board):
    code = "import sys; open('/made', 'w').close(); print(sys.implementation.name, sys.path)"
    command = [sys.executable, "-m", "mpremote", "connect", board.port, "exec", code]
    printed = subprocess.run(command, capture_output=True, text=True, timeout=60).stdout
    assert printed.strip() == "micropython ['', '.frozen', '/lib']"
    assert (board.folder / "made").exists()


def test_power_on_runs_boot_and_main_and_ctrl_c_reaches_the_prompt(board, serial):
    board.power_cut()
    assert talk(serial, b"", b"main\r\n") == b"boot\r\nmain\r\n"
    assert b"KeyboardInterrupt" in talk(serial, b"\x03", b">>> ")


def test_only_a_soft_reset_from_the_friendly_repl_runs_main(serial):
    talk(serial, b"\x01", b"exit\r\n>")
    heard = talk(serial, b"\x04", b"exit\r\n>")
    assert heard == b"OK\r\nMPY: soft reboot\r\nboot\r\nraw REPL; CTRL-B to exit\r\n>"
    talk(serial, b"\x02", b">>> ")
    assert b"soft reboot\r\nboot\r\n" in talk(serial, b"\x04", b"main\r\n")


def test_ctrl_c_at_any_moment_loses_no_state(serial):
    talk(serial, b"kept = 41\r", b">>> ")
    for _ in range(100):
        serial.write(b"sum(range(999))\r")
        time.sleep(0.0005)
        serial.write(b"\x03")
    time.sleep(0.1)
    assert b"reboot" not in talk(serial, b"\rprint('is', kept + 1)\r", b"is 42")


def test_ctrl_c_during_boot_never_exposes_the_hosts_files(board):
    (board.folder / "mine").touch()
    with open_port(board.port) as serial:
        for delay_us in range(0, 3000, 100):
            board.power_cut()
            time.sleep(delay_us / 1e6)
            console = repl.Repl(serial, repl.PortSettings(board.port, wait_s=20))
            assert console._knock() is not None  # and no soft reset, which would mount afresh
            assert console.evaluate("__import__('os').listdir('/')") == ["mine"]


def test_a_busy_board_loses_what_overruns_its_receive_buffer(board, serial):
    talk(serial, b"import os, sys, select\r", b">>> ")
    talk(serial, b"exec(\"print('bu' + 'sy')\\nwhile 'go' not in os.listdir(): pass\")\r", b"busy")
    board.use_line(Line(receive_buffer=64))
    serial.write(b"#" * 200)
    time.sleep(0.5)
    (board.folder / "go").touch()
    echoed = talk(serial, b"", b"#" * 64) + talk(serial, b"\r", b">>> ")
    assert echoed.count(b"#") == 64


def test_the_heap_size_is_enforced():
    with (
        VirtualBoard(heapsize="64K") as board,
        repl.connect(repl.PortSettings(board.port, wait_s=20)) as console,
        pytest.raises(repl.BoardError, match="MemoryError"),
    ):
        console.run("bytearray(70_000)")


def test_a_wire_keeps_its_speed_and_its_fault_rate():
    wire = Wire(Line(baud=9600), "down")
    wire.put(bytes(2000), now=0)
    assert sum(len(wire.take(ms / 1000)) for ms in range(1001)) == pytest.approx(960, abs=1)
    wire = Wire(Line(fault_rate=0.01), "down")
    fates = []
    for _ in range(30_000):
        wire.put(b"a", now=0)
        fates.append(wire.take(now=0))
    dropped, repeated, intact = map(fates.count, (b"", b"aa", b"a"))
    corrupted = len(fates) - dropped - repeated - intact
    assert [dropped, corrupted, repeated] == pytest.approx([300] * 3, rel=0.2)


def test_leaving_ends_a_busy_interpreter(tmp_path):
    (tmp_path / "main.py").write_text(BUSY_MAIN)
    with VirtualBoard(tmp_path):
        assert len(processes_in(tmp_path)) == 1
    assert processes_in(tmp_path) == []


def test_a_busy_interpreter_dies_with_an_owner_that_is_killed(tmp_path):
    (tmp_path / "main.py").write_text(BUSY_MAIN)
    code = (
        "import sys\nfrom modemtune_host.board.virtual import VirtualBoard\n"
        "with VirtualBoard(sys.argv[1]): input('up\\n')"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code, tmp_path], **pipes) as owner:
        assert owner.stdout.readline() == b"up\n"
        assert len(processes_in(tmp_path)) == 1
        owner.send_signal(signal.SIGKILL)
    deadline = time.monotonic() + 20
    while processes_in(tmp_path) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert processes_in(tmp_path) == []
