"""Fit the link tuner's constants, and rewrite them in the firmware's three fitted.py files.

The method is simultaneous-perturbation descent on the goodput that the real firmware loses. A step
takes about 20 s on two cores, and progress needs a hundred or more.
"""

import tempfile
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np

from modemtune_host.bench import fast, fitting
from modemtune_host.sim.link import catalogue, further, voyages
from modemtune_host.sim.link.physics import Floats

MODULES = "link.fitted", "link.table.fitted", "link.grid.fitted"
_FIRST_SEED, _SEEDS = 1000, 600  # apart from the benchmarks', which count from 0


class Aim(NamedTuple):
    weight: float
    runs: int  # at each step
    share: float = 0.0  # below this, the family counts four times


AIMS = {
    **dict.fromkeys(voyages.FAMILIES, Aim(1, 10)),
    **dict.fromkeys(voyages.HARD, Aim(0.25, 3)),
    **dict.fromkeys(further.FAMILIES, Aim(0.3, 2)),
    **dict.fromkeys(catalogue.HALVED, Aim(0.15, 1)),
    **dict.fromkeys(further.ROUGH, Aim(0.3, 2)),
    **dict.fromkeys(["paper", "smooth", "late"], Aim(2, 8)),
    **dict.fromkeys(["step", "drift"], Aim(2, 3)),
    # These are close to their best rival, or to what is required of them.
    "sharp": Aim(2, 36, 0.942),
    "table": Aim(0.5, 3),
    "saturating+snr": Aim(0.5, 5),
    "edge": Aim(0.3, 10, 0.92),
    "cliff-table": Aim(0.6, 8, 0.955),
    "close-table": Aim(1, 20, 0.978),
    "close-table+half": Aim(0.4, 8, 0.945),
    "wrong-physics": Aim(0.6, 8, 0.81),
    "wrong-physics+half": Aim(0.5, 8, 0.75),
}


def regrets(variants: list[fast.Changes], aims: dict[str, Aim], step: int, folder: Path) -> Floats:
    """Return the share of goodput lost, by family and then by variant."""
    runs = [
        (family, _FIRST_SEED + (step * aim.runs + run) % _SEEDS)
        for family, aim in aims.items()
        for run in range(aim.runs)
    ]
    counts = np.array([aim.runs for aim in aims.values()])
    lost = 1 - fast.shares(runs, variants, folder)
    return np.asarray(np.add.reduceat(lost, counts.cumsum() - counts) / counts[:, None])


def fit(
    free: list[fitting.Constant], aims: dict[str, Aim], steps: int, seed: int
) -> dict[str, int]:
    weights, _, least = np.array(list(aims.values())).T

    def report(step: int, usual: Floats) -> None:
        mean = np.exp(weights @ np.log(np.maximum(usual, 1e-4)) / weights.sum())
        click.echo(f"Step {step} of {steps}: lately {mean:.2%} of goodput lost", err=True)

    with tempfile.TemporaryDirectory() as folder:
        return fitting.descend(
            free, lambda variants, step: regrets(variants, aims, step, Path(folder)),
            lambda usual: weights * np.where(1 - usual < least, 4, 1) / weights.sum(),
            steps, seed, report,
        )  # fmt: skip


@click.command(help=__doc__)
@click.argument("names", nargs=-1, metavar="[CONSTANT]...")
@click.option("--steps", type=click.IntRange(1), default=150, show_default=True)
@click.option(
    "--family",
    "families",
    multiple=True,
    type=click.Choice(list(AIMS)),
    metavar="NAME",
    help="Fit on these alone.",
)
@click.option("--seed", type=click.IntRange(0), default=0)
@click.option("--dry-run", is_flag=True, help="Print the values, and rewrite nothing.")
def main(
    names: tuple[str, ...], steps: int, families: tuple[str, ...], seed: int, dry_run: bool
) -> None:
    free = fitting.constants(MODULES, names)
    values = fit(free, {name: AIMS[name] for name in families or AIMS}, steps, seed)
    fitting.conclude(MODULES, free, values, dry_run)


if __name__ == "__main__":
    main()
