"""Saving and restoring an IrsaTuner, in the blocks that docs/stored-format.md specifies."""

from modemtune import state
from modemtune.irsa.tuner import POLICIES, RECENT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array

    from modemtune.irsa.tuner import IrsaTuner

_REVISION = 1  # of the derived blocks: raise it when a policy's layout or meaning changes


def _made_for(tuner: "IrsaTuner") -> int:
    goal = tuner.goal
    return state.digest([goal.slots, goal.choose_sources, goal.cancellation] + list(goal.terms))


def _policy(tuner: "IrsaTuner") -> int:
    """Return a digest of everything that the derived blocks depend on."""
    goal = tuner.goal
    policy, prior, beta_milli = tuner.rule
    options = [_REVISION, POLICIES.index(policy), len(prior), beta_milli, tuner.hold, goal.price]
    utility = goal.utility.encode() if isinstance(goal.utility, str) else goal.utility
    return state.digest(options + list(utility) + [-1] + list(goal.weights or ()))


def save(tuner: "IrsaTuner") -> bytes:
    ring = list(tuner.recent)
    frames = ring[tuner.head :] + ring[: tuner.head]
    while frames and not frames[0]:  # the ring has not filled yet
        frames = frames[4:]
    evidence = [[tuner.goal.sources], frames]
    derived = [[tuner.held, tuner.left], tuner.random.state] + tuner.policy.blocks()
    return state.seal(state.IRSA, _made_for(tuner), _policy(tuner), evidence, derived)


def restore(tuner: "IrsaTuner", data: bytes) -> None:
    policy, evidence, derived = state.unseal(data, state.IRSA, _made_for(tuner))
    goal = tuner.goal
    sources, frames = _checked(tuner, evidence)
    before = goal.sources
    if sources != before and goal.weights:
        raise ValueError(f"the saved state has {sources} sources, and the weights {before}")
    goal.resize(sources, goal.weights)
    learner = tuner.new_policy()
    if policy == _policy(tuner):
        clock = [0, 0]
        blocks = [clock, tuner.random.state] + learner.blocks()
        if not _fit(derived, blocks):
            goal.resize(before, goal.weights)
            raise ValueError("the saved state is damaged: its blocks are malformed")
        for block, saved in zip(blocks, derived):
            for i, number in enumerate(saved):
                block[i] = number
        tuner.held, tuner.left = clock
    else:
        tuner.left = 0
        for i in range(0, len(frames), 4):
            level, d, senders, decoded = frames[i], frames[i + 1], frames[i + 2], frames[i + 3]
            sent = goal.packets(level) * senders
            learner.learn(level, d, sent, decoded, _worth(tuner, level, senders, decoded))
    tuner.policy = learner
    tuner.head = len(frames) % (4 * RECENT)
    for i in range(4 * RECENT):
        tuner.recent[i] = frames[i] if i < len(frames) else 0


def _worth(tuner: "IrsaTuner", level: int, senders: int, decoded: int) -> int:
    """Return a frame's worth had its packets been spread evenly, or -1 under other sources."""
    goal = tuner.goal
    if level > goal.levels or senders != goal.senders(level):
        return -1
    return goal.tally([(decoded + i) // senders for i in range(senders)], goal.most) & 32767


def _checked(tuner: "IrsaTuner", evidence: "list[array[int]]") -> "tuple[int, array[int]]":
    goal = tuner.goal
    if len(evidence) >= 2 and len(evidence[0]) == 1 and len(evidence[1]) % 4 == 0:
        sources, frames = evidence[0][0], evidence[1][-4 * RECENT :]
        if 1 <= sources <= goal.slots and all(
            1 <= frames[i] <= goal.slots
            and 0 <= frames[i + 1] < goal.count
            and frames[i + 2] >= 1
            and 0 <= frames[i + 3] <= goal.packets(frames[i]) * frames[i + 2] <= goal.slots
            for i in range(0, len(frames), 4)
        ):
            return sources, frames
    raise ValueError("the saved state is damaged: its evidence is impossible")


def _fit(derived: "list[array[int]]", blocks: "list[array[int]]") -> bool:
    return len(derived) == len(blocks) and all(len(a) == len(b) for a, b in zip(derived, blocks))
