"""Checks a new tuner's options."""

from modemtune.fixed import whole, zeros
from modemtune.irsa.degrees import MAX_SLOTS, pack
from modemtune.irsa.goal import Goal
from modemtune.irsa.tuner import POLICIES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from modemtune.irsa.degrees import Distributions


def check_rule(policy: str, prior: str, beta_milli: int) -> "tuple[str, str, int]":
    if policy not in POLICIES:
        raise ValueError(f"policy must be one of {', '.join(POLICIES)}, not {policy!r}")
    if prior not in ("evolution", "threshold"):
        raise ValueError(f"prior must be evolution or threshold, not {prior!r}")
    return policy, prior, whole("beta_milli", beta_milli, 0, 10_000)


def make_goal(
    slots: int,
    distributions: "Distributions",
    utility: "str | Sequence[int]",
    price_milli: int,
    choose_sources: int,
    cancellation: int,
) -> Goal:
    """Return a goal that has yet to be told its sources."""
    goal = Goal()
    goal.slots = whole("slots", slots, 1, MAX_SLOTS)
    goal.terms = pack(distributions, goal.slots)
    goal.count = len(distributions)
    goal.price_milli = whole("price_milli", price_milli, 0, 100_000)
    goal.choose_sources = whole("choose_sources", choose_sources, 0, 1)
    goal.cancellation = whole("cancellation", cancellation, 0, 1)
    goal.utility = utility
    named = isinstance(utility, str) and utility in ("log", "linear")
    if goal.price_milli or not named:
        from modemtune.irsa import custom

        goal.cost = custom.cost
        goal.fill_worth = custom.fill_worth
        goal.utility = utility if named else custom.table(utility)
    goal.worth = zeros("H", 0)
    return goal
