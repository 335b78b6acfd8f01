"""The closed loop on MicroPython's unix port, where viper runs it far faster than CPython."""

import json
import os
from collections.abc import Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

import modemtune_host
from modemtune_host.board import runtimes
from modemtune_host.sim.link import catalogue, families
from modemtune_host.sim.link.channels import Link
from modemtune_host.sim.link.physics import Floats
from modemtune_host.sim.link.world import Course

Changes = Mapping[str, int | str]  # see `player.change`
Run = tuple[str, int]  # a family and a seed

_SCRIPT = """
import json, sys
sys.path.append({host!r})
from modemtune_host.bench.{player} import {function}
{function}(*json.loads({arguments!r}))
"""


def store(link: Link, path: Path) -> None:
    """Write a link as `player.load` reads it."""
    rows = {id(row): row for row in (*link.phases, *link.snr_db)}
    places = {key: place for place, key in enumerate(rows)}
    facts = {name: getattr(link, name) for name in Course.__annotations__}
    facts |= {name: [places[id(row)] for row in facts[name]] for name in ("phases", "snr_db")}
    facts |= {"schemes": link.schemes.numbers(), "packets": link.packets}
    write(path, facts, np.array(list(rows.values()), np.float32).tobytes())


def write(path: Path, facts: Mapping[str, object], body: bytes) -> None:
    """Write a line with two lengths, then JSON and a body of those lengths.

    MicroPython reads a line a byte at a time, and a file of unknown length little faster.
    """
    head = json.dumps(facts, default=np.ndarray.tolist, separators=(",", ":")).encode()
    path.write_bytes(b"%d %d\n" % (len(head), len(body)) + head + body)


def call(player: str, function: str, *arguments: object, heapsize: str = "16M") -> list[Any]:
    """Run a function of a module in this folder, and return the lines of JSON that it prints."""
    host, text = str(Path(modemtune_host.__file__).parents[1]), json.dumps(arguments, default=str)
    script = _SCRIPT.format(host=host, player=player, function=function, arguments=text)
    printed = runtimes.run("unix-viper", script, heapsize=heapsize)
    return [json.loads(line) for line in printed.splitlines()]


def play(jobs: Sequence[tuple[Path, int]], variants: Sequence[Changes]) -> Floats:
    """Return the share of an oracle's goodput, by stored link and seed, then by variant."""
    return np.array(call("player", "play", jobs, variants), float)


def _play_drawn(runs: Sequence[Run], variants: Sequence[Changes], folder: Path) -> Floats:
    jobs = [(folder / f"{family} {seed}", seed) for family, seed in runs]
    for (family, seed), (path, _) in zip(runs, jobs, strict=True):
        if not path.exists():
            store(families.drawn(family, catalogue.FAMILIES[family], seed)[0], path)
    return play(jobs, variants)


def shares(runs: Sequence[Run], variants: Sequence[Changes], folder: Path) -> Floats:
    """As `play`, on all cores. Each link is drawn once, and kept in `folder`."""
    workers = min(os.cpu_count() or 1, len(runs))
    results = np.empty((len(runs), len(variants)))
    with ProcessPoolExecutor(workers) as pool:
        parts = [
            pool.submit(_play_drawn, runs[i::workers], variants, folder) for i in range(workers)
        ]
        for i, part in enumerate(parts):
            results[i::workers] = part.result()
    return results
