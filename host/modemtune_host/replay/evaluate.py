"""Run policies on channels that could have produced a log, and score them with intervals."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from modemtune.link import POLICIES, LinkTuner
from modemtune.schemes import rate_table
from modemtune_host.replay.fit import Channel, Evidence, Fit, fit
from modemtune_host.replay.log import Log
from modemtune_host.replay.modem import Ints
from modemtune_host.replay.plan import DRAWS, Plan
from modemtune_host.replay.score import FEWEST_TRIES, Runs, Score, Scorer
from modemtune_host.replay.worlds import Stretch, Worlds, evidence_of, link_of
from modemtune_host.sim import rivals
from modemtune_host.sim.compare import compare
from modemtune_host.sim.link import policies
from modemtune_host.sim.link.channels import Link
from modemtune_host.sim.loop import Tuner, World

FEWEST_PACKETS = 30  # in a log
# The published model policies cost many times more than all the others, so they run on request.
USUAL_POLICIES = tuple(name for name in rivals.NAMES if not name.endswith("+model"))
_LONGEST_RUN = 20  # times the planned packets, for a policy that keeps to very short ones


@dataclass(frozen=True)
class Replay:
    """Empty but for the log and the plan, where the log has nothing to compare."""

    log: Log
    plan: Plan
    obstacle: str = ""  # why that is
    policies: Mapping[str, Runs] = field(default_factory=dict)
    fixed: Mapping[int, Score] = field(default_factory=dict)  # by scheme
    best: int | None = None
    best_fixed: Runs | None = None
    typical: tuple[Link, Ints] | None = None  # one channel: its levels, and the level at each tick
    snr_trust: float | None = None  # None where the log has no reports
    doubt_without_snr: float = 1.0  # in the first policy's figure, over the doubt with it


def evaluate(
    log: Log,
    plan: Plan,
    names: Sequence[str],
    seed: int = 1,
    advance: Callable[[], object] | None = None,
    workers: int | None = None,
) -> Replay:
    """Replay a log, and call `advance` after each run of each policy."""
    return evaluate_all([log], [plan], names, seed, advance, workers)[0]


def evaluate_all(
    logs: Sequence[Log],
    plans: Sequence[Plan],
    names: Sequence[str],
    seed: int = 1,
    advance: Callable[[], object] | None = None,
    workers: int | None = None,
) -> list[Replay]:
    """As `evaluate` for each log. A fit uses two cores at most, so several run at once."""
    for log, name in product(logs, names):  # refuse before the work
        policies.make(name, log.blank.schemes, seed, **log.modem.timed.tuner_options)
    samples = list(map(evidence_of, logs, plans))
    obstacles = list(map(_obstacle, logs, samples))
    usable = [sample[1] for sample, why in zip(samples, obstacles, strict=True) if not why]
    fits = iter(fit(usable, DRAWS, seed, workers))
    return [
        Replay(log, plan, why)
        if why
        else _played(log, plan, sample, next(fits), names, seed, advance, workers)
        for log, plan, sample, why in zip(logs, plans, samples, obstacles, strict=True)
    ]


def _played(
    log: Log,
    plan: Plan,
    sample: tuple[Ints, Evidence],
    fitted: Fit,
    names: Sequence[str],
    seed: int,
    advance: Callable[[], object] | None,
    workers: int | None,
) -> Replay:
    schemes, options = log.blank.schemes, log.modem.timed.tuner_options
    tried, evidence = sample
    if schemes.bandwidth_hz and len(tried) < len(schemes):
        names = [name for name in names if not name.startswith("g-ors")]

    def worlds_of(channels: Sequence[Channel]) -> Worlds:
        links = [link_of(log, tried, channel, evidence.has_snr) for channel in channels]
        return Worlds(log, plan, links, channels)

    worlds = worlds_of(fitted.channels)
    scorer = Scorer(worlds, fitted.snr_trust)
    fixed = {scheme: scorer.fixed(scheme) for scheme in tried.tolist()}
    vouched = [scheme for scheme in fixed if log.sent[scheme] >= FEWEST_TRIES] or list(fixed)
    best = max(vouched, key=lambda scheme: fixed[scheme].by_draw.mean())

    # Each run is entered as a contestant of its own, since its whole trace is needed.
    stretches = worlds.stretches()
    setups = {
        f"{name} {run}": partial(_setup, name, options, tried, stretch, run)
        for name in names
        for run, stretch in enumerate(stretches)
    }
    steps, seconds = _LONGEST_RUN * plan.packets, stretches[0].link.seconds
    played = compare(setups, steps, [seed], advance, workers, seconds).policies if setups else {}
    results = {
        name: scorer.runs([played[f"{name} {run}"] for run in range(plan.runs)]) for name in names
    }
    always = scorer.always(best)
    subject = next(iter(results.values()), always)
    values = worlds.mixed(subject.mix)
    middle = int(values.argsort()[len(values) // 2])
    typical = worlds.links[middle], fitted.channels[middle].levels.astype(np.intp)
    if not evidence.has_snr:
        return Replay(log, plan, "", results, fixed, best, always, typical)
    ratio = worlds_of(fitted.without_snr).mixed(subject.mix).std() / (values.std() + 1e-12)
    return Replay(log, plan, "", results, fixed, best, always, typical, fitted.snr_trust, ratio)


def _obstacle(log: Log, sample: tuple[Ints, Evidence]) -> str:
    tried, evidence = sample
    if not log.arrived.any():
        return "Nothing was delivered, so there is nothing to compare."
    if np.count_nonzero(log.sent) < 2:
        return "Only one scheme was tried, so the log cannot tell what choosing would have gained."
    if log.sent.sum() < FEWEST_PACKETS:
        return f"Too thin to tell: a replay needs at least {FEWEST_PACKETS} packets."
    if (log.arrived == log.sent).all():
        return (
            "No estimate, since no packet in the log was lost. A receiver's own log lacks the "
            "packets that it never heard: add them from the sender's. If none was lost, the "
            "fastest scheme is the best, and there is nothing to tune."
        )
    if len(tried) < 2 or not evidence.arrived.any():
        return "Too thin to tell: the sampled stretches hold just one scheme, or no delivery."
    return ""


def _setup(
    name: str, options: Mapping[str, Any], tried: Ints, stretch: Stretch, run: int, seed: int
) -> tuple[Tuner, World]:
    link, own_seed = stretch.link, (seed * 1000 + run) % 2**30
    if name not in POLICIES and len(tried) < len(link.schemes):
        return _Confined(name, link, tried.tolist(), own_seed), stretch.world([seed, run])
    tuner = policies.make(name, link.schemes, own_seed, **options)
    if isinstance(tuner, LinkTuner):
        tuner.mask(np.setdiff1d(range(len(link.schemes)), tried).tolist())
    return tuner, stretch.world([seed, run])


class _Confined:
    """A rival has no mask, so it gets a table of the schemes tried, with their worth as rates."""

    def __init__(self, name: str, link: Link, tried: list[int], seed: int) -> None:
        worth = link.worth[tried]
        rates = np.ceil(worth / worth.max() * 10**9).astype(int).tolist()
        sheet = np.round(rivals.data_sheet(link.schemes)[tried]).clip(-100, 100).tolist()
        self.rival: Any = policies.make(name, rate_table(rates, needed_snr_db=sheet), seed)
        self.tried = tried
        self.position = {scheme: i for i, scheme in enumerate(tried)}

    def choose(self) -> int:
        return self.tried[int(self.rival.choose())]

    def observe(self, scheme: int, *outcome: int) -> None:
        self.rival.observe(self.position[scheme], *outcome)

    def elapse(self, ms: int) -> None:
        self.rival.elapse(ms)
