"""An IRSA tuner's blocks in a saved state, specified in docs/stored-format.md."""

from modemtune import state

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

    from modemtune.irsa.goal import Goal
    from modemtune.irsa.interfaces import Block


def _made_for(goal: "Goal") -> int:
    return state.digest([goal.slots, goal.choose_sources, goal.cancellation] + list(goal.terms))


def _reader(goal: "Goal", settings: "list[int]") -> int:
    """Identify everything that gives the derived blocks their meaning."""
    utility = goal.utility.encode() if isinstance(goal.utility, str) else goal.utility
    weights = list(goal.weights or ())
    return state.digest(settings + [goal.price_milli] + list(utility) + [-1] + weights)


def save(
    goal: "Goal", settings: "list[int]", frames: "Sequence[int]", memory: "list[Block]"
) -> bytes:
    evidence = [goal.sources], frames
    return state.seal(state.IRSA, _made_for(goal), _reader(goal, settings), evidence, memory)


class Saved:
    """A state that has been checked. Opening one raises ValueError if it does not fit."""

    def __init__(self, data: bytes, goal: "Goal", settings: "list[int]") -> None:
        reader, evidence, self._derived = state.unseal(data, state.IRSA, _made_for(goal))
        self._goal = goal
        self.exact = reader == _reader(goal, settings)
        if not (
            len(evidence) >= 2
            and len(evidence[0]) == 1
            and 1 <= evidence[0][0] <= goal.slots
            and len(evidence[1]) % 4 == 0
            and all(_possible(goal, *evidence[1][i : i + 4]) for i in range(0, len(evidence[1]), 4))
        ):
            raise ValueError("the saved state is damaged: its evidence is impossible")
        self.sources, self.frames = evidence[0][0], evidence[1]
        if goal.weights and self.sources != goal.sources:
            raise ValueError(
                f"the saved state has {self.sources} sources, and the weights {goal.sources}"
            )

    def reports(self, most: int) -> "Iterator[tuple[int, list[int]]]":
        """Yield the last frames of the present sources, as arguments of `observe`.

        Only totals were kept. As many sources are taken to be silent as chance would have it, and
        the rest to have shared alike.
        """
        goal, frames = self._goal, self.frames[-4 * most :]
        for i in range(0, len(frames), 4):
            level, d, sources, decoded = frames[i : i + 4]
            if sources == (level if goal.choose_sources else self.sources):
                packets = 1 if goal.choose_sources else level
                silent = sources << 8
                for _ in range(packets):
                    silent = silent * (packets * sources - decoded) // (packets * sources)
                heard = max(sources - (silent + 128 >> 8), (decoded + packets - 1) // packets, 1)
                counts = [(decoded + source) // heard for source in range(heard)]
                yield (level - 1) * goal.count + d, counts + [0] * (sources - heard)

    def load(self, memory: "list[Block]") -> bool:
        """Copy the derived numbers, in order, into a new policy. Return whether they fitted."""
        if sum(map(len, self._derived)) != sum(map(len, memory)):
            return False
        numbers = (number for block in self._derived for number in block)
        for kept in memory:
            for i in range(len(kept)):
                number = next(numbers)
                try:
                    kept[i] = number
                except (ValueError, OverflowError):
                    return False
                if kept[i] != number:  # MicroPython wraps what does not fit
                    return False
        return True


def _possible(goal: "Goal", level: int, d: int, sources: int, decoded: int) -> bool:
    sent = sources if goal.choose_sources else level * sources
    known = 1 <= level <= goal.slots and 0 <= d < goal.count and sources >= 1
    return known and 0 <= decoded <= sent <= goal.slots
