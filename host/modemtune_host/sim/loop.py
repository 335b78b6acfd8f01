"""The one closed loop: any tuner, local or behind a serial port, against any world."""

from array import array
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from modemtune_host.sim.turns import Outcome, turns

Floats = NDArray[np.float64]


class Tuner(Protocol):
    """In a world whose traffic pauses, it also needs `elapse(ms)`."""

    def choose(self) -> int: ...

    @property
    def observe(self) -> Callable[..., None]: ...


class World(Protocol):
    def play(self, choice: int) -> Outcome:
        """Send one packet or frame and move on in time."""
        ...


@dataclass(frozen=True)
class Trace:
    """One run, step by step. The fields are those of `Outcome`."""

    choices: NDArray[np.int64]
    earned: Floats
    possible: Floats
    spent: Floats
    moments: Floats  # when each step began: in seconds or, with no clock, in steps

    @property
    def reward(self) -> float:
        """All that was earned over all that was spent: bits over seconds, for goodput."""
        return float(np.average(self.earned, weights=self.spent))

    @property
    def optimum(self) -> float:
        """The reward of an oracle that spends as much at the same moments."""
        return float(np.average(self.possible, weights=self.spent))

    @property
    def share(self) -> float | None:
        """The fraction of an oracle's reward, or None where nothing could get through."""
        return self.reward / self.optimum if self.optimum > 0 else None

    @property
    def regret(self) -> Floats:
        """What has been lost to the oracle so far, after each step: bits, on a link."""
        return np.cumsum((self.possible - self.earned) * self.spent)


def run(
    tuner: Tuner, world: World, steps: int, advance: Callable[[], object] | None = None
) -> Trace:
    """Let `tuner` choose `steps` times, or until time runs out; call `advance` after each step."""
    rows = array("d")
    for step, (choice, outcome) in enumerate(turns(tuner, world, steps)):
        moment = step if outcome.moment is None else outcome.moment
        rows.extend((choice, outcome.earned, outcome.possible, outcome.spent, moment))
        if advance:
            advance()
    choices, *columns = np.reshape(rows, (-1, 5)).T
    return Trace(choices.astype(np.int64), *columns)
