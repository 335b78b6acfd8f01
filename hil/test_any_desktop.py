"""The commands for links need neither the C decoder nor a module that Windows lacks."""

import subprocess
import sys

import pytest

# pyserial has a back end for each system, and loads this one's before the rest is taken away.
WITHOUT = """
import sys, serial, serial.tools.list_ports
for name in "pty", "tty", "termios", "fcntl", "modemtune_host.irsa._native":
    sys.modules[name] = None
from modemtune_host.cli import main
main()
"""
LOG = "time_s,rate_bps,delivered\n" + "".join(
    f"{packet},{(80, 640)[packet % 2]},{int(packet % 7 > 0)}\n" for packet in range(60)
)


@pytest.fixture
def run(tmp_path):
    (tmp_path / "log.csv").write_text(LOG)

    def run(*arguments):
        command = [sys.executable, "-W", "error::UserWarning", "-c", WITHOUT, *arguments]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=300)

    return run


@pytest.mark.parametrize(
    "arguments",
    [("replay", "log.csv", "--runs", "4"), ("simulate", "link", "micromodem", "--runs", "1")],
    ids=" ".join,
)
def test_what_needs_no_board_works(run, arguments):
    done = run(*arguments)
    assert done.returncode == 0, done.stderr
    assert "bit/s" in done.stdout


def test_flash_and_the_link_half_of_hil_work(run, board):
    done = run("flash", "--port", board.port, "paper-irsa", "--role", "source")
    assert done.returncode == 0, done.stderr
    done = run("hil", "--port", board.port, "--steps", "5")
    assert done.returncode == 0, done.stderr
    assert "5 of 5" in done.stdout
    assert done.stderr.count("The IRSA tuner is left out") == 1


def test_the_rehearsal_loads_so_that_it_can_say_that_it_needs_linux(tmp_path):
    elsewhere = WITHOUT.replace("main()", "import modemtune_host.cli.hil_modem")
    assert subprocess.run([sys.executable, "-c", elsewhere], cwd=tmp_path).returncode == 0


def test_a_network_alone_is_refused_in_one_line(run):
    done = run("hil", "--port", "missing", "paper-irsa")
    (line,) = done.stderr.splitlines()
    assert (done.returncode, "C decoder" in line) == (1, True)
