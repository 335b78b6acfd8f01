import sys

import pytest

from modemtune_host import cli


@pytest.fixture
def shell(monkeypatch, capsys, tmp_path):
    """Run `modemtune` with a line of arguments, and return its status, stdout and stderr."""
    monkeypatch.chdir(tmp_path)

    def run(line):
        monkeypatch.setattr(sys, "argv", ["modemtune", *line.split()])
        with pytest.raises(SystemExit) as stop:
            cli.main()
        return stop.value.code or 0, *capsys.readouterr()

    return run
