"""What all commands do alike."""

import json
from pathlib import Path

import pytest

LOG = "time_s,rate_bps,delivered\n" + "".join(f"{i},{80 << i % 2},{i > 0}\n" for i in range(40))


@pytest.fixture(autouse=True)
def log(tmp_path):
    (tmp_path / "log.csv").write_text(LOG)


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
def test_an_output_replaces_no_other_kind_of_file(shell, line):
    status, _, error = shell(line)
    assert (status, error.count("\n")) == (2, 1)
    assert Path("log.csv").read_text() == LOG


def test_an_output_replaces_its_own_kind(shell):
    assert shell("irsa threshold x^3 --csv log.csv")[0] == 0
    assert "threshold" in Path("log.csv").read_text()


def test_a_file_that_a_scenario_lacks_is_named(shell):
    Path("mine.toml").write_text('channel = {model = "table", file = "absent.csv"}')
    status, _, error = shell("simulate link mine.toml")
    assert status == 1
    assert error.endswith("absent.csv: No such file or directory\n")


@pytest.mark.parametrize("line", ["simulate link popoto --packets 30", "replay log.csv"])
def test_policies_are_listed_in_one_way(shell, line):
    _, printed, _ = shell(f"{line} --runs 4 --policy arf,best-fixed --policy ucb --json")
    result = json.loads(printed)
    if "logs" in result:
        assert set(result["logs"][0]["policies"]) == {"arf", "ucb"}
    else:
        assert {row["policy"] for row in result["policies"]} == {"arf", "best-fixed", "ucb"}
    assert "did you mean 'ucb'" in shell(f"{line} --policy arf,ubc")[2]


def test_replay_can_show_the_fixed_schemes_alone(shell):
    status, printed, _ = shell("replay log.csv --policy best-fixed --report page.html")
    assert status == 0
    assert "The best fixed scheme is 160 bit/s" in printed
