"""`modemtune hil`, as a user runs it."""

import json
import os
import sys
import threading
from contextlib import suppress
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest

from hil.flashing import SMALL_DISKS, ask, boot_with, installed_modules
from modemtune.irsa.source import Frames
from modemtune.link import LinkTuner
from modemtune.schemes import rate_table
from modemtune_host import cli
from modemtune_host.board import staging
from modemtune_host.board.flash import flash
from modemtune_host.board.port import open_port
from modemtune_host.board.virtual import VirtualBoard
from modemtune_host.hil import placement, wording
from modemtune_host.hil.checking import Cost
from modemtune_host.hil.link import LinkJob, LinkRun
from modemtune_host.sim import loop
from modemtune_host.sim.irsa.network import Phase
from modemtune_host.sim.link import channels

TABLE = "range_m,scheme,rate_bps,delivery_ratio\n9,slow,80,1\n9,<b>fast</b>,640,0.9\n70,slow,80,0\n"
NETWORK = "[network]\nslots = 60\nsources = 10\nframes = 30\ndistributions = [{2 = 3, 3 = 1}]\n"


@pytest.fixture
def hil(monkeypatch, capsys, tmp_path):
    """Run the command in a folder with a table and a scenario; return status, stdout, stderr."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "table.csv").write_text(TABLE)
    (tmp_path / "network.toml").write_text(NETWORK)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["modemtune", "hil", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            cli.main()
        return ended.value.code or 0, *capsys.readouterr()

    return run


@pytest.fixture
def figures(hil, port):
    def run(*arguments):
        status, printed, said = hil("--port", port, "--wait", 20, "--json", *arguments)
        assert status == 0, said
        return json.loads(printed)

    return run


def failure(result):
    """Return the one line that a failed run said, progress aside."""
    status, _, said = result
    (line,) = [line for line in said.splitlines() if not line.endswith("...")]
    assert status != 0
    return line


def test_both_tuners_do_well_in_their_papers_set_ups(figures):
    found = figures()
    link, irsa = found["link"], found["irsa"]
    assert link["decisions_checked"] == irsa["decisions_checked"] == 1000
    assert link["optimum"] == pytest.approx(18_585, abs=1)
    assert irsa["found"]["packets"] == irsa["best"]["packets"] == 10
    placed = irsa["placement"]
    assert placed["frames_on_board"] > 0
    assert placed["loss_rate"] == pytest.approx(placed["simulated_loss_rate"], rel=0.5)
    for tuner in link, irsa:
        assert 0 < tuner["decision_us"]["mean"] <= tuner["decision_us"]["worst"]
        assert 0 < tuner["heap_bytes"]["tuner"] < tuner["heap_bytes"]["used"]
    assert link["share"] >= 0.8


def test_mode5_is_found_on_the_hermes_table_at_95_m(figures, measured_data):
    link = figures("--table", measured_data / "hermes" / "delivery.csv", "--range", 95)["link"]
    assert link["found"]["name"] == link["best"]["name"] == "mode5"


def test_it_says_when_nothing_gets_through(hil, figures):
    arguments = "--table", "table.csv", "--range", 70, "--steps", 20
    status, printed, _ = hil(*arguments, "--report", "dead.html")
    assert status == 0
    assert "Nothing gets through" in printed
    assert "not hardware" in printed
    link = figures(*arguments)["link"]
    assert (link["nothing_gets_through"], link["share"], link["found"]) == (True, None, None)


@pytest.mark.parametrize(("scenario", "kind"), [("popoto", "link"), ("network.toml", "irsa")])
def test_a_scenario_drives_the_run_and_its_page(figures, tmp_path, scenario, kind):
    found = figures(scenario, "--steps", 40, "--report", "page.html")
    assert found.keys() & {"link", "irsa"} == {kind}
    assert found[kind]["decisions_checked"] == 40
    assert (tmp_path / "page.html").read_text().count("<svg") >= 4


def test_names_from_a_table_stay_text(hil, tmp_path):
    _, printed, _ = hil("--table", "table.csv", "--range", 9, "--steps", 50, "--report", "p.html")
    assert "<b>fast</b>, which is the best" in printed
    assert "<b>fast" not in (tmp_path / "p.html").read_text()


@pytest.mark.parametrize(
    ("closing", "words"),
    [
        ([7] * 6 + [1, 2, 3, 4], "it took 60% of the last 10 packets"),
        ([7, 7, *range(10, 18)], "the last 10 packets went to 9 schemes, and none took half"),
    ],
)
def test_it_says_settled_only_of_a_scheme_that_its_plot_shows_in_use(closing, words):
    link = channels.paper()
    choices = iter([0] * 90 + closing)
    scripted = SimpleNamespace(choose=lambda: next(choices), observe=Mock(), elapse=Mock())
    trace = loop.run(scripted, link.world(1), 100)
    run = LinkRun(LinkJob("paper", link, 100), trace, Cost(np.ones(1), 0, 0, 0), None)
    rows = wording.describe(run)[1]
    assert words in " ".join(rows.values())
    assert (link.names[7] in rows.get("Settled on", "")) == ("took 60%" in words)


def test_the_first_difference_from_cpython_ends_the_run_and_is_named(hil, monkeypatch):
    choose, steps = LinkTuner.choose, iter(range(1, 1000))
    monkeypatch.setattr(LinkTuner, "choose", lambda self: choose(self) + (next(steps) == 17))
    assert "link tuner, step 17: the board chose" in failure(hil())


def test_slots_that_differ_from_cpythons_are_caught(hil, monkeypatch):
    place = Frames.place
    monkeypatch.setattr(Frames, "place", lambda self, s, f, p: place(self, s, f + (f == 3), p))
    assert "placement, frame 3" in failure(hil("network.toml"))


def test_a_loss_rate_that_is_not_the_simulators_is_caught(hil, monkeypatch):
    monkeypatch.setattr(placement, "Phase", lambda: Phase(jam=0.05))
    assert "the firmware's frames lost" in failure(hil("network.toml"))


def test_the_users_main_is_running_again_afterwards(hil, board):
    (board.folder / "main.py").write_text("import time\nwhile 1: print('mine'); time.sleep(0.05)")
    assert hil("popoto", "--port", board.port, "--wait", 20, "--steps", 5)[0] == 0
    with open_port(board.port) as serial:
        serial.timeout = 20
        assert serial.read_until(b"mine").endswith(b"mine")


def test_a_heap_with_room_for_one_tuner_runs_both(hil):
    with VirtualBoard(heapsize="116K") as board:
        status, printed, said = hil("--port", board.port, "--steps", 5, "--json")
    assert status == 0, said
    link, irsa = (json.loads(printed)[kind]["heap_bytes"] for kind in ("link", "irsa"))
    assert link["used"] + irsa["used"] > 130 * 1024  # so the two would not have fitted together


def test_a_small_disk_takes_the_tuners_in_turn_and_gets_its_role_back(hil, board):
    boot_with(board, {"boot.py": SMALL_DISKS["pyboard"]})
    ask(board.port, "0", "with open('log', 'wb') as log: log.write(bytes(35_000))")
    flash(board.port, rate_table([80, 640]), role="sender")
    before = installed_modules(board.port)
    status, printed, said = hil("--port", board.port, "--steps", 5)
    assert (status, "10 of 10" in printed) == (0, True), said
    assert installed_modules(board.port) == before


def test_a_watchdog_that_bites_in_mid_run_is_named(hil, board, monkeypatch):
    boot_with(board, {"main.py": "import time\nwhile True: time.sleep(1)"})
    choose, steps = LinkTuner.choose, iter(range(1, 1000))

    def bitten(tuner):
        if next(steps) == 3:
            board.power_cut()
        return choose(tuner)

    monkeypatch.setattr(LinkTuner, "choose", bitten)
    said = failure(hil("popoto", "--port", board.port))
    assert f"step 4: the board on {board.port} reset. If its program starts a watchdog" in said


def test_a_watchdog_that_bites_during_flashing_is_named_without_flashing_on(
    hil, board, monkeypatch
):
    send, cuts = staging.Package._send, []
    monkeypatch.setattr(
        staging.Package, "_send", lambda *it: cuts.append(board.power_cut()) or send(*it)
    )
    status, _, said = hil("popoto", "--port", board.port)
    assert (status, len(cuts), "watchdog" in said) == (1, 2, True)


def test_no_flash_joins_a_running_agent_or_says_that_there_is_none(hil, board):
    arguments = "popoto", "--port", board.port, "--wait", 20, "--steps", 5
    assert "no agent is running" in failure(hil(*arguments, "--no-flash"))
    (board.folder / "main.py").write_text("from modemtune.agent import Agent\nAgent().run()")
    assert hil(*arguments)[0] == 0
    status, printed, said = hil(*arguments, "--no-flash")
    assert (status, "5 of 5" in printed, "Flashing" in said) == (0, True, False)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--port", "missing"], "there is no port missing"),
        (["--port", "table.csv"], "table.csv is not a serial port"),
        (["--port", ""], "--port is empty"),
        (["--steps", "0"], "--steps"),
        (["--range", "95"], "give --table too"),
        (["--table", "table.csv"], "choose one of 9, 70 m"),
        (["--table", "table.csv", "popoto"], "not both"),
        (["--no-flash"], "needs --port"),
        (["--report", "missing/page.html"], "does not exist"),
        (["popotto"], "popoto"),
    ],
)
def test_a_bad_argument_gets_one_line(hil, arguments, cause):
    assert cause in failure(hil(*arguments))


def test_a_busy_port_gets_one_line(hil, board):
    with open_port(board.port):
        assert "is busy" in failure(hil("--port", board.port))


@pytest.mark.parametrize(
    ("reply", "options", "cause"),
    [
        (b"", [], "no answer from"),
        (b"", ["--no-flash"], "no agent answers"),
        (b"$GPGGA,,,,,,0*66\r\n", [], "is not MicroPython"),
        (b"$GPGGA,,,,,,0*66\r\n", ["--no-flash"], "it sent b'"),
    ],
)
def test_a_silent_or_foreign_device_gets_one_line(hil, reply, options, cause):
    controller, device = os.openpty()

    def answer():
        with suppress(OSError):
            while os.read(controller, 1000):
                os.write(controller, reply)

    thread = threading.Thread(target=answer)
    thread.start()
    try:
        assert cause in failure(hil("--port", os.ttyname(device), "--wait", 1, *options))
    finally:
        os.close(device)
        thread.join()
        os.close(controller)
