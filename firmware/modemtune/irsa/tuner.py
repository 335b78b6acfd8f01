"""The public face of the IRSA tuner: it checks what it is told and hands it to a policy."""

from modemtune import tidy
from modemtune.checks import whole
from modemtune.fixed import Random, zeros
from modemtune.irsa.goal import Goal
from modemtune.viper import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from modemtune.irsa.degrees import Distributions
    from modemtune.irsa.interfaces import Policy

POLICIES = ("default", "ucb", "bayes-ucb", "greedy", "asymptotic")
RECENT = const(32)  # frames kept as evidence for a saved state

# The words of `_holding`.
_HELD = const(0)  # the arm last decided on
_LEFT = const(1)  # the frames that it still stands for


class IrsaTuner:
    """Learns each frame's strategy from the packets decoded: see docs/irsa-tuner.md."""

    def __init__(
        self,
        slots: int,
        sources: int,
        distributions: "Distributions",
        seed: int = 0,
        policy: str = "default",
        utility: "str | Sequence[int]" = "log",
        weights: "Sequence[float] | None" = None,
        price_milli: int = 0,
        choose_sources: int = 0,
        cancellation: int = 1,
        hold: int = 1,
        prior: str = "evolution",
        beta_milli: int = 1000,
    ) -> None:
        if policy not in POLICIES:
            raise ValueError(f"policy must be one of {', '.join(POLICIES)}, not {policy!r}")
        if prior not in ("evolution", "threshold"):
            raise ValueError(f"prior must be evolution or threshold, not {prior!r}")
        self.rule = policy, prior, whole("beta_milli", beta_milli, 0, 10_000)
        self.goal = Goal(
            slots,
            sources,
            distributions,
            utility,
            weights,
            price_milli,
            choose_sources,
            cancellation,
        )
        tidy()
        self.hold = whole("hold", hold, 1, 65535)
        self._seed = seed
        self._holding = zeros("i", 2)
        self._recent = zeros("H", 4 * RECENT)  # a ring of (level, distribution, sources, decoded)
        self._head = 0
        self.policy = self._new_policy()

    def _new_policy(self) -> "Policy":
        random = Random(self._seed)
        if self.rule[0] == "default":
            from modemtune.irsa.default import DefaultPolicy

            return DefaultPolicy(self.goal, random)
        from modemtune.irsa.paper import PaperPolicy

        return PaperPolicy(self.goal, random, *self.rule)

    @property
    def arms(self) -> int:
        """How many strategies fit the frame now: `choose` returns a number below this."""
        return self.goal.levels * self.goal.count

    def packets(self, arm: int) -> int:
        """Return the packets that each source sends in a frame."""
        level = self._checked(arm) // self.goal.count + 1
        return 1 if self.goal.choose_sources else level

    def sources(self, arm: int) -> int:
        """Return how many sources send."""
        level = self._checked(arm) // self.goal.count + 1
        return level if self.goal.choose_sources else self.goal.sources

    def distribution(self, arm: int) -> int:
        """Return a position in `distributions`."""
        return self._checked(arm) % self.goal.count

    def _checked(self, arm: int) -> int:
        return whole("arm", arm, 0, self.goal.slots * self.goal.count - 1)

    def choose(self) -> int:
        """Return the next frame's strategy."""
        holding = self._holding
        if not holding[_LEFT]:
            holding[_HELD] = self.policy.choose()
            holding[_LEFT] = self.hold
        holding[_LEFT] -= 1
        return holding[_HELD]

    def observe(self, arm: int, decoded: "Sequence[int]") -> None:
        """Learn from one frame: the packets decoded from each source that was to send.

        Unless sources are being chosen, a list of a new length is a new number of sources.
        """
        goal = self.goal
        arm = self._checked(arm)
        level = arm // goal.count + 1
        sources = len(decoded)
        expected = level if goal.choose_sources else goal.sources
        if sources != expected:
            if goal.choose_sources or goal.weights:
                raise ValueError(f"expected the counts of {expected} sources, not of {sources}")
            whole("sources", sources, 1, goal.slots)
        tally = goal.tally(decoded, level)  # a check, before anything changes
        if sources != expected:
            self.set_sources(sources)
            tally = goal.tally(decoded, level)
        if level > goal.levels:  # chosen before the sources changed, and no longer on offer
            return
        recent = self._recent
        head = self._head
        recent[head] = level
        recent[head + 1] = arm % goal.count
        recent[head + 2] = sources
        recent[head + 3] = total = tally >> 15
        self._head = (head + 4) % (4 * RECENT)
        self.policy.learn(arm, decoded, total, tally & 32767)

    def set_sources(self, sources: int, weights: "Sequence[float] | None" = None) -> None:
        """Change the number of sources, or their weights, from the next choice on."""
        self.goal.resize(sources, weights)
        self.policy.resize()
        self._holding[_LEFT] = 0

    def _settings(self) -> "list[int]":
        policy, prior, beta_milli = self.rule
        rule = POLICIES.index(policy)
        return [self.policy.revision, rule, int(prior == "threshold"), beta_milli, self.hold]

    def save(self) -> bytes:
        """Return everything learned, in the format of docs/stored-format.md."""
        tidy()
        from modemtune.irsa.saving import save

        frames = self._recent[: self._head]
        if self._recent[self._head]:  # the ring has filled
            frames = self._recent[self._head :] + frames
        memory = self.policy.memory()
        memory.insert(0, self._holding)
        return save(self.goal, self._settings(), frames, memory)

    checkpoint = save
    has_places = False  # see Store

    def restore(self, data: bytes) -> None:
        """Continue from `data`; raise ValueError and change nothing if it cannot be used."""
        tidy()
        from modemtune.irsa.saving import Saved

        goal, before = self.goal, self.goal.sources
        saved = Saved(data, goal, self._settings())
        goal.resize(saved.sources, goal.weights)
        policy, holding = self._new_policy(), zeros("i", 2)
        memory = policy.memory()
        memory.insert(0, holding)
        if saved.exact and not saved.load(memory):
            goal.resize(before, goal.weights)
            raise ValueError("the saved state is damaged: its blocks are malformed")
        self.policy, self._holding = policy, holding
        if not saved.exact:
            for arm, decoded in saved.reports(RECENT):
                self.observe(arm, decoded)
        frames = saved.frames[-4 * RECENT :]
        self._head = len(frames) % (4 * RECENT)
        for i in range(4 * RECENT):
            self._recent[i] = frames[i] if i < len(frames) else 0
