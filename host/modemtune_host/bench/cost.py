"""The time that a decision takes on MicroPython's unix port, beside plain UCB's."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from modemtune.schemes import rate_table
from modemtune_host.bench import workloads
from modemtune_host.bench.workloads import Workload
from modemtune_host.board import runtimes
from modemtune_host.sim.irsa.network import PAPER_FIG3, Phase
from modemtune_host.sim.link import families
from modemtune_host.sim.link.channels import Link

CONTENDERS = {"viper": "unix-viper", "bytecode": "unix-bytecode", "plain_ucb": "unix-bytecode"}

_TIMED = """
from time import ticks_diff, ticks_us
from modemtune.fixed import zeros
def timed(steps):
    spent = zeros("i", 1 + steps)
    new_tuner()  # imports what the tuner needs
    start = ticks_us()
    tuner = new_tuner()
    spent[0] = ticks_diff(ticks_us(), start)
    for step in range(steps):
        start = ticks_us()
        choice = tuner.choose()
        chosen = ticks_us()
        report = feedback(step, choice)
        reported = ticks_us()
        tuner.observe(choice, report)
        spent[1 + step] = ticks_diff(ticks_us(), reported) + ticks_diff(chosen, start)
    print(*spent)
timed({steps})
"""


def links(seeds: int) -> list[Workload]:
    """Return links of 480 schemes: the paper's, seas that change at a stroke, seas that drift."""
    runs = [("paper", 0), *((name, seed) for seed in range(seeds) for name in ("step", "drift"))]
    drawn = (families.drawn(name, families.FAMILIES[name], seed)[0] for name, seed in runs)
    return [workloads.of_link(link) for link in drawn]


def tables() -> list[Workload]:
    """Return a table of 12 rates, on a link that gets better."""
    rates = np.geomspace(80, 10_240, 12).round()
    phases = [np.where(rates <= fastest, 0.95, 0.0) for fastest in (600, 5000)]
    return [workloads.of_link(Link(rate_table(map(int, rates)), phases, packets_per_phase=500))]


def networks() -> list[Workload]:
    """Return networks of 225 strategies: the paper's, and one that fades and is then jammed."""
    changing = replace(PAPER_FIG3, phases=(Phase(), Phase(fade=0.2), Phase(jam=0.2)), frames=3000)
    return [workloads.of_network(network) for network in (PAPER_FIG3, changing)]


def times(
    loads: Sequence[Workload], repeats: int, advance: Callable[[], object]
) -> dict[str, dict[str, float]]:
    """Return microseconds for each contender. `advance` is called once for each load and repeat.

    Runs repeat exactly, so each step's median over the repeats is its time without the
    operating system's interruptions.
    """
    medians: dict[str, list[NDArray[np.float64]]] = {name: [] for name in CONTENDERS}
    for load in loads:
        runs = []
        for _ in range(repeats):
            runs.append([_time(load, name) for name in CONTENDERS])
            advance()
        for name, median in zip(CONTENDERS, np.median(runs, axis=0), strict=True):
            medians[name].append(median)
    return {name: _summary(runs) for name, runs in medians.items()}


def _time(load: Workload, contender: str) -> list[int]:
    scripts = [load.tuner, load.world, load.plain_ucb if contender == "plain_ucb" else ""]
    printed = runtimes.run(CONTENDERS[contender], *scripts, _TIMED.format(steps=load.steps))
    return [int(word) for word in printed.split()]


def _summary(runs: Sequence[NDArray[np.float64]]) -> dict[str, float]:
    steps = np.concatenate([run[1:] for run in runs])
    return {
        "steps": len(steps),
        "mean_us": float(steps.mean()),
        "p999_us": float(np.percentile(steps, 99.9)),
        "max_us": float(steps.max()),
        "start_us": float(np.mean([run[0] for run in runs])),
    }
