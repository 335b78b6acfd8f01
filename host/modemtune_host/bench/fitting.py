"""What the scripts that fit the firmware's constants share: fitted.py files, and the descent."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import click
import numpy as np

import modemtune
from modemtune_host.bench.fast import Changes
from modemtune_host.sim.link.physics import Floats

_LINE = re.compile(r"^([A-Z][A-Z0-9_]*) = (\d+)(  # (.+?):)", re.M)
_PROBE = 0.2  # of a constant's logarithm
_RATE = 0.25  # from the slope of the loss to a step
_LONGEST_STEP = 0.06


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


def constants(modules: Sequence[str], names: Sequence[str] = ()) -> list[Constant]:
    """Return the modules' constants, or those of them that are named."""
    known = [
        Constant(module, name, int(value), unit)
        for module in modules
        for name, value, _, unit in _LINE.findall(source(module).read_text("utf-8"))
    ]
    for name in set(names) - {each.name for each in known}:
        raise ValueError(f"no fitted constant is called {name}")
    return [each for each in known if each.name in names or not names]


def rewritten(text: str, values: dict[str, int]) -> str:
    return _LINE.sub(lambda line: f"{line[1]} = {values.get(line[1], line[2])}{line[3]}", text)


def rewrite(modules: Sequence[str], values: dict[str, int]) -> None:
    for path in map(source, modules):
        path.write_text(rewritten(path.read_text("utf-8"), values), "utf-8")


def conclude(
    modules: Sequence[str], free: Sequence[Constant], values: dict[str, int], dry_run: bool
) -> None:
    """Print each constant's old and new value and, unless it is a dry run, write the new."""
    for each in free:
        click.echo(f"{each.name}: {each.value} -> {values[each.name]}")
    if not dry_run:
        rewrite(modules, values)


def descend(
    free: Sequence[Constant],
    losses: Callable[[list[Changes], int], Floats],
    pull: Callable[[Floats], Floats],
    steps: int,
    seed: int,
    report: Callable[[int, Floats], object],
) -> dict[str, int]:
    """Minimise a weighted mean of the logarithms of some losses, by simultaneous perturbation.

    Every constant is moved up or down at random by a fifth. `losses` is given those values, the
    opposite ones and a number that no other step has, and returns a row for each loss with a column
    for each side. The constants step towards the side that lost less. `pull` turns the usual
    losses into their weights. The result is the mean of the last third of the steps.
    """
    rng, position, visited = np.random.default_rng(seed), np.zeros(len(free)), []
    usual = np.zeros(1)
    for step in range(steps):
        probe = rng.choice([-_PROBE, _PROBE], len(free))
        variants: list[Changes] = [
            {f"{each.module}:{each.name}": each.at(x) for each, x in zip(free, side, strict=True)}
            for side in (position + probe, position - probe)
        ]
        lost = losses(variants, seed * steps + step)
        # The logarithm of a few runs' mean would ignore rare disasters, so it is linearised.
        usual = usual + (lost.mean(axis=1) - usual) * max(1 / (step + 1), 0.03)
        gap = pull(usual) @ ((lost[:, 0] - lost[:, 1]) / np.maximum(usual, 0.01))
        position = position - np.clip(_RATE * gap / (2 * probe), -_LONGEST_STEP, _LONGEST_STEP)
        visited.append(position)
        report(step + 1, usual)
    settled = np.mean(visited[-max(1, steps // 3) :], axis=0)
    return {each.name: each.at(x) for each, x in zip(free, settled, strict=True)}
