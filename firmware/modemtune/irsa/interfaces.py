"""What a policy must offer. Only type checkers import this."""

from array import array
from collections.abc import Sequence
from typing import Protocol, TypeAlias

Block: TypeAlias = "array[int] | memoryview"


class Policy(Protocol):
    #: Raise it whenever the policy's memory changes its meaning.
    revision: int

    def memory(self) -> list[Block]:
        """Return all that learning changes: a copy of it continues with the same decisions."""
        ...

    def choose(self) -> int: ...

    def learn(self, arm: int, decoded: Sequence[int], total: int, worth: int) -> None: ...

    def resize(self) -> None:
        """Follow a change in the goal's number of sources."""
        ...
