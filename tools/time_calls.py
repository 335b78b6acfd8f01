"""Time the commands and public calls, on a usual input and on one ten times the size."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import click
import numpy as np
import pandas as pd

from modemtune.irsa import IrsaTuner
from modemtune.link import LinkTuner
from modemtune.schemes import Schemes, ofdm_grid, rate_table
from modemtune_host import irsa, scenario
from modemtune_host.board.virtual import VirtualBoard
from modemtune_host.hil import rig
from modemtune_host.sim import loop
from modemtune_host.sim.link.channels import Link

Timings = Iterator[tuple[str, float]]  # names and seconds

SCALES = 1, 10
STEPS = 300
LIVA = {2: 0.5, 3: 0.28, 8: 0.22}
DISTRIBUTIONS = [{2: 1}, {3: 1}, {2: 50, 3: 28, 8: 22}]


def seconds(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def typical(*calls: Callable[[], object]) -> float:
    return median(sum(map(seconds, calls)) for _ in range(5))


def links(scale: int) -> dict[str, Link]:
    """12 modes and 400 OFDM schemes, times the scale. The slower half of each is delivered."""
    tables: dict[str, Schemes] = {
        "table": rate_table(np.geomspace(100, 10_000, 12 * scale).astype(int).tolist()),
        "grid": ofdm_grid(range(64, 4064, 100 // scale), range(50, 501, 50), 25_000),
    }
    return {
        name: Link(schemes, [np.repeat([0.95, 0], len(schemes) // 2)], STEPS)
        for name, schemes in tables.items()
    }


def link_calls(new: Callable[[Schemes], Any], scale: int) -> Timings:
    for name, link in links(scale).items():
        yield f"{name}: new tuner", seconds(partial(new, link.schemes))
        tuner = new(link.schemes)
        played = partial(loop.run, tuner, link.world(1), STEPS)
        yield f"{name}: choose, observe", seconds(played) / STEPS
        ask = partial(tuner.estimate, 1)
        calls = {
            "hint": partial(tuner.hint, 10, 5000, 100_000),
            "elapse": partial(tuner.elapse, 3_600_000),
            "estimate": ask,
            "explain": tuner.explain,
            "mask": partial(tuner.mask, range(len(link.schemes) // 4)),
            "save": tuner.save,
            "restore": partial(tuner.restore, tuner.save()),
        }
        for call_name, call in calls.items():
            # Over serial, some calls wait to share a line with the next.
            yield f"{name}: {call_name}", typical(call, ask) - typical(ask)


def irsa_calls(new: Callable[..., Any], scale: int) -> Timings:
    options = {"distributions": DISTRIBUTIONS, "slots": 300 * scale, "sources": 20 * scale}
    yield "IRSA: new tuner", seconds(partial(new, **options))
    tuner = new(**options)

    def play() -> None:
        for _ in range(STEPS):
            arm = tuner.choose()
            packets = 1 + arm // len(DISTRIBUTIONS)
            tuner.observe(arm, [packets if packets < 11 else 2] * (20 * scale))

    yield "IRSA: choose, observe", seconds(play) / STEPS
    yield "IRSA: save", typical(tuner.save)
    yield "IRSA: restore", typical(partial(tuner.restore, tuner.save()))
    yield "IRSA: set_sources", seconds(partial(tuner.set_sources, 30 * scale))


def python(scale: int) -> Timings:
    yield from link_calls(LinkTuner, scale)
    yield from irsa_calls(IrsaTuner, scale)
    slots, loads = 200 * scale, np.linspace(0.1, 1, 20 * scale)
    frame = np.random.default_rng(1).permuted(np.tile(np.arange(slots), (slots // 2, 1)), axis=1)
    calls: dict[str, Callable[[], object]] = {
        "simulate": partial(irsa.simulate, slots, slots * 4 // 5, 1, LIVA, frames=100_000),
        "sample": partial(irsa.sample, slots, 20, 8 * scale, LIVA, frames=10_000),
        "decode": partial(irsa.decode, slots, frame[:, :3].tolist()),
        "threshold": partial(irsa.threshold, dict.fromkeys(range(2, 2 + 6 * scale), 1)),
        "asymptotic_loss": partial(irsa.asymptotic_loss, LIVA, loads),
        "estimated_loss": partial(irsa.estimated_loss, LIVA, slots, loads),
        "search": partial(irsa.search, 6 * scale),
    }
    for name, call in calls.items():
        yield f"irsa.{name}", typical(call)


def serial(scale: int) -> Timings:
    for calls, maker in (link_calls, "link_tuner"), (irsa_calls, "irsa_tuner"):
        with rig.flashed(None) as (_, client):
            yield from calls(getattr(client, maker), scale)


def write_log(path: Path, rows: int) -> None:
    """Write a log with dates, SNR and two links, as the slowest kind to read and fit."""
    rng = np.random.default_rng(1)
    mode, at = rng.integers(8, size=rows), np.arange(rows)
    snr_db = 10 + 6 * np.sin(at / rows * 40) + rng.normal(0, 2, rows)
    columns = {
        "timestamp": pd.Timestamp("2026-01-01") + pd.to_timedelta(2 * at, "s"),
        "peer": at % 2,
        "rate_bps": 200 << mode,
        "delivered": (snr_db + rng.logistic(size=rows) > 3 * mode).astype(int),
        "snr_db": snr_db.round(1),
    }
    pd.DataFrame(columns).to_csv(path, index=False)


def commands(scale: int) -> Timings:
    with tempfile.TemporaryDirectory() as folder, VirtualBoard() as board:
        write_log(Path(folder, "trial.csv"), 2000 * scale)
        write_log(Path(folder, "long.csv"), 100_000 * scale)
        for name in "micromodem", "popoto":
            text = scenario.example(name).read_text().replace("= 7200", f"= {7200 * scale}")
            Path(folder, f"{name}.toml").write_text(text)
        few = "--policy default,arf,best-fixed --runs 4"
        lines = {
            "flash": f"flash --port {board.port} popoto.toml --role sender",
            "hil": f"hil --steps {1000 * scale} --report hil.html",
            "simulate link": f"simulate link popoto.toml {few} --report link.html",
            "simulate link --both-ends": f"simulate link micromodem.toml --both-ends {few}",
            "simulate irsa": f"simulate irsa --runs 4 --frames {1000 * scale} --report irsa.html",
            "replay, 2,000 rows": "replay trial.csv --report replay.html",
            "replay, 100,000 rows": "replay long.csv",
            "irsa sweep": f"irsa sweep --slots {200 * scale} --frames 9999",
            "irsa search": f"irsa search --max-degree {6 * scale}",
        }
        program = Path(sys.executable).with_name("modemtune")
        run = partial(subprocess.run, cwd=folder, check=True, stdout=subprocess.DEVNULL)
        for name, line in lines.items():
            yield name, seconds(partial(run, [program, *line.split()]))


INTERFACES = {"python": python, "serial": serial, "commands": commands}


@click.command(help=__doc__)
@click.argument("interfaces", nargs=-1, type=click.Choice(list(INTERFACES)))
def main(interfaces: tuple[str, ...]) -> None:
    for interface in interfaces or INTERFACES:
        usual, large = (dict(INTERFACES[interface](scale)) for scale in SCALES)
        click.echo(f"{interface + ', in ms':30}{'usual':>12}{'ten times':>12}")
        for name in usual:
            click.echo(f"  {name:28}{1000 * usual[name]:12,.2f}{1000 * large[name]:12,.2f}")


if __name__ == "__main__":
    main()
