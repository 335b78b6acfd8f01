"""The public face of the IRSA tuner: it checks what it is told and hands it to a policy."""

from modemtune import tidy
from modemtune.fixed import Random, whole, zeros
from modemtune.viper import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Protocol

    from modemtune.irsa.degrees import Distributions

    class Policy(Protocol):
        arms: int

        def choose(self) -> int: ...

        def learn(self, arm: int, decoded: Sequence[int], total: int, worth: int) -> None: ...

        def resize(self) -> None:
            """Follow a change in the goal's number of sources."""


POLICIES = ("default", "ucb", "bayes-ucb", "greedy", "asymptotic")
RECENT = const(32)  # frames kept as evidence for a saved state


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
        from modemtune.irsa.options import check_rule, make_goal

        self.rule = check_rule(policy, prior, beta_milli)
        self.goal = make_goal(
            slots, distributions, utility, price_milli, choose_sources, cancellation
        )
        self.goal.resize(sources, weights)
        tidy()
        self.hold = whole("hold", hold, 1, 65535)
        self.random = Random(seed)
        self.held = 0  # the arm last decided on
        self.left = 0  # the frames that it still stands for
        self.recent = zeros("H", 4 * RECENT)  # a ring of (level, distribution, sources, decoded)
        self.head = 0
        self.policy = self.new_policy()

    def new_policy(self) -> "Policy":
        if self.rule[0] == "default":
            from modemtune.irsa.default import DefaultPolicy

            return DefaultPolicy(self.goal)
        from modemtune.irsa.paper import PaperPolicy

        return PaperPolicy(self.goal, self.random, *self.rule)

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
        if not self.left:
            self.held = self.policy.choose()
            self.left = self.hold
        self.left -= 1
        return self.held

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
        recent = self.recent
        head = self.head
        recent[head] = level
        recent[head + 1] = arm % goal.count
        recent[head + 2] = sources
        recent[head + 3] = total = tally >> 15
        self.head = (head + 4) % (4 * RECENT)
        self.policy.learn(arm, decoded, total, tally & 32767)

    def set_sources(self, sources: int, weights: "Sequence[float] | None" = None) -> None:
        """Change the number of sources, or their weights, from the next choice on."""
        self.goal.resize(sources, weights)
        self.policy.resize()
        self.left = 0

    def save(self) -> bytes:
        """Return everything learned, in the format of docs/stored-format.md."""
        tidy()
        from modemtune.irsa.saved import save

        return save(self)

    checkpoint = save

    def restore(self, data: bytes) -> None:
        """Continue from `data`; raise ValueError and change nothing if it cannot be used."""
        tidy()
        from modemtune.irsa.saved import restore

        restore(self, data)
