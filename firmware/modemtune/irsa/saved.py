"""Saving and restoring an IrsaTuner, in the blocks that docs/stored-format.md specifies."""

from modemtune import state
from modemtune.fixed import zeros
from modemtune.irsa.tuner import POLICIES, RECENT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array
    from collections.abc import Sequence

    from modemtune.irsa.tuner import IrsaTuner, Policy

_REVISION = 2  # of the derived blocks: raise it when a policy's layout or meaning changes

# What a policy has learned: its whole numbers, its arrays, and its arrays with an entry per arm.
_PAPER = "frames", "", "means variances counts spreads"
_DEFAULT = (
    "leader harshest toll arm playing due frames earned sent value noise present heard age bar",
    "credits notes work",
    "ratings counts means",
)


def _memory(tuner: "IrsaTuner", policy: "Policy") -> "tuple[list[str], list[memoryview]]":
    """Return the names of a policy's numbers, and views of its arrays."""
    numbers, arrays, by_arm = _DEFAULT if tuner.rule[0] == "default" else _PAPER
    views = [memoryview(getattr(policy, name)) for name in arrays.split()]
    views += [memoryview(getattr(policy, name))[: policy.arms] for name in by_arm.split()]
    return numbers.split(), views


def _made_for(tuner: "IrsaTuner") -> int:
    goal = tuner.goal
    return state.digest([goal.slots, goal.choose_sources, goal.cancellation] + list(goal.terms))


def _policy(tuner: "IrsaTuner") -> int:
    """Return a digest of everything that the derived blocks depend on."""
    goal = tuner.goal
    policy, prior, beta_milli = tuner.rule
    options = [_REVISION, POLICIES.index(policy), int(prior == "threshold"), beta_milli]
    options += tuner.hold, goal.price_milli
    utility = goal.utility.encode() if isinstance(goal.utility, str) else goal.utility
    return state.digest(options + list(utility) + [-1] + list(goal.weights or ()))


def save(tuner: "IrsaTuner") -> bytes:
    ring = list(tuner.recent)
    frames = ring[tuner.head :] + ring[: tuner.head]
    while frames and not frames[0]:  # the ring has not filled yet
        frames = frames[4:]
    names, arrays = _memory(tuner, tuner.policy)
    numbers = [tuner.held, tuner.left] + [getattr(tuner.policy, name) for name in names]
    derived: list[Sequence[int]] = [numbers, tuner.random.state]
    derived.extend(arrays)
    evidence = [[tuner.goal.sources], frames]
    return state.seal(state.IRSA, _made_for(tuner), _policy(tuner), evidence, derived)


def restore(tuner: "IrsaTuner", data: bytes) -> None:
    made_by, evidence, derived = state.unseal(data, state.IRSA, _made_for(tuner))
    goal = tuner.goal
    sources, frames = _checked(tuner, evidence)
    before = goal.sources
    if sources != before and goal.weights:
        raise ValueError(f"the saved state has {sources} sources, and the weights {before}")
    goal.resize(sources, goal.weights)
    policy = tuner.new_policy()
    if made_by == _policy(tuner):
        try:
            _load(tuner, policy, derived)
        except (ValueError, OverflowError, IndexError):
            goal.resize(before, goal.weights)
            raise ValueError("the saved state is damaged: its blocks are malformed")  # noqa: B904
    else:
        tuner.policy = policy
        tuner.left = 0
        _replay(tuner, frames)
    tuner.head = len(frames) % (4 * RECENT)
    for i in range(4 * RECENT):
        tuner.recent[i] = frames[i] if i < len(frames) else 0


def _load(tuner: "IrsaTuner", policy: "Policy", derived: "list[array[int]]") -> None:
    """Fill a new policy, and touch the tuner only once every block has fitted."""
    names, arrays = _memory(tuner, policy)
    words = zeros("H", 4)
    arrays.insert(0, memoryview(words))
    numbers = derived[0]
    if len(numbers) != 2 + len(names) or len(derived) != 1 + len(arrays):
        raise ValueError
    for block, saved in zip(arrays, derived[1:]):
        for i, number in enumerate(saved):
            block[i] = number
            if block[i] != number:  # MicroPython wraps what does not fit
                raise ValueError
        if len(block) != len(saved):
            raise ValueError
    for name, number in zip(names, numbers[2:]):
        setattr(policy, name, number)
    tuner.held, tuner.left = numbers[:2]
    tuner.random.state = words
    tuner.policy = policy


def _replay(tuner: "IrsaTuner", frames: "array[int]") -> None:
    """Learn from the frames sent by the present sources, as if they had shared alike."""
    for i in range(0, len(frames), 4):
        level, d, sources, decoded = frames[i : i + 4]
        arm = (level - 1) * tuner.goal.count + d
        if sources == tuner.sources(arm):
            tuner.observe(arm, [(decoded + source) // sources for source in range(sources)])


def _checked(tuner: "IrsaTuner", evidence: "list[array[int]]") -> "tuple[int, array[int]]":
    goal = tuner.goal
    if len(evidence) >= 2 and len(evidence[0]) == 1 and len(evidence[1]) % 4 == 0:
        sources, frames = evidence[0][0], evidence[1][-4 * RECENT :]
        if 1 <= sources <= goal.slots and all(
            1 <= frames[i] <= goal.slots
            and 0 <= frames[i + 1] < goal.count
            and frames[i + 2] >= 1
            and 0
            <= frames[i + 3]
            <= (1 if goal.choose_sources else frames[i]) * frames[i + 2]
            <= goal.slots
            for i in range(0, len(frames), 4)
        ):
            return sources, frames
    raise ValueError("the saved state is damaged: its evidence is impossible")
