"""What runs earned on the drawn channels, with an interval, and how far the log backs it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import convolve1d, uniform_filter1d
from scipy.special import stdtrit

from modemtune_host.replay.clock import Floats
from modemtune_host.replay.modem import Ints
from modemtune_host.replay.plan import Plan
from modemtune_host.replay.worlds import Worlds
from modemtune_host.sim.compare import Estimate, Summary

FEWEST_TRIES = 10  # of a scheme, for the log to vouch for it
SNR_PROVEN = 0.99  # the trust from which a like SNR counts for as much as a like time
_ALIKE_DB = 2
# Draws from one chain are alike, so this is Student's 95% point for about nine independent ones.
_DRAW_DEVIATIONS = 2.3
# A factor on a policy's margin. What it earns turns on how the channel moves, which no model has
# quite right. tests/host/replay_trials.py prints the share of the margin that each logger needs.
_MISFIT = 1.25


@dataclass(frozen=True)
class Score:
    """What a policy earned on the drawn channels. The difference of two scores is paired."""

    by_run: Floats
    by_draw: Floats  # its mix of schemes over time, scored on every channel without a run
    widening: float = 1.0

    def __sub__(self, other: Self) -> "Score":
        widening = max(self.widening, other.widening)
        return Score(self.by_run - other.by_run, self.by_draw - other.by_draw, widening)

    def corrected(self, surplus: Floats) -> "Score":
        """Regress out how much better than the whole log each run's stretch went."""
        centred = surplus - surplus.mean()
        slope = centred @ self.by_run / (centred @ centred) if centred.std() > 1e-9 else 0.0
        return Score(
            self.by_run - slope * surplus, self.by_draw - slope * surplus.mean(), self.widening
        )

    @property
    def doubt(self) -> float:
        """The part of the margin that comes from not knowing how well each scheme delivers."""
        return _DRAW_DEVIATIONS * float(self.by_draw.std(ddof=1))

    def estimate(self, plan: Plan) -> Estimate:
        """Return the expected reward over the whole log, with a 95% margin."""
        # Draws are cheap and runs are dear, so runs only estimate what the mix does not explain.
        extra = self.by_run - self.by_draw[plan.draws]
        if plan.stretches == 1:
            twins = extra.reshape(-1, 2)
            spread = twins.mean(axis=1).var(ddof=1)
            luck = twins.var(axis=1, ddof=1).mean() / 2
            # What luck leaves unexplained is doubt about how the channel moved: no run mends it.
            variance = spread / len(twins) + max(0, spread - luck)
            freedom = len(twins) - 1
        elif plan.sampled < plan.runs:
            variance = extra.reshape(plan.sampled, -1).var(axis=1, ddof=1).mean() / plan.runs
            freedom = plan.runs - plan.sampled
        else:  # neighbouring stretches stand in for repeats of one
            variance = (np.diff(extra) ** 2).mean() / 2 / (plan.runs - 2)
            freedom = 2 * (plan.runs - 2) // 3
        margin = np.hypot(self.doubt, stdtrit(freedom, 0.975) * variance**0.5)
        return Estimate(float(self.by_draw.mean() + extra.mean()), float(self.widening * margin))


@dataclass(frozen=True)
class Runs:
    """One policy's runs. Its curves are [stretch, bin], over all the runs of each stretch."""

    score: Score
    mix: Floats  # [stretch, bin, scheme]: shares of all that it spent
    earned: Floats  # for each unit spent
    backed: float  # the share of its spending on schemes that the log tried in like conditions
    seconds: Floats  # that each of its decisions took, in one run

    @property
    def spent(self) -> Floats:
        return np.asarray(self.mix.sum(axis=2))


class Scorer:
    def __init__(self, worlds: Worlds, snr_trust: float) -> None:
        self.worlds, self.log, self.plan = worlds, worlds.log, worlds.plan
        self.means = worlds.fixed()
        self.surplus = self._surplus()
        self.vouched = self._vouched(snr_trust > SNR_PROVEN)

    def fixed(self, scheme: int) -> Score:
        means = self.means[..., scheme]
        score = Score(means[self.plan.draws, self.plan.stretch_of_run], means.mean(axis=1))
        return score.corrected(self.surplus[:, scheme])

    def always(self, scheme: int) -> Runs:
        """Return the runs of one scheme, which need not be played."""
        mix, worlds = np.zeros(self.vouched.shape), self.worlds
        mix[..., scheme] = worlds.widths / self.plan.sampled
        # Its curve is over the channels that the policies' runs met, so that the two compare.
        draws, stretches = self.plan.draws, self.plan.stretch_of_run
        shares, rewards = worlds.shares[draws, stretches], worlds.rewards[draws, :, scheme]
        earned = np.zeros(mix.shape[:2])
        np.add.at(earned, stretches, np.einsum("rbl,rl->rb", shares, rewards))
        earned /= np.bincount(stretches)[:, None]
        backed = float(mix[self.vouched].sum())
        return Runs(self.fixed(scheme), mix, earned, backed, np.zeros(1))

    def runs(self, played: Sequence[Summary]) -> Runs:
        stretches, edges_s = self.plan.stretch_of_run, self.worlds.edges_s
        mix, bits = np.zeros(self.vouched.shape), np.zeros(self.vouched.shape[:2])
        for stretch, trace in zip(stretches, (run.first for run in played), strict=True):
            bins = edges_s[1:-1].searchsorted(trace.moments, "right")
            np.add.at(mix[stretch], (bins, trace.choices), trace.spent)
            np.add.at(bits[stretch], bins, trace.earned * trace.spent)
        spent = mix.sum(axis=2)
        mix /= spent.sum()
        # The whole log's bits over its seconds, in which a stretch counts by what was spent there
        overall, weights = bits.sum() / spent.sum(), spent.sum(axis=1) / spent.sum(axis=1).mean()
        rewards = np.array([run.first.reward for run in played])
        by_run = overall + (rewards - overall) * weights[stretches]
        score = Score(by_run, self.worlds.mixed(mix), _MISFIT)
        # A run that used up its packets says nothing of the time that was left.
        reached = min(np.mean([run.first.moments[-1] for run in played]) / edges_s[-1] * 2, 1)
        return Runs(
            score.corrected(self.surplus @ mix.sum(axis=(0, 1))),
            mix,
            bits / np.maximum(spent, 1e-300),
            float(mix[self.vouched].sum() * reached),
            played[0].seconds,
        )

    def _vouched(self, by_snr: bool) -> NDArray[np.bool_]:
        """Return whether the log tried each scheme in like conditions, by [stretch, bin]."""
        log, plan, edges_s = self.log, self.plan, self.worlds.edges_s
        rows = plan.fitted_rows
        span = len(log) // plan.stretches
        reach = max(min(100, len(log) // 6), span // 10, 2 * int(np.count_nonzero(log.sent)))
        # One sorted line of every (scheme, row) tried, with the schemes out of each other's reach.
        lane = len(log) + 2 * reach + 1
        tries = np.sort(log.chosen[rows] * lane + rows)
        middles = np.unique(plan.starts)[:, None] + (edges_s[:-1] + edges_s[1:]) / 2 / plan.tick_s
        at = plan.ticks.searchsorted(middles).clip(max=len(log) - 1)
        asked = at[..., None] + np.arange(len(log.sent)) * lane
        before, after = tries.searchsorted([asked - reach, asked + reach])
        alike = (after > before) | (by_snr and self._tried_at_snr_of(at))
        return np.asarray(alike & (log.sent >= FEWEST_TRIES))

    def _tried_at_snr_of(self, rows: Ints) -> NDArray[np.bool_]:
        """Return whether each scheme was tried often at about the SNR of each of some rows."""
        log, heard = self.log, np.flatnonzero(np.isfinite(self.log.snr_db))
        snr_db = np.interp(np.arange(len(log)), heard, uniform_filter1d(log.snr_db[heard], 5))
        band = np.rint(snr_db - snr_db.min()).astype(np.intp)
        tries = np.zeros((band.max() + 1, len(log.sent)))
        np.add.at(tries, (band, log.chosen), log.packets)
        near = convolve1d(tries, np.ones(2 * _ALIKE_DB + 1), axis=0, mode="constant")
        return np.asarray(near[band[rows]] >= FEWEST_TRIES)

    def _surplus(self) -> Floats:
        """Return what each scheme earned in each run's stretch, beyond its mean over the whole log.

        Through this, the rows that are not replayed still tell how typical the sample is.
        """
        log, plan = self.log, self.plan
        surplus = np.zeros((plan.runs, len(log.sent)))
        if plan.sampled < plan.stretches:
            sent = np.maximum(log.sent, 1)
            beyond = log.delivered - log.packets * (log.arrived / sent)[log.chosen]
            for run, rows in enumerate(map(plan.rows, plan.starts)):
                surplus[run] = np.bincount(log.chosen[rows], beyond[rows], len(sent))
            surplus *= log.blank.worth / sent
        return surplus
