"""The one closed loop: any tuner, local or behind a serial port, against any world."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray


class Tuner(Protocol):
    def choose(self) -> int: ...

    @property
    def observe(self) -> Callable[..., None]: ...


@dataclass(slots=True)
class Outcome:
    """What came of one packet or frame."""

    earned: float  # the expected reward of the choice
    possible: float  # the expected reward of the best choice
    reports: Iterable[tuple[Any, ...]]  # arguments for `observe`, for feedback that arrives now


class World(Protocol):
    def play(self, choice: int) -> Outcome:
        """Send one packet or frame and move on in time."""
        ...


@dataclass(frozen=True)
class Trace:
    """One run, step by step."""

    choices: NDArray[np.int64]
    earned: NDArray[np.float64]
    possible: NDArray[np.float64]

    @property
    def share(self) -> float | None:
        """The fraction of an oracle's reward, or None where nothing could get through."""
        possible = self.possible.sum()
        return float(self.earned.sum() / possible) if possible > 0 else None

    @property
    def regret(self) -> NDArray[np.float64]:
        """The reward lost to the oracle so far, after each step."""
        return np.cumsum(self.possible - self.earned)


def run(
    tuner: Tuner, world: World, steps: int, advance: Callable[[], object] | None = None
) -> Trace:
    """Let `tuner` choose `steps` times; call `advance` after each step."""
    trace = Trace(np.empty(steps, np.int64), np.empty(steps), np.empty(steps))
    for step in range(steps):
        trace.choices[step] = choice = tuner.choose()
        outcome = world.play(choice)
        trace.earned[step], trace.possible[step] = outcome.earned, outcome.possible
        for report in outcome.reports:
            tuner.observe(*report)
        if advance:
            advance()
    return trace
