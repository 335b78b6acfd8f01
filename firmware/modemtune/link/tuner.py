"""The link tuner's public face: it checks its input and hands the learning to a policy."""

from modemtune import tidy
from modemtune.fixed import Random, whole
from modemtune.viper import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from modemtune.link.interfaces import Model
    from modemtune.link.statistics import Explanation
    from modemtune.schemes import Schemes

POLICIES = (
    "default",
    "random",
    "greedy",
    "eps-greedy",
    "ucb",
    "bayes-ucb",
    "random+model",
    "greedy+model",
    "eps-greedy+model",
    "ucb+model",
)
_MAX_BATCH = const(65535)
_MAX_AGE = const(0x3FFFFFFF)


class LinkTuner:
    """Chooses a scheme for each packet and learns from what was delivered. See docs/api.md."""

    def __init__(
        self,
        schemes: "Schemes",
        seed: int = 0,
        policy: str = "default",
        delay_spread_us: int = 0,
        coherence_us: int = 0,
        min_delivery_milli: int = 0,
        model: "Model | None" = None,
        beta_milli: "int | None" = None,
        epsilon_milli: int = 100,
        z_milli: int = 1960,
        slope_milli: int = 100,
        learning_rate: int = 50,
    ) -> None:
        from modemtune.link import options

        options.check(schemes, policy, model)
        tidy()
        self.schemes = schemes
        self.policy_name = policy
        self.random = Random(seed)
        self.pinned: int | None = None
        self.rate_cap: int | None = None
        self.masked: tuple[int, ...] = ()
        self.allowed = bytearray(b"\1" * len(schemes))
        self.chosen = -1
        self._last = len(schemes) - 1
        self.min_delivery_milli = whole("min_delivery_milli", min_delivery_milli, 0, 999)
        papers = epsilon_milli, z_milli, slope_milli, learning_rate
        self.policy, self.settings = options.make_policy(
            self, model, delay_spread_us, coherence_us, beta_milli, papers
        )
        del options
        tidy(unload="modemtune.link.options")

    def choose(self) -> int:
        """Return the scheme for the next packet."""
        self.chosen = self.policy.choose()
        return self.chosen

    def observe(self, scheme: int, delivered: int, sent: int = 1, age: int = 0) -> None:
        """Learn that `delivered` of `sent` packets arrived, `age` choices before the latest."""
        scheme = whole("scheme", scheme, 0, self._last)
        sent = 1 if sent == 1 else whole("sent", sent, 0, _MAX_BATCH)  # a call is dear here
        delivered = whole("delivered", delivered, 0, sent)
        age = 0 if age == 0 else whole("age", age, 0, _MAX_AGE)
        if sent:
            self.policy.observe(scheme, delivered, sent - delivered, age)

    def estimate(self, scheme: int) -> int:
        """Return the probability, in Q12, that a packet of this scheme is delivered."""
        return self.policy.estimate(whole("scheme", scheme, 0, self._last))

    def optimism(self, scheme: int) -> int:
        """Return the upper estimate of that probability on which choices are made, in Q12."""
        return self.policy.optimism(whole("scheme", scheme, 0, self._last))

    def allows(self, scheme: int) -> bool:
        """Return whether the operator's pin, cap and mask let this scheme be chosen."""
        return bool(self.allowed[whole("scheme", scheme, 0, self._last)])

    def pin(self, scheme: "int | None") -> None:
        """Choose only this scheme, whatever the cap and mask, until `pin(None)`."""
        self._limit(scheme, self.rate_cap, self.masked)

    def cap(self, rate_bps: "int | None") -> None:
        """Choose no scheme faster than this, until `cap(None)`."""
        self._limit(self.pinned, rate_bps, self.masked)

    def mask(self, schemes: "Iterable[int]") -> None:
        """Choose none of these schemes. They replace any earlier mask."""
        self._limit(self.pinned, self.rate_cap, schemes)

    def _limit(self, pinned: "int | None", cap: "int | None", masked: "Iterable[int]") -> None:
        from modemtune.link.limits import limit

        limit(self, pinned, cap, masked)

    def explain(self, count: int = 5) -> "Explanation":
        """Return why the last scheme was chosen, with its closest rivals. Print it for a table."""
        from modemtune.link.statistics import Explanation

        return Explanation(self, count)

    def save(self) -> bytes:
        """Return everything learned, and the operator's limits."""
        tidy()
        from modemtune.link.saving import save

        return save(self)

    def restore(self, data: bytes) -> None:
        """Continue from `save`. Raise ValueError, and change nothing, if the data does not fit."""
        tidy()
        from modemtune.link.saving import restore

        restore(self, data)
