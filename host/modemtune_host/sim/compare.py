"""Many seeded runs of several policies, on all cores, summed up with confidence intervals."""

import os
import signal
from collections import Counter, deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Executor, Future, ProcessPoolExecutor
from dataclasses import dataclass
from itertools import product
from time import perf_counter
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from modemtune_host.sim.loop import Floats, Trace, Tuner, World, run

Setup = Callable[[int], tuple[Tuner, World]]  # from a seed; it must survive pickling
_SLOTS = 200
_QUEUED_ON_A_CLUSTER = 1000


@dataclass(frozen=True)
class Estimate:
    """A mean over runs, with the half-width of its 95% Student interval."""

    mean: float
    margin: float | None  # None after a single run

    @classmethod
    def of(cls, values: ArrayLike) -> Self:
        runs = np.asarray(values, float)
        margin = _student(len(runs)) * runs.std(ddof=1) if len(runs) > 1 else None
        return cls(float(runs.mean()), None if margin is None else float(margin))

    def __format__(self, spec: str) -> str:
        margin = "" if self.margin is None else f" ± {self.margin:{spec}}"
        return f"{self.mean:{spec}}{margin}"


def _student(runs: int) -> float:
    """Return the half-width of a mean's 95% interval, in standard deviations of one run."""
    from scipy.special import stdtrit

    return float(stdtrit(runs - 1, 0.975) / np.sqrt(runs))


class Summary:
    """One policy's runs. Curves are over all runs, step by step or, by the clock, in even slots."""

    def __init__(self, first: Trace, seconds: Floats, slots: Floats) -> None:
        self.first = first  # the run with the first seed
        self.seconds = seconds  # spent in the tuner at each step of that run
        self.runs: list[tuple[float, float, float]] = []  # the reward, the optimum, and all spent
        self.choices: Counter[int] = Counter()
        self.slots = slots  # the moment at which each begins
        self._sums = np.zeros((3, len(slots)))

    def add(self, trace: Trace) -> None:
        self.runs.append((trace.reward, trace.optimum, float(trace.spent.sum())))
        self.choices.update(trace.choices.tolist())
        ones = np.ones(len(trace.spent))
        slot = np.searchsorted(self.slots, trace.moments, "right") - 1
        for sums, values in zip(self._sums, (trace.earned, trace.possible, ones), strict=True):
            sums += np.bincount(slot, values * trace.spent, len(sums))

    @property
    def spent(self) -> Floats:
        """What a run spends in each slot."""
        return np.asarray(self._sums[2] / len(self.runs))

    @property
    def earned(self) -> Floats:
        return np.asarray(self._sums[0] / np.maximum(self._sums[2], 1e-300))

    @property
    def possible(self) -> Floats:
        return np.asarray(self._sums[1] / np.maximum(self._sums[2], 1e-300))

    @property
    def regret(self) -> Floats:
        """What has been lost to the oracle so far."""
        return np.cumsum((self.possible - self.earned) * self.spent)

    @property
    def reward(self) -> Estimate:
        """All that a run earns over all that it spends."""
        return Estimate.of([reward for reward, _, _ in self.runs])

    @property
    def optimum(self) -> float:
        """The reward of an oracle that spends as much at the same moments."""
        return float(np.mean([optimum for _, optimum, _ in self.runs]))

    @property
    def most_used(self) -> tuple[int, float]:
        """The commonest choice, and its share of all."""
        choice, count = self.choices.most_common(1)[0]
        return choice, count / self.choices.total()

    @property
    def total_regret(self) -> Estimate:
        return Estimate.of([(optimum - reward) * spent for reward, optimum, spent in self.runs])

    @property
    def share(self) -> Estimate | None:
        """The fraction of an oracle's reward, or None where nothing could get through."""
        shares = [reward / optimum for reward, optimum, _ in self.runs if optimum > 0]
        return Estimate.of(shares) if shares else None


@dataclass(frozen=True)
class Comparison:
    policies: dict[str, Summary]
    steps: int
    seeds: Sequence[int]

    def ranked(self) -> list[str]:
        """Return the policies' names, the best first."""
        rewards = {
            name: np.mean(summary.runs, axis=0)[0] for name, summary in self.policies.items()
        }
        return sorted(rewards, key=lambda name: -rewards[name])

    def lead(self, name: str, other: str) -> Estimate:
        """Return by how much the reward of `name` exceeds `other`'s, paired seed by seed."""
        ours, theirs = (np.array(self.policies[n].runs)[:, 0] for n in (name, other))
        return Estimate.of(ours - theirs)


class _Timed:
    """A tuner, with the time that it takes at each step."""

    def __init__(self, tuner: Any) -> None:
        self.tuner = tuner
        self.seconds: list[float] = []

    def choose(self) -> int:
        start = perf_counter()
        choice: int = self.tuner.choose()
        self.seconds.append(perf_counter() - start)
        return choice

    def observe(self, *report: Any) -> None:
        start = perf_counter()
        self.tuner.observe(*report)
        self.seconds[-1] += perf_counter() - start

    def elapse(self, ms: int) -> None:
        self.tuner.elapse(ms)


_Result = tuple[Trace, Floats]
_worker_setups: dict[str, Setup] = {}


def _play(setup: Setup, seed: int, steps: int) -> _Result:
    tuner, world = setup(seed)
    timed = _Timed(tuner)
    return run(timed, world, steps), np.array(timed.seconds)


def _start_worker(setups: Mapping[str, Setup]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C ends a worker without a traceback
    _worker_setups.update(setups)


def _work(seed: int, name: str, steps: int) -> _Result:
    return _play(_worker_setups[name], seed, steps)


def _results(
    setups: Mapping[str, Setup],
    steps: int,
    seeds: Sequence[int],
    workers: int,
    executor: Executor | None,
) -> Iterator[_Result]:
    jobs = product(seeds, setups)
    if executor:
        futures = (executor.submit(_play, setups[name], seed, steps) for seed, name in jobs)
        yield from _in_order(futures, _QUEUED_ON_A_CLUSTER)
    elif workers == 1:
        yield from (_play(setups[name], seed, steps) for seed, name in jobs)
    else:
        with ProcessPoolExecutor(workers, initializer=_start_worker, initargs=(setups,)) as pool:
            yield from _in_order((pool.submit(_work, *job, steps) for job in jobs), 8 * workers)


def _in_order(futures: Iterator[Future[_Result]], most: int) -> Iterator[_Result]:
    # Not `Executor.map`: it queues every job at once, and its cancelling trips over Ctrl-C.
    queued: deque[Future[_Result]] = deque()
    for future in futures:
        queued.append(future)
        if len(queued) > most:
            yield queued.popleft().result()
    while queued:
        yield queued.popleft().result()


def compare(
    setups: Mapping[str, Setup],
    steps: int,
    seeds: Sequence[int],
    advance: Callable[[], object] | None = None,
    workers: int | None = None,
    duration_s: float = 0,
    executor: Executor | None = None,
) -> Comparison:
    """Run every policy with every seed, and call `advance` after each run.

    The result is the same for any number of `workers`, which is one for each core by default,
    and on an `executor`, such as Dask's, which then takes their place.
    Worlds that have a clock need their `duration_s`, over which the curves are drawn.
    """
    if not setups or not seeds or steps < 1:
        raise ValueError("a comparison needs at least one policy, one run and one step")
    workers = min(workers or os.cpu_count() or 1, len(setups) * len(seeds))
    policies: dict[str, Summary] = {}
    slots = np.linspace(0, duration_s or steps, _SLOTS if duration_s else steps, endpoint=False)
    results = _results(setups, steps, seeds, workers, executor)
    for (trace, seconds), (_, name) in zip(results, product(seeds, setups), strict=True):
        if name not in policies:
            policies[name] = Summary(trace, seconds, slots)
        policies[name].add(trace)
        if advance:
            advance()
    return Comparison(policies, steps, seeds)
