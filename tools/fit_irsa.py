"""Fit the IRSA tuner's constants, and rewrite them in the firmware's irsa/fitted.py.

`model` fits the model of a frame to simulated frames by least squares, in half a minute. `policy`
fits the rest to regret by simultaneous-perturbation descent; a step takes about 6 s on one core,
and progress needs a hundred. Neither sees the benchmarks' held-out networks or their seeds.
"""

import tempfile
from array import array
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np
from scipy.optimize import least_squares

from modemtune.irsa import IrsaTuner, fitted
from modemtune.irsa.causes import CAUSES, FADE, HASTE, IDLE, JAM, haste
from modemtune.irsa.goal import FULL, Goal
from modemtune.irsa.model import Model
from modemtune_host.bench import fitting, irsa_fast, regret
from modemtune_host.bench.fast import Changes
from modemtune_host.sim.irsa import families as irsa_families
from modemtune_host.sim.irsa.network import Network
from modemtune_host.sim.link.physics import Floats

MODULES = ("irsa.fitted",)
OF_THE_MODEL = (
    "OCCUPANCY", "FIXED_TOTAL", "JAMMING", "DEGREES", "LEAST_VARIANCE", "HEAD_START", "WANDER",
    "SELF_AVOIDANCE", "DEGREE_AVOIDANCE", "CAPPED_AVOIDANCE", "LOAD_VARIANCE", "SWING", "CLUMPING",
)  # fmt: skip
_MODEL_FAMILIES = {"channels": 10, "rounds": 2, "traffic": 3}  # shares of the networks
_MODEL_SEED = 2000
_MODEL_RANGE = 20, 2040  # beyond this, the kernels would overflow
_FIRST_SEED, _DRAWN = 1000, 40  # apart from the benchmarks', which count from 0
_NAMED_RUNS, _DRAWN_RUNS = 5, 6  # of each network, and of each family, at each step
_SETTLED = 0.02  # of the best's utility: a run that ends further behind counts as stuck
_WORK_WEIGHT = 0.5  # against 1 for the named networks together, and 1 for the families


class Point(NamedTuple):
    """A strategy near the best, and what it really earns."""

    goal: Goal
    guess: "array[int]"
    arm: int
    utility: float
    signs: Floats  # the first sign's mean, mean deviation and standard deviation


def points(network: Network, rng: np.random.Generator) -> list[Point]:
    (phase,) = network.phases
    guess = array("H", [0] * CAUSES)
    for cause, share in (FADE, phase.fade), (JAM, phase.jam), (IDLE, 1 - phase.activity):
        guess[cause] = min(255, round(256 * share))
    guess[HASTE] = haste(phase.iterations) if phase.iterations else 0
    goal, strategies = IrsaTuner(**network.tuner_options()).goal, network.strategies(phase)
    rough = np.array(
        [network.rewards(s, network.sample(phase, s, 64, 1)).mean() for s in strategies]
    )
    found = []
    for arm in rng.permutation(np.flatnonzero(rough > 0.92 * rough.max()))[:8].tolist():
        decoded = network.sample(phase, strategies[arm], 4000, 2)
        sign = np.sqrt(strategies[arm].packets * (decoded > 0).sum(1) - decoded.sum(1) + 1)
        signs = np.array([sign.mean(), np.abs(sign - sign.mean()).mean(), sign.std()])
        utility = network.rewards(strategies[arm], decoded).mean()
        found.append(Point(goal, guess, arm, utility, signs))
    return found


def errors(point: Point) -> list[float]:
    """Return the model's error in utility, in percent, and in the sign's mean and scatter."""
    goal, (mean, scatter, deviation) = point.goal, point.signs
    model = Model(goal)
    model.assume(point.guess, 1)
    model.run(point.arm, goal.sources)
    percent = 100 * (model.worth() / FULL * goal.unit / 4096 / point.utility - 1)
    model.foresee(round(64 * mean))
    gaps = np.array([model.signs[0] / 64 - mean, model.signs[4] / 64 - scatter])
    # Short frames are beyond the model, and must not spoil it for the rest.
    return [percent * min(1, goal.slots / 150) ** 0.5, *(2 * gaps / (deviation + 0.3))]


def fit_model(free: Sequence[fitting.Constant], effort: int) -> dict[str, int]:
    rng = np.random.default_rng(0)
    sample = [
        point
        for family, share in _MODEL_FAMILIES.items()
        for seed in range(_MODEL_SEED, _MODEL_SEED + share * effort)
        for point in points(irsa_families.drawn(family, seed), rng)
    ]

    def residuals(values: Floats) -> Floats:
        vars(fitted).update({each.name: int(x) for each, x in zip(free, values, strict=True)})
        return np.ravel([errors(point) for point in sample])

    before = {each.name: getattr(fitted, each.name) for each in free}
    try:
        found = least_squares(
            residuals, [each.value for each in free], bounds=_MODEL_RANGE, diff_step=0.1,
            x_scale=500, loss="soft_l1", max_nfev=14,
        )  # fmt: skip
    finally:
        vars(fitted).update(before)
    click.echo(f"{len(sample)} strategies: utility within {found.fun[::3].std():.2f}%", err=True)
    return {each.name: int(x) for each, x in zip(free, found.x, strict=True)}


def losses(aims: Sequence[str], variants: list[Changes], step: int, folder: Path) -> Floats:
    """Return a row for each named network or family, then one for the work done."""
    jobs = []
    for aim in aims:
        named = aim in regret.FITTED
        runs = _NAMED_RUNS if named else _DRAWN_RUNS
        for seed in range(step * runs, (step + 1) * runs):
            drawn = _FIRST_SEED + seed % _DRAWN
            path = folder / (aim if named else f"{aim} {drawn}")
            if not path.exists():
                irsa_fast.store(regret.FITTED.get(aim) or irsa_families.drawn(aim, drawn), path)
            jobs.append((aim, path, _FIRST_SEED + seed))
    played = irsa_fast.play([job[1:] for job in jobs], variants)
    rows = []
    for aim in aims:
        own = [run for job, run in zip(jobs, played, strict=True) if job[0] == aim]
        if aim in regret.FITTED:  # as in the benchmark's ratio
            rows.append(np.mean([run.regret + 1 for run in own], axis=0))
        else:
            stuck = [np.clip(run.stuck - _SETTLED, 0, 0.1) for run in own]
            rows.append(100 * np.mean([run.lost for run in own] + stuck * 2, axis=0) + 0.1)
    return np.array([*rows, np.mean([run.work for run in played], axis=0)])


def fit_policy(
    free: Sequence[fitting.Constant], aims: Sequence[str], steps: int, seed: int
) -> dict[str, int]:
    named = np.array([aim in regret.FITTED for aim in aims])
    weights = np.append(1 / np.where(named, named.sum(), (~named).sum()), _WORK_WEIGHT)

    def report(step: int, usual: Floats) -> None:
        lately = " ".join(f"{a} {x:.2f}" for a, x in zip([*aims, "work"], usual, strict=True))
        click.echo(f"Step {step} of {steps}: {lately}", err=True)

    with tempfile.TemporaryDirectory() as folder:
        return fitting.descend(
            free, lambda variants, step: losses(aims, variants, step, Path(folder)),
            lambda _: weights / weights.sum(), steps, seed, report,
        )  # fmt: skip


_AIMS = [*regret.FITTED, *irsa_families.FAMILIES]


@click.command(help=__doc__)
@click.argument("part", type=click.Choice(["model", "policy"]))
@click.argument("names", nargs=-1, metavar="[CONSTANT]...")
@click.option("--steps", type=click.IntRange(1), default=150, show_default=True)
@click.option("--effort", type=click.IntRange(1), default=10, help="For model: 15 networks each.")
@click.option("--on", "aims", multiple=True, type=click.Choice(_AIMS), help="Fit on these alone.")
@click.option("--seed", type=click.IntRange(0), default=0)
@click.option("--dry-run", is_flag=True, help="Print the values, and rewrite nothing.")
def main(
    part: str,
    names: tuple[str, ...],
    steps: int,
    effort: int,
    aims: tuple[str, ...],
    seed: int,
    dry_run: bool,
) -> None:
    known = fitting.constants(MODULES, names)
    free = [each for each in known if (each.name in OF_THE_MODEL) == (part == "model")]
    if not free or (names and free != known):
        raise click.BadParameter(f"the model's constants are {', '.join(OF_THE_MODEL)}")
    if part == "model":
        values = fit_model(free, effort)
    else:
        values = fit_policy(free, aims or _AIMS, steps, seed)
    fitting.conclude(MODULES, free, values, dry_run)


if __name__ == "__main__":
    main()
