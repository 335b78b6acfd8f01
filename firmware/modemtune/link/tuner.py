"""The link tuner's public face: it checks its input, holds the operator's limits, and hands the
learning to a policy. A board loads only the policy and the estimators that it is asked for.
"""

from modemtune import tidy
from modemtune.checks import whole
from modemtune.fixed import ONE, Random, decay, zeros
from modemtune.link.goal import Goal
from modemtune.viper import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    from modemtune.link.explanation import Explanation
    from modemtune.link.interfaces import Model, Policy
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
_MAX_US = const(1_000_000_000)
_MAX_SAMPLES = const(1 << 21)
_MAX_MS = 1 << 42  # over a century

# The limits that the program has set, as bits
_PIN = const(1)
_CAP = const(2)
_MASK = const(4)


class LinkTuner:
    """Chooses a scheme for each packet and learns from what was delivered. See docs/api.md."""

    has_places = False  # see Store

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
        if policy not in POLICIES:
            raise ValueError(f"policy must be one of {', '.join(POLICIES)}, not {policy!r}")
        if not hasattr(schemes, "log_worth"):
            raise ValueError("schemes must come from frame_table, ofdm_grid or rate_table")
        if model is not None and policy != "default":
            raise ValueError("only the default policy takes a model")
        self.schemes, self.policy_name, self._model = schemes, policy, model
        self.min_delivery_milli = whole("min_delivery_milli", min_delivery_milli, 0, 999)
        self._beta = None if beta_milli is None else whole("beta_milli", beta_milli, 0, 8000)
        self._spread = self._samples("delay_spread_us", delay_spread_us)
        self._span = self._samples("coherence_us", coherence_us)
        self._papers = epsilon_milli, z_milli, slope_milli, learning_rate
        self.pinned: int | None = None
        self.rate_cap: int | None = None
        self.masked: tuple[int, ...] = ()
        self._set = 0
        self.note = zeros("i", 4)  # a sender's place in its session, which is saved with the rest
        self.allowed = bytearray(b"\1" * len(schemes))
        self._last = len(schemes) - 1
        self._random = Random(seed)
        self._start()
        tidy()

    def _start(self) -> None:
        schemes, model, spread, span = self.schemes, self._model, self._spread, self._span
        self.chosen = -1
        shared = schemes, self.allowed, self._random
        if self.policy_name != "default":
            from modemtune.link.published import Published

            self._goal = Goal(schemes.log_worth, self.min_delivery_milli)
            self.policy: Policy = Published(
                *shared, self._goal, self._beta, self.policy_name, spread, span, self._papers
            )
            return
        from modemtune.link.chooser import Chooser

        if schemes.bandwidth_hz or model is not None:
            from modemtune.link import grid

            counts, models = grid.estimators(schemes, self._random, model, spread, span)
        else:
            from modemtune.link import table

            counts, models = table.estimators(schemes)
        self._goal = Goal(schemes.log_worth, self.min_delivery_milli, counts.tally)
        self.policy = Chooser(*shared, self._goal, self._beta, counts, models)

    def _samples(self, name: str, microseconds: int) -> int:
        """Convert to the grid's samples, rounding up. No product is large enough to allocate."""
        us, hz = whole(name, microseconds, 0, _MAX_US), self.schemes.bandwidth_hz
        halvings = 0
        while us and hz >= _MAX_US // us:
            if us > hz:
                us >>= 1
            else:
                hz >>= 1
            halvings += 1
        unit = 1_000_000 >> halvings  # what is left of a second
        return min((us * hz + unit - 1) // unit, _MAX_SAMPLES) if unit else _MAX_SAMPLES

    def choose(self) -> int:
        """Return the scheme for the next packet."""
        self.chosen = self.policy.choose()
        return self.chosen

    def favourite(self) -> int:
        """Return the scheme that is expected to earn the most, with no thought of exploring."""
        return self.policy.favourite()

    def observe(
        self, scheme: int, delivered: int, sent: int = 1, age: int = 0, snr_db: "int | None" = None
    ) -> None:
        """Learn that `delivered` of `sent` packets arrived, `age` choices before the latest.

        `snr_db` is what the receiver measured on them, whether or not they were delivered.
        """
        scheme = whole("scheme", scheme, 0, self._last)
        sent = 1 if sent == 1 else whole("sent", sent, 0, _MAX_BATCH)  # a call is dear here
        delivered = whole("delivered", delivered, 0, sent)
        age = 0 if age == 0 else whole("age", age, 0, _MAX_AGE)
        if snr_db is not None:
            snr_db = whole("snr_db", snr_db, -128, 127)
        if sent:
            self.policy.observe(scheme, delivered, sent, age, snr_db)

    def hint(
        self, snr_db: "int | None" = None, delay_spread_us: int = 0, coherence_us: int = 0
    ) -> None:
        """Take in what was just measured on something other than this tuner's own packets."""
        if snr_db is not None:
            snr_db = whole("snr_db", snr_db, -128, 127)
        spread = self._samples("delay_spread_us", delay_spread_us)
        self.policy.hint(snr_db, spread, self._samples("coherence_us", coherence_us))

    def elapse(self, ms: int) -> None:
        """Let time pass in which no packet was sent."""
        self.policy.elapse(min(whole("ms", ms, 0, _MAX_MS), _MAX_AGE))

    def estimate(self, scheme: int) -> int:
        """Return the probability, in Q12, that a packet of this scheme is delivered."""
        return self.policy.estimate(whole("scheme", scheme, 0, self._last))

    def optimism(self, scheme: int) -> int:
        """Return the upper estimate of that probability on which choices are made, in Q12."""
        return self.policy.optimism(whole("scheme", scheme, 0, self._last))

    def shortfall(self, scheme: int, delivery: int) -> int:
        """Return the share of the best expected goodput that a scheme would lose, were it
        delivered with this probability. Both are in Q12.
        """
        scheme, favourite = whole("scheme", scheme, 0, self._last), self.policy.favourite()
        chance = whole("delivery", delivery, 0, ONE) << 3 or 1
        best = self.policy.estimate(favourite) << 3 or 1
        gap = self._goal.score(favourite, best, best) - self._goal.score(scheme, chance, chance)
        return ONE - (decay(2 * max(gap, 0)) >> 3)

    def allows(self, scheme: int) -> bool:
        """Return whether the operator's pin, cap and mask let this scheme be chosen."""
        return bool(self.allowed[whole("scheme", scheme, 0, self._last)])

    def pin(self, scheme: "int | None") -> None:
        """Choose only this scheme, whatever the cap and mask, until `pin(None)`."""
        self._limit(_PIN, scheme, self.rate_cap, self.masked)

    def cap(self, rate_bps: "int | None") -> None:
        """Choose no scheme faster than this, until `cap(None)`."""
        self._limit(_CAP, self.pinned, rate_bps, self.masked)

    def mask(self, schemes: "Iterable[int]") -> None:
        """Choose none of these schemes. They replace any earlier mask."""
        self._limit(_MASK, self.pinned, self.rate_cap, schemes)

    def _limit(
        self, which: int, pinned: "int | None", cap: "int | None", masked: "Iterable[int]"
    ) -> None:
        from modemtune.link.limits import limit

        limits = limit(self.schemes, self.allowed, pinned, cap, masked)
        self.pinned, self.rate_cap, self.masked = limits
        self._set |= which
        self.policy.reconsider()

    def explain(self, count: int = 5) -> "Explanation":
        """Return why the last scheme was chosen, with its closest rivals. Print it for a table."""
        from modemtune.link.explanation import Explanation

        limits = self.allowed, self.pinned, self._goal
        return Explanation(self.schemes, self.policy, *limits, self.chosen, count)

    def _settings(self) -> "list[int]":
        """Return the numbers on which the meaning of the policy's memory depends."""
        numbers = [self._spread, self._span, self.min_delivery_milli, self._beta or 0]
        numbers.append(self._model.size if self._model else 0)
        return numbers + list(self._papers) + list(self.policy_name.encode())

    def save(self) -> bytes:
        """Return everything learned, and the operator's limits."""
        return self._save(self.note)

    def checkpoint(self) -> bytes:
        """As `save`, for a program that carries on, so that a sender's note would go stale."""
        return self._save(())

    def _save(self, note: "Sequence[int]") -> bytes:
        from modemtune.link.saving import save

        tidy()
        limits = self.pinned, self.rate_cap, self.masked
        return save(self.schemes, self._settings(), self.policy, limits, note)

    def restore(self, data: bytes) -> None:
        """Continue from `save`. Raise ValueError, and change nothing, if the data does not fit.

        A limit that the program has set stays as it is. The others become the saved ones.
        """
        from modemtune.link.limits import limit
        from modemtune.link.saving import Saved

        tidy()
        saved = Saved(data, self.schemes, self._settings())
        limit(self.schemes, bytearray(self.allowed), *saved.limits)  # refuse damaged ones
        own = self._set
        pinned = self.pinned if own & _PIN else saved.limits[0]
        cap = self.rate_cap if own & _CAP else saved.limits[1]
        masked = self.masked if own & _MASK else saved.limits[2]
        if pinned is not None and not own & _PIN and own & (_CAP | _MASK):
            pinned = pinned if self.allowed[pinned] else None  # it would override them
        try:
            self._limit(0, pinned, cap, masked)
        except ValueError:  # together they leave nothing, and the program's own come first
            self._limit(0, pinned, cap if own & _CAP else None, masked if own & _MASK else ())
        self._start()
        saved.load(self.policy, self.note)
        if (self.pinned, self.rate_cap, self.masked) != saved.limits:
            self.policy.reconsider()
