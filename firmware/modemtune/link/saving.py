"""A link tuner's blocks in a saved state, specified in docs/stored-format.md."""

from array import array

from modemtune import state
from modemtune.link.limits import limit
from modemtune.viper import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from modemtune.link.tuner import LinkTuner

_REVISION = const(2)  # raise it whenever a policy's memory changes its meaning
_MAX_EVIDENCE = const(1 << 29)


def _memory(tuner: "LinkTuner") -> "list[array[int]]":
    return [tuner.random.state] + list(tuner.policy.memory)


def _reader(tuner: "LinkTuner") -> int:
    """Identify everything that gives the derived blocks their meaning."""
    numbers = [_REVISION] + list(tuner.policy_name.encode()) + list(tuner.settings)
    return state.digest(numbers + list(tuner.schemes.objective.numbers()))


def save(tuner: "LinkTuner") -> bytes:
    tried = array("H", (i for i in range(len(tuner.schemes)) if any(tuner.policy.evidence(i))))
    delivered, lost = (
        array("i", (tuner.policy.evidence(i)[side] for i in tried)) for side in (0, 1)
    )
    pinned = () if tuner.pinned is None else (tuner.pinned,)
    cap = () if tuner.rate_cap is None else (tuner.rate_cap,)
    evidence = tried, delivered, lost, pinned, cap, tuner.masked
    return state.seal(state.LINK, tuner.schemes.digest(), _reader(tuner), evidence, _memory(tuner))


def _fits(columns: "list[array[int]]", schemes: int) -> bool:
    return all(
        len(column) == len(columns[0]) and all(0 <= value < top for value in column)
        for column, top in zip(columns, (schemes, _MAX_EVIDENCE, _MAX_EVIDENCE))
    )


def restore(tuner: "LinkTuner", data: bytes) -> None:
    reader, evidence, derived = state.unseal(data, state.LINK, tuner.schemes.digest())
    memory = _memory(tuner)
    exact = reader == _reader(tuner) and list(map(len, derived)) == list(map(len, memory))
    if len(evidence) < 6 or not _fits(evidence[:3], len(tuner.schemes)):
        raise ValueError("the saved state is damaged: its evidence does not fit the schemes")
    tried, delivered, lost, pinned, cap, masked = evidence[:6]
    limit(tuner, pinned[0] if pinned else None, cap[0] if cap else None, masked)
    tuner.chosen = -1
    if exact:
        for kept, saved in zip(memory, derived):
            for i, value in enumerate(saved):
                kept[i] = value
    else:
        tuner.policy.absorb(tried, delivered, lost)
