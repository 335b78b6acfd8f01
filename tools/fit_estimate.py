"""Fit the doubts of irsa/estimate.py, which decide where `estimated_loss` is refused.

Random networks are simulated. Of the doubts that let no estimate through that is clearly off by
AIM, the fit takes those that refuse least. It then judges the shipped ones on fresh networks.
"""

import math
from itertools import product
from typing import NamedTuple

import click
import numpy as np

from modemtune_host import irsa
from modemtune_host.irsa.estimate import FITTED, Doubts, Estimate
from modemtune_host.irsa.native import frame_work

AIM = 1.6  # a factor short of the promised 2, to leave room for networks that were not drawn
WORK = 15 * 10**7  # slots and replicas simulated for each network, at most
GRID = {
    "stretch": [0.5, 0.7, 1, 1.4, 2],
    "relief": [0.5, 1, 2, 3, 4],
    "shift": [0.2, 0.35, 0.5, 0.7],
    "unevenness": [0.5, 1, 2],
    "window": [0.5, 1, 2],
}
PUBLISHED: list[dict[int, float]] = [
    {2: 1},
    {3: 1},
    {4: 1},
    {5: 1},
    {2: 0.75, 3: 0.25},
    {2: 0.5, 3: 0.5},
    {2: 0.5, 3: 0.28, 8: 0.22},
    {2: 0.25, 3: 0.6, 8: 0.15},
    {2: 0.5631, 3: 0.0436, 5: 0.3933},
    {2: 0.51, 3: 0.18, 5: 0.2, 16: 0.11},
    {3: 0.86, 8: 0.14},
]


class Case(NamedTuple):
    estimate: Estimate
    error: float  # the factor between the estimate and the nearer end of the simulated interval
    is_resolved: bool  # whether that interval is narrow enough to show a factor of 2


def draw_model(dice: np.random.Generator) -> irsa.Model:
    """Half the loads are spread evenly, and half lie where the floor meets the waterfall."""
    distribution = PUBLISHED[dice.integers(len(PUBLISHED))]
    if dice.random() < 0.5:
        degrees = dice.choice([1, 2, 2, 2, 3, 3, 3, 4, 5, 6, 8, 12, 16], dice.integers(1, 5))
        distribution = {int(d): dice.random() * (0.15 if d == 1 else 1) for d in degrees}
    slots = int(math.exp(dice.uniform(math.log(max(10, *distribution)), math.log(10_000))))
    mud = int(dice.choice([1, 1, 1, 1, 1, 2, 2, 3, 5]))
    threshold = irsa.threshold({d: w for d, w in distribution.items() if d > 1} or {2: 1}, mud)
    share = dice.uniform(0.05, 1.4) if dice.random() < 0.5 else 1 + dice.uniform(-6, 2) / slots**0.5
    packets = round(threshold * share * slots)
    return irsa.Model(slots, packets, 1, distribution, mud=mud) if packets > 1 else draw_model(dice)


def measure(model: irsa.Model, seed: int) -> Case:
    estimate = Estimate(model.distribution, model.slots, model.load, model.mud)
    result = irsa.run(model, WORK // frame_work(model), seed, threads=1, precision=0.1)
    (low, high), loss = result.loss_interval, max(float(estimate.loss), 1e-300)
    return Case(estimate, max(low / loss, loss / high, 1), result.precision < 0.3)


def draw_cases(count: int, seed: int) -> list[Case]:
    dice = np.random.default_rng(seed)
    return [measure(draw_model(dice), seed) for _ in range(count)]


def given(cases: list[Case], doubts: Doubts) -> list[Case]:
    return [case for case in cases if case.estimate.is_trusted(doubts)]


def fit(cases: list[Case]) -> Doubts:
    wrong = [case for case in cases if case.error > AIM]
    grid = (Doubts(**dict(zip(GRID, values, strict=True))) for values in product(*GRID.values()))
    safe = [doubts for doubts in grid if not given(wrong, doubts)]
    return max(safe, key=lambda doubts: len(given(cases, doubts)))


@click.command()
@click.option("--networks", default=1000, help="To fit on, and as many to judge on.")
def main(networks: int) -> None:
    click.echo(f"Fitted {fit(draw_cases(networks, seed=1))}; shipped {FITTED}")
    fresh = draw_cases(networks, seed=2)
    kept = given(fresh, FITTED)
    click.echo(
        f"On {networks} fresh networks, {len(kept)} estimates are given, "
        f"{sum(case.is_resolved for case in kept)} of them where simulation resolves the loss. "
        f"The worst is off by a factor of {max(case.error for case in kept):.2f}; "
        f"with none refused, {sum(case.error > 2 for case in fresh)} are off by more than 2."
    )


if __name__ == "__main__":
    main()
