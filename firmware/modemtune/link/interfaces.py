"""What a policy and a channel model must offer. Only type checkers import this."""

from array import array
from collections.abc import Sequence
from typing import Protocol


class Policy(Protocol):
    #: Every array that learning changes: a copy of them continues with the same decisions.
    memory: list[array[int]]

    def choose(self) -> int: ...

    def observe(self, scheme: int, delivered: int, lost: int, age: int) -> None: ...

    def estimate(self, scheme: int) -> int: ...

    def optimism(self, scheme: int) -> int: ...

    def evidence(self, scheme: int) -> tuple[int, int]:
        """Return the packets delivered and lost that still count, in Q8."""
        ...

    def absorb(self, tried: Sequence[int], delivered: Sequence[int], lost: Sequence[int]) -> None:
        """Start again from the evidence on the schemes tried, whoever gathered it."""
        ...

    def reconsider(self) -> None:
        """Take note that the operator has changed which schemes are allowed."""
        ...


class Model(Protocol):
    """A channel model, on the scales of odds.py. `custom.CustomModel` is an easier start."""

    size: int  # parameters, 1 to 8
    misfit: int  # how far one scheme strays from the model: the variance over p (1 - p), Q12

    def fit(self, members: array[int], at: int, terms: array[int], count: int, limit: int) -> int:
        """Take in the new parameters of the member at `at`, and fill in its energy for each term.

        Return the energy's rise over all terms, or stop as soon as that has passed `limit`.
        """
        ...

    def predict(self, members: array[int], scheme: int, levels: array[int]) -> None:
        """Fill in every member's level for a scheme."""
        ...

    def gradient(self, members: array[int], at: int, scheme: int, out: array[int]) -> None:
        """Fill `out` with 32768 plus the slope of -ln(delivery) by each parameter, in Q8.

        Slopes are per standard deviation, and cut off at 4095 either way.
        """
        ...
