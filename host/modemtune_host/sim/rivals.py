"""Published rate-adaptation rules in floating point, and one way to make any link policy."""

from bisect import bisect_left
from collections.abc import Callable
from functools import partial
from math import log
from typing import Any

import numpy as np
from numpy.typing import NDArray

from modemtune.link import POLICIES, LinkTuner
from modemtune.schemes import Schemes
from modemtune_host.names.spelling import unknown
from modemtune_host.reference.worth import worth
from modemtune_host.sim.link.physics import Floats, decibels, logistic
from modemtune_host.sim.loop import Tuner


class Rival:
    """The published rules take one outcome at a time, and have no use for its age."""

    def __init__(self, schemes: Schemes, seed: int) -> None:
        self.schemes = schemes
        self.worth = worth(schemes)
        self.rng = np.random.default_rng([seed, 2])

    def choose(self) -> int:
        raise NotImplementedError

    def learn(self, scheme: int, delivered: int) -> None:
        raise NotImplementedError

    def hear(self, snr_db: int) -> None:
        """Most of them have no use for the SNR."""

    def elapse(self, ms: int) -> None:
        """None of them has a clock."""

    def observe(
        self, scheme: int, delivered: int, sent: int = 1, age: int = 0, snr_db: int | None = None
    ) -> None:
        """Take a batch as single outcomes, with its losses spread evenly."""
        if snr_db is not None:
            self.hear(snr_db)
        for i in range(sent):
            self.learn(scheme, (i + 1) * delivered // sent - i * delivered // sent)

    def best(self, scores: NDArray[Any]) -> int:
        """Return the position of the highest score, with ties broken at random."""
        ties = (scores == scores[scores.argmax()]).nonzero()[0]
        return int(ties[self.rng.integers(len(ties)) if len(ties) > 1 else 0])


class Counter(Rival):
    """Trials and successes for each scheme; `forget` discounts both at every outcome."""

    def __init__(self, schemes: Schemes, seed: int, forget: float = 0.0) -> None:
        super().__init__(schemes, seed)
        self.keep = 1.0 - forget
        self.counts = np.zeros((2, len(schemes)))
        self.sent, self.delivered = self.counts

    def learn(self, scheme: int, delivered: int) -> None:
        if self.keep < 1:
            self.counts *= self.keep
        self.sent[scheme] += 1
        self.delivered[scheme] += delivered

    def goodput(self) -> Floats:
        return np.asarray(self.worth * self.delivered / np.maximum(self.sent, 1))


class EpsilonGreedy(Counter):
    def choose(self) -> int:
        if self.rng.random() < 0.1:
            return int(self.rng.integers(len(self.worth)))
        return self.best(self.goodput())


def agresti_coull(delivered: Floats, sent: Floats) -> Floats:
    """Return the top of the 95% Agresti-Coull interval."""
    n = sent + 3.84
    p = (delivered + 1.92) / n
    return np.asarray(np.minimum(1, p + 1.96 * np.sqrt(p * (1 - p) / n)))


class AgrestiCoullUcb(Counter):
    def choose(self) -> int:
        return self.best(self.worth * agresti_coull(self.delivered, self.sent))


class Thompson(Counter):
    def choose(self) -> int:
        lost = np.maximum(self.sent - self.delivered, 0)
        return self.best(self.worth * self.rng.beta(self.delivered + 1, lost + 1))


class MinstrelLike(Counter):
    """Smoothed success rates; one packet in ten samples a scheme that could beat the best."""

    def __init__(self, schemes: Schemes, seed: int) -> None:
        super().__init__(schemes, seed)
        self.smoothed = np.zeros(len(schemes))
        self.expected = np.zeros(len(schemes))

    def learn(self, scheme: int, delivered: int) -> None:
        old = self.smoothed[scheme] if self.sent[scheme] else delivered
        self.smoothed[scheme] = new = 0.75 * old + 0.25 * delivered
        self.expected[scheme] = self.worth[scheme] * new if new > 0.1 else 0
        super().learn(scheme, delivered)

    def choose(self) -> int:
        top = self.expected[self.expected.argmax()]
        if top == 0 or self.rng.random() < 0.1:
            return self.best(self.worth > top)
        return self.best(self.expected)


_LEVELS: list[float] = np.linspace(1e-6, 1 - 1e-6, 257).tolist()


def _kl_bound(delivered: float, sent: float, budget: float) -> float:
    """Return the highest of `_LEVELS` within a Kullback-Leibler budget, or else the mean."""
    sent = max(sent, 1e-9)
    p = min(max(delivered / sent, 1e-9), 1 - 1e-9)

    def implausible(q: float) -> bool:
        return (p * log(p / q) + (1 - p) * log((1 - p) / (1 - q))) * sent > budget

    if not implausible(_LEVELS[-1]):
        return max(p, _LEVELS[-1])
    above = bisect_left(_LEVELS, p)
    end = bisect_left(_LEVELS, True, above, key=implausible)
    return _LEVELS[end - 1] if end > above else p


class GraphicalOrs(Counter):
    """G-ORS (Combes et al.): KL-UCB among the leader's neighbours; a sweep until one delivers."""

    def __init__(self, schemes: Schemes, seed: int, forget: float = 0.0) -> None:
        super().__init__(schemes, seed, forget)
        self.led = [0] * len(schemes)
        self.neighbours: dict[int, list[int]] = {}
        # Modes, subcarriers and prefixes, each in rising order. A rate table has only modes.
        axes = [
            self.worth[:: schemes.per_mode],
            schemes.subcarriers or [0],
            schemes.prefixes or [0],
        ]
        numbers = np.arange(len(schemes)).reshape([len(axis) for axis in axes])
        self.layout = numbers[np.ix_(*(np.argsort(np.asarray(axis)) for axis in axes))]

    def near(self, leader: int) -> list[int]:
        if leader not in self.neighbours:
            place = np.argwhere(self.layout == leader)[0]
            around = tuple(slice(max(i - 1, 0), i + 2) for i in place)
            self.neighbours[leader] = self.layout[around].ravel().tolist()
        return self.neighbours[leader]

    def choose(self) -> int:
        goodput = self.goodput()
        if goodput[goodput.argmax()] == 0:
            return self.best(-self.sent)
        leader = self.best(goodput)
        self.led[leader] += 1
        near = self.near(leader)
        if self.led[leader] % len(near) == 1:
            return leader
        budget = log(self.led[leader])
        floor = goodput.item(leader) * 0.999  # the leader's bound is above this
        scores = [
            value * _kl_bound(self.delivered.item(i), self.sent.item(i), budget)
            if (value := self.worth.item(i)) >= floor
            else 0.0
            for i in near
        ]
        return near[self.best(np.array(scores))]


class AutoRateFallback(Rival):
    """ARF: one rate up after `up` deliveries in a row, one down after `down` losses in a row."""

    def __init__(self, schemes: Schemes, seed: int, up: int, down: int) -> None:
        super().__init__(schemes, seed)
        self.ladder: list[int] = np.argsort(self.worth).tolist()
        self.up, self.down = up, down
        self.rung = self.streak = 0

    def choose(self) -> int:
        return self.ladder[self.rung]

    def learn(self, scheme: int, delivered: int) -> None:
        self.streak = max(self.streak, 0) + 1 if delivered else min(self.streak, 0) - 1
        if self.streak in (self.up, -self.down):
            self.rung = min(max(self.rung + (1 if delivered else -1), 0), len(self.ladder) - 1)
            self.streak = 0


def data_sheet(schemes: Schemes) -> Floats:
    """Return the SNR at the highest power that each scheme is said to need.

    With no data sheet, a scheme of twice the rate is taken to need 3 dB more.
    """
    rates = np.array([max(1, schemes.rate(scheme)) for scheme in range(len(schemes))], float)
    powers = np.array([schemes.mode(scheme)[2] for scheme in range(len(schemes))], float)
    stated = np.repeat(schemes.needed_snr_db, schemes.per_mode)
    needs = stated if len(stated) else decibels(rates / rates.min())
    return np.asarray(needs + decibels(powers.max() / powers))


class SheetReader(Rival):
    """A rule for a table, which reads each mode's delivery off a curve about its needed SNR."""

    def __init__(self, schemes: Schemes, seed: int) -> None:
        super().__init__(schemes, seed)
        if schemes.bandwidth_hz:
            raise ValueError("OLLA and latent Thompson sampling need a table, not an OFDM grid")
        self.needs, self.heard = data_sheet(schemes), False

    def best_at(self, snr_db: float) -> int:
        return int((logistic(snr_db - self.needs) * self.worth).argmax())


class OuterLoop(SheetReader):
    """OLLA: the best mode for the smoothed report plus an offset that holds losses at `target`."""

    def __init__(
        self, schemes: Schemes, seed: int, step_db: float, target: float, smoothing: float
    ) -> None:
        super().__init__(schemes, seed)
        self.up, self.down, self.smoothing = step_db * target / (1 - target), step_db, smoothing
        self.snr_db, self.offset = float(np.median(self.needs)), 0.0
        self.span = self.needs.min() - 3, self.needs.max() + 6

    def choose(self) -> int:
        return self.best_at(self.snr_db + self.offset)

    def hear(self, snr_db: int) -> None:
        if self.heard:
            self.snr_db += (1 - self.smoothing) * (snr_db - self.snr_db)
        else:
            self.snr_db, self.offset, self.heard = snr_db, 0.0, True

    def learn(self, scheme: int, delivered: int) -> None:
        lowest, highest = min(self.span[0] - self.snr_db, 0), max(self.span[1] - self.snr_db, 0)
        moved = self.offset + (self.up if delivered else -self.down)
        self.offset = min(max(moved, lowest), highest)


class LatentThompson(SheetReader):
    """Saxena et al.: sample one posterior over the SNR, or over its offset from the last report."""

    OFFSETS = np.arange(-25, 25.1, 0.5)

    def __init__(self, schemes: Schemes, seed: int, blur_db: float) -> None:
        super().__init__(schemes, seed)
        self.base = float(self.needs.mean())
        self.weights = np.exp(-((self.OFFSETS / 10) ** 2) / 2)
        self.blur = np.exp(-((np.arange(-10, 10.1, 0.5) / blur_db) ** 2) / 2)

    def choose(self) -> int:
        below = self.weights.cumsum()
        return self.best_at(
            self.base + self.OFFSETS[below.searchsorted(below[-1] * self.rng.random())]
        )

    def hear(self, snr_db: int) -> None:
        if not self.heard:
            self.weights, self.heard = np.exp(-((self.OFFSETS / 4) ** 2) / 2), True
        self.base = snr_db

    def learn(self, scheme: int, delivered: int) -> None:
        p = 0.93 * logistic(self.base + self.OFFSETS - self.needs[scheme])
        weights = np.convolve(self.weights * (p if delivered else 1 - p), self.blur, "same")
        self.weights = weights / weights.sum() + 1e-9


TABLE_RIVALS: dict[str, Callable[[Schemes, int], Rival]] = {
    "olla": partial(OuterLoop, step_db=1, target=0.1, smoothing=0.5),
    "olla-bold": partial(OuterLoop, step_db=0.5, target=0.25, smoothing=0.5),
    "olla-quick": partial(OuterLoop, step_db=2, target=0.25, smoothing=0.3),
    "latent-thompson": partial(LatentThompson, blur_db=0.25),
    "latent-thompson-quick": partial(LatentThompson, blur_db=1),
}
# "-float" tells a rival from the firmware's policy of the same name.
RIVALS: dict[str, Callable[[Schemes, int], Rival]] = {
    "arf": partial(AutoRateFallback, up=10, down=2),
    "arf-quick": partial(AutoRateFallback, up=4, down=3),
    "ucb-float": AgrestiCoullUcb,
    "thompson": Thompson,
    "thompson-forgetful": partial(Thompson, forget=0.005),
    "eps-greedy-float": EpsilonGreedy,
    "eps-greedy-forgetful": partial(EpsilonGreedy, forget=0.01),
    "minstrel-like": MinstrelLike,
    "g-ors": GraphicalOrs,
    "g-ors-forgetful": partial(GraphicalOrs, forget=0.003),
    **TABLE_RIVALS,
}
NAMES: tuple[str, ...] = (*POLICIES, *RIVALS)


def suits(name: str, schemes: Schemes) -> bool:
    """Return whether a policy can run on this kind of schemes."""
    return name not in TABLE_RIVALS if schemes.bandwidth_hz else "+model" not in name


def make(name: str, schemes: Schemes, seed: int, **options: Any) -> Tuner:
    """Return a rival or a firmware policy. `options` are LinkTuner's, and rivals ignore them."""
    if name in RIVALS:
        return RIVALS[name](schemes, seed)
    if name not in POLICIES:
        raise unknown("policy", name, NAMES)
    return LinkTuner(schemes, seed=seed, **{**options, "policy": name})
