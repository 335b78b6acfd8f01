"""A goal of the user's own: a table of utilities, weights for sources, a price on replicas."""

from modemtune.fixed import from_milli, whole, zeros
from modemtune.irsa.degrees import shares
from modemtune.irsa.goal import FULL
from modemtune.irsa.wide import scale

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array
    from collections.abc import Sequence

    from modemtune.irsa.goal import Goal

_MAX_UTILITY_MILLI = 60_000_000


def table(utility: "str | Sequence[int]") -> "array[int]":
    """Return the utilities of 0, 1, 2... packets in Q12, counted from that of none."""
    if not isinstance(utility, (list, tuple)) or len(utility) < 2:
        raise ValueError("utility must be 'log', 'linear' or a list of thousandths by packets")
    utilities = zeros("i", len(utility))
    before = 0
    for packets, milli in enumerate(utility):
        before = whole(f"the utility of {packets} packets", milli, before, _MAX_UTILITY_MILLI)
        utilities[packets] = from_milli(before - int(utility[0]))
    return utilities


def fill_worth(goal: "Goal", utilities: "Sequence[int]") -> None:
    """Set the goal's unit and worth. The table's last entry stands for any more packets."""
    last = len(utilities) - 1
    goal.unit = utilities[1 if goal.choose_sources else min(goal.levels, last)] or 1
    if not goal.choose_sources:
        for got in range(goal.levels + 1):
            goal.worth[got] = scale(utilities[min(got, last)], 2 * FULL, goal.unit) + 1 >> 1


def source_weights(goal: "Goal", sources: int, weights: "Sequence[float]") -> "array[int]":
    if goal.choose_sources:
        raise ValueError("weights cannot be given where the number of sources is being chosen")
    if len(weights) != sources:
        raise ValueError(f"{sources} sources need {sources} weights, not {len(weights)}")
    return shares("weights", weights)


def cost(goal: "Goal", arm: int) -> int:
    """Return the price of an arm's replicas as worth, at most FULL."""
    terms = goal.terms
    d = arm % goal.count
    degree = 0
    for i in range(terms[d], terms[d + 1], 2):
        degree += terms[i] * terms[i + 1]
    replicas = scale(arm // goal.count + 1, degree >> 3, goal.sources // goal.senders)  # Q12
    return min(scale(scale(replicas, goal.price_milli, 250), FULL >> 2, goal.unit), FULL)
