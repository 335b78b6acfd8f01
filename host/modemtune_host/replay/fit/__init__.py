"""Channels that could have produced a log, drawn from the posterior of a hidden Markov model.

At each tick of the clock the channel is at one of a few levels. Gibbs sampling takes turns at
how it moved (`levels`), what each scheme delivers at each level (`delivery`), and what SNR the
receiver reports there (`reports`). A logger that chose by the outcomes and reports in its log adds
a factor to the likelihood that is free of the channel, so its rule need not be known.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from operator import call

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logsumexp

from modemtune_host.replay.fit.delivery import Delivery
from modemtune_host.replay.fit.evidence import LEVELS, Evidence, Floats
from modemtune_host.replay.fit.levels import Levels
from modemtune_host.replay.fit.reports import Reports
from modemtune_host.sim.parallel import in_parallel

__all__ = ["LEVELS", "Channel", "Evidence", "Fit", "fit"]

_SWEEPS = 140  # the first half is warm-up
_SNR_LOG_ODDS = 2.0  # that the SNR tells the level, before a log is seen: it usually does


@dataclass(frozen=True)
class Channel:
    """One possible history."""

    levels: NDArray[np.int8]  # [tick]
    delivery: Floats  # [level, scheme]
    snr_db: Floats  # [level, scheme]: the mean report
    report_error_db: float


@dataclass(frozen=True)
class Fit:
    channels: list[Channel]
    without_snr: list[Channel]  # what the outcomes alone would have given
    snr_trust: float  # the share of `channels` whose level the SNR helped to tell


def fit(logs: Sequence[Evidence], count: int, seed: int, workers: int | None) -> list[Fit]:
    """Draw `count` channels for each log: by its outcomes alone and, if it has one, by its SNR."""
    rngs = [np.random.default_rng([seed, 4]) for _ in logs]
    draws = [
        partial(_draw, evidence, count, own, by_snr=bool(way))
        for evidence, rng in zip(logs, rngs, strict=True)
        for way, own in enumerate(rng.spawn(2) if evidence.has_snr else [rng])
    ]
    drawn = iter(in_parallel(call, draws, workers=workers))
    return [
        _mixed(evidence, plain, next(drawn), rng) if evidence.has_snr else Fit(plain, plain, 0.0)
        for evidence, rng, plain in zip(logs, rngs, drawn, strict=True)
    ]


def _mixed(
    evidence: Evidence, plain: list[Channel], informed: list[Channel], rng: np.random.Generator
) -> Fit:
    """Trust the SNR as far as it helps to predict the outcomes.

    Echoes can spoil a link at any SNR, and levels that were spent on following it would hide that.
    """
    gains = _foresight(evidence, informed) - _foresight(evidence, plain)
    trust = float(expit(gains.sum() + _SNR_LOG_ODDS))
    share = round(trust * len(plain))
    mixed = informed[:share] + plain[share:]
    return Fit([mixed[i] for i in rng.permutation(len(mixed))], plain, trust)


def _draw(evidence: Evidence, count: int, rng: np.random.Generator, by_snr: bool) -> list[Channel]:
    chains = int(np.clip(min(12_000 // len(evidence), 1_000 // len(evidence.worth)), 2, 8))
    # Chains start from fast and slow channels, so that any disagreement widens the intervals.
    guesses = [evidence.guess(spell, by_snr) for spell in np.geomspace(6, 100, chains)]
    levels = Levels(np.array(guesses), evidence.pauses, rng)
    delivery, reports = Delivery(chains, evidence.worth, rng), Reports(chains, evidence, rng)
    channels: list[Channel] = []
    for sweep in range(_SWEEPS):
        counts = evidence.tally(levels.path)
        for _ in range(1 if sweep else 25):
            delivery.update(*counts)
        reports.update(levels.path)
        chances = delivery.chances()
        likelihood = evidence.log_likelihood(chances)
        levels.update(likelihood + reports.log_likelihood() if by_snr else likelihood)
        if sweep >= _SWEEPS // 2:
            channels += map(Channel, levels.path, chances, reports.means(), reports.error_db)
    return [channels[i] for i in rng.choice(len(channels), count, replace=False)]


def _foresight(evidence: Evidence, channels: list[Channel]) -> Floats:
    """Return how well each row would have been predicted from the others, by Watanabe's WAIC."""
    chances = np.array([c.delivery[c.levels[evidence.ticks], evidence.schemes] for c in channels])
    lost = evidence.sent - evidence.arrived
    logs = evidence.arrived * np.log(chances) + lost * np.log1p(-chances)
    return np.asarray(logsumexp(logs, axis=0) - logs.var(axis=0))
