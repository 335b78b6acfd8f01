"""What a policy and a channel model must offer. Only type checkers import this."""

from array import array
from collections.abc import Sequence
from typing import Protocol


class Policy(Protocol):
    #: Every array that learning changes: a copy of them continues with the same decisions.
    memory: list[array[int]]

    def choose(self) -> int: ...

    def observe(
        self, scheme: int, delivered: int, sent: int, age: int, snr_db: int | None
    ) -> None: ...

    def hint(self, snr_db: int | None, spread: int, span: int) -> None:
        """Take in measurements: an SNR, and a delay spread and coherence time in samples or 0."""
        ...

    def elapse(self, ms: int) -> None: ...

    def estimate(self, scheme: int) -> int: ...

    def optimism(self, scheme: int) -> int: ...

    def favourite(self) -> int:
        """Return the allowed scheme that is expected to earn the most."""
        ...

    def evidence(self, scheme: int) -> tuple[int, int]:
        """Return the packets delivered and lost that still count, in Q8."""
        ...

    def absorb(self, tried: Sequence[int], delivered: Sequence[int], lost: Sequence[int]) -> None:
        """As a new policy, learn from the evidence on the schemes tried, whoever gathered it."""
        ...

    def reconsider(self) -> None:
        """Take note that the operator has changed which schemes are allowed."""
        ...


class Model(Protocol):
    """A channel model, on the scales of odds.py. `custom.CustomModel` is an easier start."""

    size: int  # parameters, 1 to 8

    def fit(self, members: array[int], at: int, terms: array[int], count: int, limit: int) -> int:
        """Take in the new parameters of the member at `at`, and fill in its energy for each term.

        Return the energy's rise over all terms, or stop as soon as that has passed `limit`.
        """
        ...

    def predict(self, members: array[int], scheme: int, levels: array[int]) -> None:
        """Fill in every member's level for a scheme."""
        ...
