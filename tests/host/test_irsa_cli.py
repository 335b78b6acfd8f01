"""`modemtune irsa` and `modemtune bench speed`."""

import csv
import json
import socket

import pytest
from distributed import LocalCluster

from modemtune_host import irsa
from modemtune_host.bench import speed
from modemtune_host.cli.bench.speed import speed as speed_command
from modemtune_host.irsa import sweeps


@pytest.fixture
def command(shell):
    return lambda line: shell(f"irsa {line}")


def test_a_sweep_reports_what_simulate_gives(command, tmp_path):
    line = "sweep x^2 2:1,3:1 --slots 50,100 --load 0.2:0.6:0.2 --frames 300 --seed 4"
    status, out, _ = command(f"{line} --json --csv out.csv --plot out.svg")
    rows = json.loads(out)
    assert (status, [row["load"] for row in rows]) == (0, [0.2, 0.4, 0.6] * 4)
    expected = irsa.simulate(100, 60, 1, {2: 1, 3: 1}, 300, seed=4)
    assert rows[-1]["loss_rate"] == expected.loss_rate
    assert (rows[-1]["utility_low"], rows[-1]["utility_high"]) == expected.utility_interval
    assert rows[-1]["estimated_loss"] is None  # between the floor and the waterfall
    assert 0.5 < rows[-3]["estimated_loss"] / irsa.simulate(100, 20, 1, {2: 1, 3: 1}).loss_rate < 2
    saved = list(csv.DictReader((tmp_path / "out.csv").read_text().splitlines()))
    assert [float(row["throughput"]) for row in saved] == [row["throughput"] for row in rows]
    assert "0.5x^2+0.5x^3, 100 slots" in (tmp_path / "out.svg").read_text()
    assert f"{expected.loss_rate:.2e}" in command(line)[1]


@pytest.mark.parametrize(
    ("line", "options"),
    [
        ("--distinct-slots --activity 0.8", {"distinct_slots": True, "activity": 0.8}),
        ("--fade 0.1 --jam 0.2 --iterations 3", {"fade": 0.1, "jam": 0.2, "iterations": 3}),
        ("--mud 2 --no-cancellation", {"mud": 2, "cancellation": False}),
        ("--snr-db 12 --capture-db 3 --residual 0.1", {"capture": irsa.Capture(12, 3, 0.1)}),
        ("--jam 1", {"jam": 1}),
    ],
)
def test_each_option_reaches_the_model(command, line, options):
    out = command(f"sweep x^3 --slots 40 --sources 10 --packets 4 --frames 99 --json {line}")[1]
    assert (
        json.loads(out)[0]["utility"] == irsa.simulate(40, 10, 4, {3: 1}, 99, 1, **options).utility
    )


def test_a_precision_that_is_not_reached_is_reported(command):
    _, _, err = command("sweep x^4 --load 0.1,1 --precision 0.1 --frames 1000")
    assert "1 of 2 points fell short" in err


def test_thresholds_and_the_search(command, tmp_path):
    assert "0.9386" in command("threshold 0.5x^2+0.28x^3+0.22x^8 x^3 --plot t.png")[1]
    rows = json.loads(command("search --max-degree 8,4 --json --plot s.png")[1])
    assert [(row["max_degree"], round(row["threshold"], 3)) for row in rows] == [
        (4, 0.868),
        (8, 0.941),
    ]
    assert {picture.read_bytes()[1:4] for picture in tmp_path.iterdir()} == {b"PNG"}


def test_a_sweep_runs_on_a_dask_cluster(command):
    line = "sweep --load 0.5:0.9:0.2 --frames 200 --json"
    local = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None}
    with LocalCluster(n_workers=2, threads_per_worker=1, processes=False, **local) as cluster:
        status, out, _ = command(f"{line} --dask {cluster.scheduler_address}")
        assert sum(worker.state.executed_count for worker in cluster.workers.values()) == 3
    assert (status, out) == command(line)[:2]


def test_a_missing_scheduler_is_one_line(command, monkeypatch):
    monkeypatch.setattr(sweeps, "CONNECT_SECONDS", 0.2)
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        status, _, err = command(f"sweep --dask 127.0.0.1:{not_listening.getsockname()[1]}")
    assert (status, err.count("\n")) == (1, 1)
    assert "no Dask scheduler answers" in err


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("threshold 0.5y^2", "cannot read '0.5y^2'"),
        ("threshold x^2+x^2", "degree 2 twice"),
        ("sweep --load 1:0", "must give from 1 to"),
        ("sweep --load 0:1:0", "is not a number"),
        ("sweep --load nan", "is not a number"),
        ("sweep --load 0", "load must"),
        ("sweep --slots 1.5", "whole numbers"),
        ("sweep --slots 5", "degree 8 exceeds the 5 slots"),
        ("sweep --slots 10:9999 --packets 1:9999", "at most 100,000 points"),
        ("sweep --load 1 --sources 5", "not both"),
        ("sweep --residual 0.1", "needs both"),
        ("sweep --plot out.txt", "must end in"),
        ("sweep --csv nowhere/out.csv", "does not exist"),
        ("search --max-degree 2:500", "max_degree must"),
    ],
)
def test_a_bad_argument_is_named(command, line, message):
    status, out, err = command(line)
    assert (bool(status), out) == (True, "")
    assert message in err.splitlines()[-1]


def test_the_benchmark_reports_every_path(monkeypatch, capsys):
    monkeypatch.setattr(speed, "OTHERS", {})
    speed_command(["--quick"], standalone_mode=False)
    out = capsys.readouterr().out
    assert all(name in out for name in [*irsa.PATHS, *speed.STANDARD, "Geometric mean", "capture"])
