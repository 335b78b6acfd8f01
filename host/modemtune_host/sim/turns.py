"""The turns of the closed loop. It needs no library, so that it also runs on MicroPython."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import Any


class Outcome:
    """What came of one packet or frame."""

    __slots__ = ("earned", "last", "moment", "pause_ms", "possible", "reports", "spent")

    def __init__(
        self,
        earned: float,
        possible: float,
        reports: "Iterable[tuple[Any, ...]]",
        spent: float = 1.0,
    ) -> None:
        self.earned = earned  # the expected reward of the choice, for each unit spent
        self.possible = possible  # that of the best choice
        self.reports = reports  # arguments for `observe`, for feedback that arrives now
        self.spent = spent  # seconds or joules on a link, and one frame in a network
        self.pause_ms = 0  # idle time that follows
        self.moment: float | None = None  # seconds since the start, in a world with a clock
        self.last = False  # whether that clock has run out


def turns(tuner: "Any", world: "Any", steps: int) -> "Iterator[tuple[int, Outcome]]":
    """Let the tuner choose, and hear what follows, until the steps or the world's time run out."""
    for _ in range(steps):
        choice = tuner.choose()
        outcome = world.play(choice)
        for report in outcome.reports:
            tuner.observe(*report)
        if outcome.pause_ms:
            tuner.elapse(outcome.pause_ms)
        yield choice, outcome
        if outcome.last:
            return
