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

    def absorb(self, delivered: Sequence[int], lost: Sequence[int]) -> None:
        """Start again from every scheme's evidence, which another policy may have gathered."""
        ...

    def reconsider(self) -> None:
        """Take note that the operator has changed which schemes are allowed."""
        ...


class Model(Protocol):
    size: int
