"""Fit the link tuner's constants, and rewrite them in the firmware's three fitted.py files.

The method is simultaneous-perturbation descent. Every constant is moved up or down at random by
a fifth, the real firmware plays the same links with those values and with the opposite ones, and
the constants step towards the side that lost less. The result is the mean of the last third of
the steps. A step takes about 20 s on two cores, and progress needs a hundred or more.
"""

import re
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np

import modemtune
from modemtune_host.bench import fast
from modemtune_host.sim import catalogue, further, voyages
from modemtune_host.sim.physics import Floats

MODULES = "link.fitted", "link.table.fitted", "link.grid.fitted"
_LINE = re.compile(r"^([A-Z][A-Z0-9_]*) = (\d+)(  # (.+?):)", re.M)
_PROBE = 0.2  # of a constant's logarithm
_RATE = 0.25  # from the slope of the loss to a step
_LONGEST_STEP = 0.06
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


@dataclass(frozen=True)
class Constant:
    module: str
    name: str
    value: int
    unit: str

    def at(self, position: float) -> int:
        """Return its value at a position of the search. Odds and times range more widely."""
        reach = 2.5 if self.unit in ("millionths", "s") or self.name.endswith("_EVERY") else 1
        value = max(1, round(self.value * np.exp(reach * position)))
        return int(min(value, 1_000_000))


def source(module: str) -> Path:
    return Path(modemtune.__file__).parent / (module.replace(".", "/") + ".py")


def constants() -> list[Constant]:
    return [
        Constant(module, name, int(value), unit)
        for module in MODULES
        for name, value, _, unit in _LINE.findall(source(module).read_text("utf-8"))
    ]


def rewritten(text: str, values: dict[str, int]) -> str:
    return _LINE.sub(lambda line: f"{line[1]} = {values.get(line[1], line[2])}{line[3]}", text)


def regrets(
    free: list[Constant], sides: list[Floats], aims: dict[str, Aim], step: int, folder: Path
) -> Floats:
    """Return the share of goodput lost, by family and then by side."""
    variants = [
        {f"{each.module}:{each.name}": each.at(x) for each, x in zip(free, side, strict=True)}
        for side in sides
    ]
    runs = [
        (family, _FIRST_SEED + (step * aim.runs + run) % _SEEDS)
        for family, aim in aims.items()
        for run in range(aim.runs)
    ]
    counts = np.array([aim.runs for aim in aims.values()])
    lost = 1 - fast.shares(runs, variants, folder)
    return np.asarray(np.add.reduceat(lost, counts.cumsum() - counts) / counts[:, None])


def fit(free: list[Constant], aims: dict[str, Aim], steps: int, seed: int) -> dict[str, int]:
    """Minimise the weighted mean of the logarithms of the families' regrets."""
    rng, position, visited = np.random.default_rng(seed), np.zeros(len(free)), []
    weights, _, least = np.array(list(aims.values())).T
    usual = np.zeros(len(aims))
    with tempfile.TemporaryDirectory() as folder:
        for step in range(steps):
            probe = rng.choice([-_PROBE, _PROBE], len(free))
            sides = [position + probe, position - probe]
            lost = regrets(free, sides, aims, seed * steps + step, Path(folder))
            # The logarithm of a few runs' mean would ignore rare disasters, so it is linearised.
            usual += (lost.mean(axis=1) - usual) * max(1 / (step + 1), 0.03)
            pull = weights * np.where(1 - usual < least, 4, 1) / weights.sum()
            gap = pull @ ((lost[:, 0] - lost[:, 1]) / np.maximum(usual, 0.01))
            position = position - np.clip(_RATE * gap / (2 * probe), -_LONGEST_STEP, _LONGEST_STEP)
            visited.append(position)
            mean = np.exp(weights @ np.log(np.maximum(usual, 1e-4)) / weights.sum())
            click.echo(f"Step {step + 1} of {steps}: lately {mean:.2%} of goodput lost", err=True)
    settled = np.mean(visited[-max(1, steps // 3) :], axis=0)
    return {each.name: each.at(x) for each, x in zip(free, settled, strict=True)}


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
    known = constants()
    for name in set(names) - {each.name for each in known}:
        raise click.BadParameter(f"no fitted constant is called {name}")
    free = [each for each in known if each.name in names or not names]
    values = fit(free, {name: AIMS[name] for name in families or AIMS}, steps, seed)
    for each in free:
        click.echo(f"{each.name}: {each.value} -> {values[each.name]}")
    for path in () if dry_run else map(source, MODULES):
        path.write_text(rewritten(path.read_text("utf-8"), values), "utf-8")


if __name__ == "__main__":
    main()
