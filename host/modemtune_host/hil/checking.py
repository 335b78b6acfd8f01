"""One closed loop on a board, with every decision checked against the same firmware on CPython."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from modemtune_host.board.client import Client, RemoteTuner
from modemtune_host.board.staging import Progress
from modemtune_host.errors import ModemtuneError
from modemtune_host.sim import loop


class Mismatch(ModemtuneError):
    """The board did not do what the reference does."""


@dataclass(frozen=True)
class Cost:
    """What a tuner took on the board, by the board's own clock and collector."""

    step_us: NDArray[np.int64]  # each `choose`, with the `observe` calls before it
    heap_used: int  # by everything: the agent, the code and the tuner
    heap_free: int
    tuner_bytes: int  # what dropping the tuner freed

    def summary(self) -> dict[str, Any]:
        return {
            "decision_us": {
                "mean": round(float(self.step_us.mean()), 1),
                "median": float(np.median(self.step_us)),
                "worst": int(self.step_us.max()),
            },
            "heap_bytes": {
                "tuner": self.tuner_bytes,
                "used": self.heap_used,
                "free": self.heap_free,
            },
        }


class Checked:
    """A board's tuner and its twin on CPython, which hear the same and must choose the same."""

    def __init__(self, remote: RemoteTuner, twin: Any, name: str) -> None:
        self.remote = remote
        self.twin = twin
        self.name = name
        self.step_us: list[int] = []

    def choose(self) -> int:
        choice, expected = self.remote.choose(), self.twin.choose()
        if choice != expected:
            raise Mismatch(f"the board chose {choice} where CPython chose {expected}")
        self.step_us.append(self.remote.step_us)
        return choice

    def observe(self, *report: Any) -> None:
        self.twin.observe(*report)
        self.remote.observe(*report)

    def elapse(self, ms: int) -> None:
        self.twin.elapse(ms)
        self.remote.elapse(ms)

    def run(self, world: loop.World, steps: int, progress: Progress) -> loop.Trace:
        """Run the closed loop. Any failure names its step, counted from 1."""
        with progress(f"Running the {self.name} on the board", steps) as advance:
            try:
                return loop.run(self, world, steps, lambda: advance(1))
            except ModemtuneError as error:
                where = f"{self.name}, step {len(self.step_us) + 1}"
                raise type(error)(f"{where}: {error}") from error

    def finish(self, client: Client) -> Cost:
        """Drop the board's tuner, and return what it cost."""
        used, free = client.heap()
        self.remote.drop()
        return Cost(np.array(self.step_us), used, free, used - client.heap()[0])


def closing_steps(steps: int) -> range:
    """Return the last tenth of a run, by which a tuner is judged to have settled or not."""
    return range(steps - max(1, steps // 10), steps)


@dataclass(frozen=True)
class Ending:
    """What a tuner chose in the closing steps."""

    steps: int
    choices: int  # different ones
    commonest: int
    share: float  # of those steps, that went to the commonest
    settled: bool  # on the commonest, which took at least half

    @classmethod
    def of(cls, trace: loop.Trace) -> "Ending":
        counts = Counter(trace.choices[closing_steps(len(trace.choices))].tolist())
        ((commonest, times),), steps = counts.most_common(1), counts.total()
        return cls(steps, len(counts), commonest, times / steps, 2 * times >= steps)
