"""What all commands do alike."""

import sys
from pathlib import Path

import pytest

from modemtune_host import cli

LOG = "time_s,rate_bps,delivered\n" + "".join(f"{i},{80 << i % 2},1\n" for i in range(40))


@pytest.fixture
def command(monkeypatch, capsys, tmp_path):
    """Run `modemtune` beside a log.csv, and return its status, stdout and stderr."""
    monkeypatch.chdir(tmp_path)
    Path("log.csv").write_text(LOG)

    def run(line):
        monkeypatch.setattr(sys, "argv", ["modemtune", *line.split()])
        with pytest.raises(SystemExit) as stop:
            cli.main()
        return stop.value.code or 0, *capsys.readouterr()

    return run


@pytest.mark.parametrize(
    "line",
    [
        "simulate link --report log.csv",
        "simulate irsa --report log.csv",
        "hil --table log.csv --report log.csv",
        "replay --state log.csv log.csv",
        "bench goodput --plot log.csv",
    ],
)
def test_an_output_replaces_no_other_kind_of_file(command, line):
    status, _, error = command(line)
    assert (status, error.count("\n")) == (2, 1)
    assert Path("log.csv").read_text() == LOG


def test_an_output_replaces_its_own_kind(command):
    assert command("irsa threshold x^3 --csv log.csv")[0] == 0
    assert "threshold" in Path("log.csv").read_text()


def test_a_file_that_a_scenario_lacks_is_named(command):
    Path("mine.toml").write_text('channel = {model = "table", file = "absent.csv"}')
    status, _, error = command("simulate link mine.toml")
    assert status == 1
    assert error.endswith("absent.csv: No such file or directory\n")
