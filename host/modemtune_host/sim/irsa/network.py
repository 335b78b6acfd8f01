"""IRSA networks for the closed loop: the C simulator plays the frames that a tuner asks for."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count, product
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from modemtune.checks import whole
from modemtune.irsa import IrsaTuner
from modemtune_host import irsa
from modemtune_host.sim.turns import Outcome

MAX_STRATEGIES = 20_000  # each one is simulated to find the best
_FIRST_LOOK = 32  # frames
_CLOSEST_LOOK = 32_768
_MAX_SLOTS_A_LOOK = 2 * 10**9  # some seconds' work, should thousands of strategies tie
_DOUBT = 5  # standard errors within which a strategy may still be the best


class Strategy(NamedTuple):
    sources: int
    packets: int
    distribution: int  # a position in the network's distributions


class Strategies(Protocol):
    """A tuner, as far as it says what its arms mean."""

    def packets(self, arm: int) -> int: ...

    def sources(self, arm: int) -> int: ...

    def distribution(self, arm: int) -> int: ...


@dataclass(frozen=True)
class Phase:
    """The conditions for a while. No tuner is told of them."""

    fade: float = 0.0  # the chance that a replica is lost, and disturbs nobody
    jam: float = 0.0  # the chance that a slot is lost
    sources: int | None = None  # where it differs from the network's
    activity: float = 1.0  # the chance that a source has anything to send
    mud: int = 1  # the packets that the receiver can separate in one slot
    iterations: int | None = None  # a cap on the rounds of cancellation
    capture: irsa.Capture | None = None


@dataclass(frozen=True)
class Network:
    """The phases share `frames` equally, and the last one lasts for ever."""

    slots: int
    sources: int
    distributions: Sequence[Mapping[int, float]]
    phases: Sequence[Phase] = (Phase(),)
    frames: int = 1000
    distinct_slots: bool = False
    # The rest are IrsaTuner's options of the same names.
    utility: str | Sequence[int] = "log"
    weights: Sequence[int] | None = None
    price_milli: int = 0
    choose_sources: bool = False
    cancellation: bool = True
    hold: int = 1
    prior: str = "evolution"
    beta_milli: int = 1000
    _rewards: dict[tuple[Phase, Strategy], float] = field(
        default_factory=dict, init=False, repr=False, compare=False
    )

    def __post_init__(self) -> None:
        IrsaTuner(**self.tuner_options())  # the firmware names what is wrong with its options
        whole("frames", self.frames, 1, 10_000_000)
        if not self.phases:
            raise ValueError("phases must hold at least one phase")
        if len(self.phases) > self.frames:
            raise ValueError(f"{len(self.phases)} phases need at least as many frames")
        for phase in self.phases:
            if phase.sources is not None:
                whole("a phase's sources", phase.sources, 1, self.slots)
                if self.weights is not None or self.choose_sources:
                    raise ValueError("a phase cannot set sources that are weighted or chosen")
            levels = self.slots // (phase.sources or self.sources)
            levels = self.sources if self.choose_sources else levels
            whole("the number of strategies", levels * len(self.distributions), 1, MAX_STRATEGIES)
            irsa.Model(self.slots, 1, 1, {1: 1}, **self._conditions(phase))  # checks the rest

    def tuner_options(self) -> dict[str, Any]:
        """Return keywords for IrsaTuner: ints, strings, lists of ints and `distributions`."""
        options: dict[str, Any] = {
            "slots": self.slots,
            "sources": self.sources,
            "distributions": [_in_whole_numbers(weights) for weights in self.distributions],
        }
        for name in "price_milli", "choose_sources", "cancellation", "hold", "beta_milli":
            if getattr(self, name) != getattr(Network, name):
                options[name] = getattr(self, name) + 0  # a bool becomes an int
        for name in "utility", "weights", "prior":
            value = getattr(self, name)
            if value != getattr(Network, name):
                options[name] = value if isinstance(value, str) else list(value)
        return options

    def world(self, tuner: Strategies, seed: int) -> "NetworkWorld":
        return NetworkWorld(self, tuner, seed)

    def strategies(self, phase: Phase) -> list[Strategy]:
        """Return the strategies on offer in a phase, in the order of the tuner's arms."""
        sources = phase.sources or self.sources
        if self.choose_sources:
            loads = [(senders, 1) for senders in range(1, sources + 1)]
        else:
            loads = [(sources, packets) for packets in range(1, self.slots // sources + 1)]
        return [Strategy(*load, d) for load, d in product(loads, range(len(self.distributions)))]

    def describe(self, strategy: Strategy) -> str:
        weights = self.distributions[strategy.distribution]
        terms = [(weights[degree] / sum(weights.values()), degree) for degree in sorted(weights)]
        polynomial = " + ".join(
            f"{'' if share == 1 else f'{share:.3g}'}x^{degree}" for share, degree in terms if share
        )
        level = f"L = {strategy.sources}" if self.choose_sources else f"K = {strategy.packets}"
        return f"{level}, {polynomial}"

    def sample(self, phase: Phase, strategy: Strategy, frames: int, seed: int) -> NDArray[np.int32]:
        """Return the packets decoded from each source in each frame."""
        distribution = self.distributions[strategy.distribution]
        # A source with more replicas than the frame has slots cannot keep them apart.
        fits = strategy.packets * max(distribution) <= self.slots
        return irsa.sample(
            self.slots, strategy.sources, strategy.packets, distribution, frames, seed, threads=1,
            distinct_slots=self.distinct_slots and fits, **self._conditions(phase),
        )  # fmt: skip

    def _conditions(self, phase: Phase) -> dict[str, Any]:
        """Return the simulator's keywords for the channel, the traffic and the receiver."""
        keywords = {name: value for name, value in vars(phase).items() if name != "sources"}
        return {**keywords, "cancellation": self.cancellation}

    def rewards(self, strategy: Strategy, decoded: NDArray[np.int32]) -> NDArray[np.float64]:
        """Return each frame's mean utility of a source, less the price of its replicas."""
        counts = np.arange(strategy.packets + 1)
        if isinstance(self.utility, str):
            utility = np.log1p(counts) if self.utility == "log" else counts.astype(float)
        else:
            milli = np.asarray(self.utility)
            utility = (milli[np.minimum(counts, len(milli) - 1)] - milli[0]) / 1000
        population = self.sources if self.choose_sources else strategy.sources
        earned = np.average(utility[decoded], 1, self.weights) * strategy.sources / population
        degrees = self.distributions[strategy.distribution]
        degree = np.average(list(degrees), weights=list(degrees.values()))
        replicas = strategy.sources * strategy.packets * degree / population
        return np.asarray(earned - self.price_milli / 1000 * replicas)

    def expected(self, phase: Phase, strategy: Strategy) -> float:
        """Return a strategy's mean reward, measured the more closely the better it is."""
        self.survey()
        if (phase, strategy) not in self._rewards:
            self._rewards[phase, strategy] = self._look(phase, strategy, 8 * _FIRST_LOOK)[0]
        return self._rewards[phase, strategy]

    @cached_property
    def best(self) -> dict[Phase, Strategy]:
        """Each phase's best strategy."""
        return {phase: self._best_in(phase) for phase in dict.fromkeys(self.phases)}

    def survey(self) -> dict[Phase, Strategy]:
        """Find `best` now: before the network is copied to workers, it is done only once."""
        return self.best

    def _best_in(self, phase: Phase) -> Strategy:
        """Simulate every strategy, then those that may be the best again, for longer and longer."""
        contenders, frames = self.strategies(phase), _FIRST_LOOK
        while frames == _FIRST_LOOK or (
            frames <= _CLOSEST_LOOK and len(contenders) * frames * self.slots <= _MAX_SLOTS_A_LOOK
        ):
            means, errors = np.array([self._look(phase, s, frames) for s in contenders]).T
            self._rewards.update({(phase, s): m for s, m in zip(contenders, means, strict=True)})
            # A short look may have missed a rare collapse, or a rare success.
            doubt = _DOUBT * errors + np.abs(means).max() / frames
            close = means + doubt >= (means - doubt).max()
            contenders = [s for s, keep in zip(contenders, close, strict=True) if keep]
            frames *= 4
        return max(self.strategies(phase), key=lambda s: self._rewards[phase, s])

    def _look(self, phase: Phase, strategy: Strategy, frames: int) -> tuple[float, float]:
        """Return the mean reward of so many frames, and its standard error."""
        block = min(frames, 2048)
        rewards = np.concatenate([
            self.rewards(strategy, self.sample(phase, strategy, block, _seed(*strategy, frames, i)))
            for i in range(frames // block)
        ])  # fmt: skip
        return float(rewards.mean()), float(rewards.std() / np.sqrt(frames))


class NetworkWorld:
    def __init__(self, network: Network, tuner: Strategies, seed: int) -> None:
        self.network, self._tuner, self._seed = network, tuner, seed
        self._frame = 0
        self._streams: dict[tuple[Phase, int], tuple[float, Iterator[list[int]]]] = {}

    @property
    def phase(self) -> Phase:
        """The conditions of the next frame."""
        phases = self.network.phases
        return phases[min(self._frame * len(phases) // self.network.frames, len(phases) - 1)]

    def play(self, choice: int) -> Outcome:
        network, phase = self.network, self.phase
        self._frame += 1
        if (phase, choice) not in self._streams:
            sources = phase.sources or network.sources
            strategy = Strategy(
                self._tuner.sources(choice) if network.choose_sources else sources,
                self._tuner.packets(choice),
                self._tuner.distribution(choice),
            )
            frames = self._frames(phase, strategy)
            self._streams[phase, choice] = network.expected(phase, strategy), frames
        earned, frames = self._streams[phase, choice]
        possible = network.expected(phase, network.best[phase])
        return Outcome(earned, possible, [(choice, next(frames))])

    def _frames(self, phase: Phase, strategy: Strategy) -> Iterator[list[int]]:
        position = self.network.phases.index(phase)
        for block in count():
            seed = _seed(*strategy, 0, block, position, self._seed)
            yield from self.network.sample(phase, strategy, 4 << min(block, 6), seed).tolist()


def _seed(*keys: int) -> int:
    return int(np.random.SeedSequence(keys).generate_state(1, np.uint64)[0])


def _in_whole_numbers(weights: Mapping[int, float]) -> dict[int, float]:
    total = sum(weights.values())
    if all(isinstance(weight, int) for weight in weights.values()) or not 0 < total < np.inf:
        return dict(weights)
    return {degree: round(1_000_000 * weight / total) for degree, weight in weights.items()}


def mixtures(degrees: Sequence[int], parts: int) -> tuple[dict[int, int], ...]:
    """Return every way to share so many equal parts among the degrees."""
    return tuple(
        {degree: share for degree, share in zip(degrees, shares, strict=True) if share}
        for shares in product(range(parts + 1), repeat=len(degrees))
        if sum(shares) == parts
    )


QUARTERS = tuple(  # the paper's candidates, in percent
    {degree: 25 * share for degree, share in mixture.items()} for mixture in mixtures((2, 3, 8), 4)
)
PAPER_FIG2 = Network(300, 20, [{2: 75, 3: 25}], distinct_slots=True)
PAPER_FIG3 = Network(300, 20, QUARTERS, distinct_slots=True)
