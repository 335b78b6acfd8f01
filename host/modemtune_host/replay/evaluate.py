"""Run policies on channels that could have produced a log, and score them with intervals."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from modemtune.link import POLICIES, LinkTuner
from modemtune.schemes import rate_table
from modemtune_host.replay.log import Log
from modemtune_host.replay.plan import DRAWS, Plan
from modemtune_host.replay.posterior import Channel, draw_channels
from modemtune_host.replay.score import Score
from modemtune_host.sim import rivals
from modemtune_host.sim.channels import Link
from modemtune_host.sim.compare import compare
from modemtune_host.sim.loop import Tuner, World

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]

FEWEST_PACKETS = 30  # in a log
FEWEST_TRIES = 10  # of a scheme, for the log to vouch for it
# The published model policies cost many times more than all the others, so they run on request.
# So do the rules that live on SNR reports, which a replay does not give them.
USUAL_POLICIES = tuple(
    name for name in rivals.NAMES if not name.endswith("+model") and name not in rivals.TABLE_RIVALS
)


@dataclass(frozen=True)
class Runs:
    """One policy's runs. Arrays are [run, packet]."""

    score: Score
    choices: Ints
    earned: Floats
    seconds: Floats
    backed: float  # the share of its choices that the log tried at about the same time


@dataclass(frozen=True)
class Replay:
    """Empty but for the log and the plan, where the log has nothing to compare."""

    log: Log
    plan: Plan
    policies: Mapping[str, Runs]
    fixed: Mapping[int, Score]  # by scheme
    best: int | None = None
    best_fixed: Runs | None = None


def evaluate(
    log: Log,
    plan: Plan,
    policies: Sequence[str] = USUAL_POLICIES,
    seed: int = 1,
    advance: Callable[[], object] | None = None,
    workers: int | None = None,
) -> Replay:
    """Replay a log, and call `advance` after each run of each policy."""
    for name in policies:
        rivals.make(name, log.modem.schemes, seed, **log.tuner_options)  # refuse before the work
    tried, logged = np.unique(log.chosen[plan.fitted], return_inverse=True)
    delivered = log.delivered[plan.fitted]
    if len(log) < FEWEST_PACKETS or len(tried) < 2 or not delivered.any():
        return Replay(log, plan, {}, {})
    if log.modem.schemes.bandwidth_hz and len(tried) < len(log.modem.schemes):
        policies = [name for name in policies if not name.startswith("g-ors")]
    rng = np.random.default_rng([seed, 4])
    channels = draw_channels(logged, delivered, log.modem.worth[tried], DRAWS, rng)
    worlds = _Worlds(log, plan, tried, channels)

    fixed = {scheme: worlds.fixed_score(scheme) for scheme in tried.tolist()}
    vouched = [scheme for scheme in fixed if log.sent[scheme] >= FEWEST_TRIES] or list(fixed)
    best = max(vouched, key=lambda scheme: fixed[scheme].by_draw.mean())

    # Each run is entered as a contestant of its own, since its whole trace is needed.
    setups = {
        f"{name} {run}": partial(_setup, name, log.tuner_options, tried, link, run)
        for name in policies
        for run, link in enumerate(worlds.links)
    }
    played = compare(setups, plan.packets, [seed], advance, workers).policies if setups else {}
    results = {}
    for name in policies:
        runs = [played[f"{name} {run}"] for run in range(plan.runs)]
        choices = np.array([run.first.choices for run in runs])
        results[name] = worlds.runs(choices, np.array([run.seconds for run in runs]))
    always = np.full((plan.runs, plan.packets), best)
    return Replay(log, plan, results, fixed, best, worlds.runs(always, np.zeros(always.shape)))


class _Worlds:
    """The drawn channels over the replayed stretches."""

    def __init__(self, log: Log, plan: Plan, tried: Ints, channels: Sequence[Channel]) -> None:
        self.log, self.plan = log, plan
        offsets = np.searchsorted(plan.fitted, plan.starts)
        self.states = np.array(
            [
                channels[d].states[at : at + plan.packets]
                for d, at in zip(plan.draws, offsets, strict=True)
            ]
        )
        links, rewards, means = [], [], []
        for channel in channels:
            delivery = np.zeros((len(channel.delivery), len(log.modem.schemes)))
            delivery[:, tried] = channel.delivery
            link = replace(log.modem, phases=list(delivery), packets_per_phase=1)
            rewards.append(np.array([link.rewards(state) for state in range(len(delivery))]))
            spent = [
                np.bincount(channel.states[at : at + plan.packets], minlength=len(delivery))
                for at in np.unique(offsets)
            ]
            means.append(np.array(spent) @ rewards[-1] / plan.packets)
            links.append(link)
        self.links = [
            replace(links[draw], phases=[links[draw].phases[state] for state in states])
            for draw, states in zip(plan.draws, self.states, strict=True)
        ]
        self.rewards = np.array(rewards)  # [draw, state, scheme]
        self.means = np.array(means)  # [draw, stretch, scheme]
        self.stretch = np.unique(offsets, return_inverse=True)[1]  # by run
        self.surplus = _surplus(log, plan)
        # One sorted line of every (scheme, time) tried, with the schemes out of each other's reach.
        self.reach = max(100, plan.packets // 10, 2 * len(tried))
        self.lane = len(log) + 2 * self.reach
        self.tries = np.sort(log.chosen[plan.fitted] * self.lane + plan.fitted)

    def fixed_score(self, scheme: int) -> Score:
        means = self.means[..., scheme]
        score = Score(means[self.plan.draws, self.stretch], means.mean(axis=1))
        return score.corrected(self.surplus[:, scheme])

    def runs(self, choices: Ints, seconds: Floats) -> Runs:
        earned = self.rewards[self.plan.draws[:, None], self.states, choices]
        shares = np.zeros(self.means.shape[1:])
        np.add.at(shares, (self.stretch[:, None], choices), 1 / choices.size)
        score = Score(earned.mean(axis=1), np.tensordot(self.means, shares))
        score = score.corrected(self.surplus @ shares.sum(axis=0))
        return Runs(score, choices, earned, seconds, self._backed(choices))

    def _backed(self, choices: Ints) -> float:
        asked = choices * self.lane + self.plan.starts[:, None] + np.arange(self.plan.packets)
        before, after = np.searchsorted(self.tries, [asked - self.reach, asked + self.reach])
        return float(np.mean((after > before) & (self.log.sent[choices] >= FEWEST_TRIES)))


def _surplus(log: Log, plan: Plan) -> Floats:
    """Return what each scheme earned in each run's stretch, beyond its mean over the whole log.

    Through this, the rows that are not replayed still tell how typical the sample is.
    """
    surplus = np.zeros((plan.runs, len(log.sent)))
    if plan.sampled < plan.stretches:
        sent = np.maximum(log.sent, 1)
        for run, start in enumerate(plan.starts):
            part = slice(start, start + plan.packets)
            beyond = log.delivered[part] - (log.arrived / sent)[log.chosen[part]]
            surplus[run] = np.bincount(log.chosen[part], beyond, len(sent)) * log.modem.worth / sent
    return surplus


def _setup(
    name: str, options: Mapping[str, Any], tried: Ints, link: Link, run: int, seed: int
) -> tuple[Tuner, World]:
    own_seed = (seed * 1000 + run) % 2**30
    if name not in POLICIES and len(tried) < len(link.schemes):
        return _Confined(name, link, tried.tolist(), own_seed), link.world([seed, run])
    tuner = rivals.make(name, link.schemes, own_seed, **options)
    if isinstance(tuner, LinkTuner):
        tuner.mask(np.setdiff1d(range(len(link.schemes)), tried).tolist())
    return tuner, link.world([seed, run])


class _Confined:
    """A rival has no mask, so it gets a table of the schemes tried, with their worth as rates."""

    def __init__(self, name: str, link: Link, tried: list[int], seed: int) -> None:
        worth = link.worth[tried]
        rates = np.ceil(worth / worth.max() * 10**9).astype(int).tolist()
        sheet = np.round(rivals.data_sheet(link.schemes)[tried]).clip(-100, 100).tolist()
        self.rival: Any = rivals.make(name, rate_table(rates, needed_snr_db=sheet), seed)
        self.tried = tried
        self.position = {scheme: i for i, scheme in enumerate(tried)}

    def choose(self) -> int:
        return self.tried[int(self.rival.choose())]

    def observe(self, scheme: int, *outcome: int) -> None:
        self.rival.observe(self.position[scheme], *outcome)

    def elapse(self, ms: int) -> None:
        self.rival.elapse(ms)
