"""A link tuner's blocks in a saved state, specified in docs/stored-format.md."""

from array import array

from modemtune import state
from modemtune.viper import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from modemtune.link.interfaces import Policy
    from modemtune.link.limits import Limits
    from modemtune.schemes import Schemes

_REVISION = const(5)  # raise it whenever a policy's memory changes its meaning
_MAX_EVIDENCE = const(1 << 29)


def _reader(schemes: "Schemes", settings: "Sequence[int]") -> int:
    """Identify everything that gives the derived blocks their meaning."""
    return state.digest([_REVISION] + list(settings) + schemes.numbers())


def save(
    schemes: "Schemes",
    settings: "Sequence[int]",
    policy: "Policy",
    limits: "Limits",
    note: "Sequence[int]",
) -> bytes:
    tried = array("H", (i for i in range(len(schemes)) if any(policy.evidence(i))))
    delivered, lost = (array("i", (policy.evidence(i)[side] for i in tried)) for side in (0, 1))
    pinned, cap = (() if limit is None else (limit,) for limit in limits[:2])
    evidence = tried, delivered, lost, pinned, cap, limits[2], note
    reader = _reader(schemes, settings)
    return state.seal(state.LINK, schemes.digest(), reader, evidence, policy.memory)


class Saved:
    """A state that has been checked. Opening one raises ValueError if it does not fit."""

    def __init__(self, data: bytes, schemes: "Schemes", settings: "Sequence[int]") -> None:
        reader, evidence, self._derived = state.unseal(data, state.LINK, schemes.digest())
        self._exact = reader == _reader(schemes, settings)
        self._counts = evidence[:3]
        tops = len(schemes), _MAX_EVIDENCE, _MAX_EVIDENCE
        if len(evidence) < 6 or not all(
            len(column) == len(evidence[0]) and all(0 <= value < top for value in column)
            for column, top in zip(evidence, tops)
        ):
            raise ValueError("the saved state is damaged: its evidence does not fit the schemes")
        pinned, cap, masked = evidence[3:6]
        self.limits: Limits = pinned[0] if pinned else None, cap[0] if cap else None, tuple(masked)
        self._note = evidence[6] if len(evidence) > 6 else ()

    def load(self, policy: "Policy", note: "array[int]") -> None:
        """Bring a new policy to where the saved one was or, if it is another, teach it."""
        for i in range(len(note)):
            note[i] = self._note[i] if i < len(self._note) else 0
        if self._exact and list(map(len, self._derived)) == list(map(len, policy.memory)):
            for kept, saved in zip(policy.memory, self._derived):
                for i, value in enumerate(saved):
                    kept[i] = value
        else:
            policy.absorb(*self._counts)
