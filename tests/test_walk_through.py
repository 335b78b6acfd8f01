"""The walk-through's files, commands and programs, run in order in an empty folder."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

from modemtune.node import Node
from modemtune.store import Store
from modemtune_host import scenario
from modemtune_host.board.scenario_module import scenario_module

PAGE = Path(__file__).parents[1] / "docs" / "walk-through.md"


def test_every_step_works_and_the_board_takes_what_the_trial_taught(tmp_path):
    printed = []
    for kind, text in re.findall(r"^```(toml|sh|python)\n(.*?)^```", PAGE.read_text(), re.M | re.S):
        if kind == "toml":
            (tmp_path / text.split()[1]).write_text(text)
            continue
        command = [sys.executable, "-c", text]
        if kind == "sh":
            program, *arguments = shlex.split(text)
            command = [Path(sys.executable).with_name(program), *arguments]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        printed.append(done.stdout)
    simulated, boards, _, replayed = printed
    assert simulated.index("default") < simulated.index("best-fixed")
    assert ("rate 3" in boards, "default" in replayed) == (True, True)

    mine, flashed = scenario.load_link(tmp_path / "mine.toml"), {}
    exec(scenario_module("", {}, mine.schemes, mine.link_settings), flashed)
    assert Store(str(tmp_path / "link.state")).restore(
        Node(flashed["Modem"](1), flashed["schemes"])
    )
