"""The public face of the IRSA tuner: it checks what it is told and hands it to a policy."""

from modemtune.fixed import Random, whole, zeros
from modemtune.irsa.goal import Goal
from modemtune.viper import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array
    from collections.abc import Sequence
    from typing import Protocol

    from modemtune.irsa.degrees import Distributions

    class Policy(Protocol):
        def choose(self) -> int: ...

        def learn(self, level: int, d: int, sent: int, decoded: int, worth: int) -> None:
            """Take in a frame. `worth` is -1 if it was not sent under the present goal."""

        def resize(self) -> None:
            """Follow a change in the goal's number of sources."""

        def blocks(self) -> list[array[int]]:
            """Return the arrays that hold everything learned."""


POLICIES = ("default", "ucb", "bayes-ucb", "greedy", "asymptotic")
RECENT = const(64)  # frames kept as evidence for a saved state


class IrsaTuner:
    """Chooses each frame's strategy from the packets decoded. docs/irsa-tuner.md has the options."""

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
        self.goal = Goal(slots, distributions, utility, price_milli, choose_sources, cancellation)
        self.goal.resize(sources, weights)
        self.rule = policy, prior, whole("beta_milli", beta_milli, 0, 10_000)
        self.hold = whole("hold", hold, 1, 65535)
        self.random = Random(seed)
        self.held = 0  # the arm last decided on
        self.left = 0  # the frames that it still stands for
        self.recent = zeros("H", 4 * RECENT)  # a ring of (level, distribution, sources, decoded)
        self.head = 0
        self.policy = self.new_policy()

    def new_policy(self) -> "Policy":
        from modemtune.irsa.paper import PaperPolicy

        return PaperPolicy(self.goal, self.random, *self.rule)

    @property
    def arms(self) -> int:
        """How many strategies fit the frame now: `choose` returns a number below this."""
        return self.goal.levels * self.goal.count

    def packets(self, arm: int) -> int:
        """Return the packets that each source sends in a frame."""
        return self.goal.packets(self._level(arm))

    def sources(self, arm: int) -> int:
        """Return how many sources send."""
        return self.goal.senders(self._level(arm))

    def distribution(self, arm: int) -> int:
        """Return a position in `distributions`."""
        return int(arm) - (self._level(arm) - 1) * self.goal.count

    def _level(self, arm: int) -> int:
        goal = self.goal
        return whole("arm", arm, 0, goal.slots * goal.count - 1) // goal.count + 1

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
        level = self._level(arm)
        d = int(arm) - (level - 1) * goal.count
        sources = len(decoded)
        if sources != goal.senders(level) and (goal.choose_sources or goal.weights):
            raise ValueError(f"expected {goal.senders(level)} sources' counts, not {sources}")
        packets = goal.packets(level)
        if sources != goal.senders(level):
            for count in decoded:  # before anything changes
                whole("each source's decoded packets", count, 0, packets)
            self.set_sources(sources)
        if level > goal.levels:  # chosen before the sources changed, and no longer on offer
            return
        tally = goal.tally(decoded, packets)
        recent = self.recent
        head = self.head
        recent[head] = level
        recent[head + 1] = d
        recent[head + 2] = sources
        recent[head + 3] = tally >> 15
        self.head = (head + 4) % (4 * RECENT)
        self.policy.learn(level, d, packets * sources, tally >> 15, tally & 32767)

    def set_sources(self, sources: int, weights: "Sequence[float] | None" = None) -> None:
        """Change the number of sources, or their weights, from the next choice on."""
        self.goal.resize(sources, weights)
        self.policy.resize()
        self.left = 0

    def save(self) -> bytes:
        """Return everything learned, in the format of docs/stored-format.md."""
        from modemtune.irsa.saved import save

        return save(self)

    def restore(self, data: bytes) -> None:
        """Continue from `data`; raise ValueError and change nothing if it cannot be used."""
        from modemtune.irsa.saved import restore

        restore(self, data)
