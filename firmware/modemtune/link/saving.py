"""A link tuner's blocks in a saved state, specified in docs/stored-format.md."""

from modemtune import state
from modemtune.fixed import zeros
from modemtune.link.limits import limit
from modemtune.viper import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array

    from modemtune.link.tuner import LinkTuner

_REVISION = const(1)  # raise it whenever a policy's memory changes its meaning
_MAX_EVIDENCE = const(1 << 29)


def _memory(tuner: "LinkTuner") -> "list[array[int]]":
    return [tuner.random.state] + list(tuner.policy.memory)


def _reader(tuner: "LinkTuner") -> int:
    """Identify everything that gives the derived blocks their meaning."""
    numbers = [_REVISION] + list(tuner.policy_name.encode()) + list(tuner.settings)
    return state.digest(numbers + list(tuner.schemes.objective.numbers()))


def save(tuner: "LinkTuner") -> bytes:
    delivered, lost = zeros("i", len(tuner.schemes)), zeros("i", len(tuner.schemes))
    for scheme in range(len(lost)):
        delivered[scheme], lost[scheme] = tuner.policy.evidence(scheme)
    pinned = () if tuner.pinned is None else (tuner.pinned,)
    cap = () if tuner.rate_cap is None else (tuner.rate_cap,)
    evidence = delivered, lost, pinned, cap, tuner.masked
    return state.seal(state.LINK, tuner.schemes.digest(), _reader(tuner), evidence, _memory(tuner))


def restore(tuner: "LinkTuner", data: bytes) -> None:
    reader, evidence, derived = state.unseal(data, state.LINK, tuner.schemes.digest())
    memory = _memory(tuner)
    exact = reader == _reader(tuner) and list(map(len, derived)) == list(map(len, memory))
    if len(evidence) < 5 or not all(
        len(counts) == len(tuner.schemes) and 0 <= min(counts) <= max(counts) < _MAX_EVIDENCE
        for counts in evidence[:2]
    ):
        raise ValueError("the saved state is damaged: its evidence does not fit the schemes")
    delivered, lost, pinned, cap, masked = evidence[:5]
    limit(tuner, pinned[0] if pinned else None, cap[0] if cap else None, masked)
    tuner.chosen = -1
    if exact:
        for kept, saved in zip(memory, derived):
            for i, value in enumerate(saved):
                kept[i] = value
    else:
        tuner.policy.absorb(delivered, lost)
