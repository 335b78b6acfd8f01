"""Policies and channels of one's own, sweeps and CSV. The own code is that of docs/research.md."""

import json
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from pathlib import Path

import cloudpickle
import pandas as pd
import pytest
from click.testing import CliRunner

from modemtune_host.cli import modemtune
from modemtune_host.names import plugins
from modemtune_host.scenario.changes import change
from modemtune_host.sim import export

PAGE = (Path(__file__).parents[2] / "docs" / "research.md").read_text("utf-8")
STEADY = """
schemes.modes = [{rate_bps = 1000}, {rate_bps = 2000}]
channel = {model = "table", delivery = [1, 0.25], packets = 40}
"""
FAULTY = """
class Wild:
    def __init__(self, schemes, seed): pass
    def choose(self): return -1
    def observe(self, *report): pass

class Deaf(Wild):
    def observe(self, scheme, delivered): pass

def narrow(schemes, moments, rng):
    return [[1.0]] * len(moments)
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr("os.cpu_count", lambda: 1)
    for name, text in re.findall(r"^```\w+\n# (\w+\.\w+)\n(.*?)^```", PAGE, re.M | re.S):
        Path(name).write_text(text)
    Path("steady.toml").write_text(STEADY)
    Path("faulty.py").write_text(FAULTY)


def run(command):
    result = CliRunner().invoke(modemtune, command.split(), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout) if "--json" in command else result.stdout


def test_an_own_policy_meets_an_own_channel():
    result = run("simulate link tide.toml --policy mine:Greedy,random --runs 2 --json")
    assert {row["policy"] for row in result["policies"]} == {"mine:Greedy", "random"}
    assert result["seconds"] == 3600
    assert "mine:Greedy" in run("simulate link tide.toml --policy mine:Greedy --runs 1 --both-ends")


def test_an_own_policy_is_replayed_and_benched(monkeypatch):
    rows = "".join(f"{i},{1000 << i % 2},{i % 4 < 3:d}\n" for i in range(80))
    Path("log.csv").write_text("time_s,rate_bps,delivered\n" + rows)
    [log] = run("replay log.csv --policy mine:Greedy --runs 4 --json")["logs"]
    assert 800 < log["policies"]["mine:Greedy"]["goodput"]["mean"] < 1300
    monkeypatch.setattr(
        "modemtune_host.sim.rivals.suits", lambda n, _: n in ("default", "arf") or ":" in n
    )
    [family] = run("bench goodput table --runs 1 --policy mine:Greedy --json")["families"]
    assert family["best_rival"] == "arf"
    assert 0.3 < family["shares"]["mine:Greedy"]["mean"] <= 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--policy absent:Rule", "cannot load absent:Rule .* no module"),
        ("--policy mine:Greed", "mine.py has no Greed"),
        ("--policy faulty:Wild", "chose -1; the schemes are 0 to 1"),
        ("--policy faulty:Deaf", r"needs a method observe\(scheme, delivered, sent, age, snr_db"),
        ("--sweep channel={model='faulty:narrow'}", "faulty:narrow: delivery has 1 values, not 2"),
        ("--sweep channel={model='sea:tide',options={x=1}}", "its options: .*'(x|period_s)'"),
        ("--sweep feedback.los=0,1", "did you mean 'loss'"),
        ("--sweep feedback.loss=0,2 --csv out.csv", "feedback.loss: input should be less"),
        ("--sweep channel[2].packets=5", r"there is no channel\[2\]"),
    ],
)
def test_a_slip_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        run(f"simulate link steady.toml --runs 1 {options}")
    assert not Path("out.csv").exists()


def test_a_sweep_writes_every_run_and_curve_and_is_the_same_on_an_executor(monkeypatch):
    command = "simulate link steady.toml --policy best-fixed,arf --runs 3 --json"
    command += " --sweep channel.delivery[2]=0.25:0.75:0.5 --sweep channel.packets=10,20"
    results = run(command + " --csv runs.csv --curves curves.csv")
    assert [(*r["changes"].values(), r["oracle"]) for r in results] == [
        (0.25, 10, 1000), (0.25, 20, 1000), (0.75, 10, 1500), (0.75, 20, 1500),
    ]  # fmt: skip
    keys = ["channel.delivery[2]", "channel.packets", "policy"]
    runs, curves = (pd.read_csv(name).groupby(keys) for name in ("runs.csv", "curves.csv"))
    assert runs.size().tolist() == [3] * 8
    assert runs.reward.mean()[0.75, 20, "best-fixed"] == 1500
    assert curves.regret.last().tolist() == pytest.approx(runs.regret.mean().tolist())

    class Remote(ThreadPoolExecutor):
        def submit(self, *job):
            self.used = True
            return super().submit(*cloudpickle.loads(cloudpickle.dumps(job)))

    with Remote(1) as remote:
        monkeypatch.setattr(
            "modemtune_host.irsa.sweeps.dask_executor", lambda _: nullcontext(remote)
        )
        assert run(command + " --dask cluster") == results
    assert remote.used


def test_csv_does_not_replace_a_table_that_the_scenario_reads():
    Path("sea.csv").write_text(before := "rate_bps,delivery_ratio\n80,1\n")
    Path("measured.toml").write_text('channel = {model = "table", file = "sea.csv"}')
    with pytest.raises(ValueError, match="the scenario reads"):
        run("simulate link measured.toml --csv sea.csv")
    assert Path("sea.csv").read_text() == before


def test_a_key_with_no_number_is_set_in_every_table():
    document = {"channel": [{"snr_db": 1}, {"snr_db": 2}]}
    change(document, "channel.snr_db", 5)
    change(document, "channel[2].packets", 9)
    assert document == {"channel": [{"snr_db": 5}, {"snr_db": 5, "packets": 9}]}


def test_text_stays_text_in_a_spreadsheet():
    export.write(Path("out.csv"), pd.DataFrame({"name": ["=1+1"], "value": [-2]}))
    assert Path("out.csv").read_text().splitlines()[1] == "'=1+1,-2"


def test_an_own_irsa_policy_is_swept():
    Path("net.toml").write_text("network = {slots = 40, sources = 4, distributions = [{2 = 1}]}")
    options = "--policy steady:HalfLoad --frames 5 --runs 2 --sweep network.sources=4,10"
    results = run(f"simulate irsa net.toml {options} --csv runs.csv --json")
    assert [r["policies"][0]["most_used"]["name"] for r in results] == ["K = 5, x^2", "K = 2, x^2"]
    assert pd.read_csv("runs.csv")["network.sources"].tolist() == [4, 4, 10, 10]


def test_a_fault_in_an_own_module_keeps_its_traceback(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "this.py").write_text("import a_library_that_is_missing")  # as Python has one
    with pytest.raises(ModuleNotFoundError, match="a_library"):
        plugins.load("this:Rule")
