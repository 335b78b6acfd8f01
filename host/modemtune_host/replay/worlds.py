"""The drawn channels as worlds that a policy can run in, with the log's own pauses."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from modemtune_host.replay.clock import Floats
from modemtune_host.replay.fit import LEVELS, Channel, Evidence
from modemtune_host.replay.log import Log
from modemtune_host.replay.modem import Ints
from modemtune_host.replay.plan import Plan
from modemtune_host.sim.link.channels import Link, Seed
from modemtune_host.sim.turns import Outcome

_BINS = 128  # of time, over all the replayed stretches


def evidence_of(log: Log, plan: Plan) -> tuple[Ints, Evidence]:
    """Return the schemes tried in the fitted ticks, and what the log says of them."""
    rows = plan.fitted_rows
    tried, schemes = np.unique(log.chosen[rows], return_inverse=True)
    ticks = plan.fitted.searchsorted(plan.ticks[rows])
    silent = np.bincount(ticks, log.clock.pauses_s[rows] / plan.tick_s, len(plan.fitted))
    pauses = np.where(np.diff(plan.fitted, prepend=0) > 1, np.inf, silent)
    outcomes = log.packets[rows], log.delivered[rows], log.snr_db[rows]
    return tried, Evidence(log.blank.worth[tried], pauses, ticks, schemes, *outcomes)


def link_of(log: Log, tried: Ints, channel: Channel, with_reports: bool) -> Link:
    """Return a link whose phases are the channel's levels. Untried schemes deliver nothing."""
    delivery, snr_db = np.zeros((2, LEVELS, len(log.sent)))
    delivery[:, tried], snr_db[:, tried] = channel.delivery, channel.snr_db
    return replace(
        log.blank,
        phases=list(delivery),
        packets_per_phase=1,
        snr_db=list(snr_db) if with_reports else (),
        report_error_db=float(channel.report_error_db),
        report_limit_db=100,
        reported_losses=log.reported_losses,
        burst=1 if log.clock.idle_s else 0,
        pause_s=(log.clock.idle_s, log.clock.idle_s),
    )


@dataclass(frozen=True)
class Stretch:
    """What one run meets."""

    link: Link
    paused_s: Floats  # all the log's pauses up to each of the link's phases

    def world(self, seed: Seed) -> "_Pausing":
        return _Pausing(self, seed)


class _Pausing:
    """A link's world, whose tuner is also told of each pause that the log's modem made."""

    def __init__(self, stretch: Stretch, seed: Seed) -> None:
        self.world, self.phase_s = stretch.link.world(seed), stretch.link.seconds_per_phase
        self.paused_ms: list[int] = (1000 * stretch.paused_s).astype(int).tolist()
        self.told_ms = self.paused_ms[0]

    def play(self, choice: int) -> Outcome:
        outcome = self.world.play(choice)
        if not outcome.last:
            due_ms = self.paused_ms[
                min(int(self.world.seconds / self.phase_s), len(self.paused_ms) - 1)
            ]
            outcome.pause_ms += due_ms - self.told_ms
            self.told_ms = due_ms
        return outcome


class Worlds:
    """The drawn channels over the replayed stretches, each of which is cut into a few bins."""

    def __init__(
        self, log: Log, plan: Plan, links: Sequence[Link], channels: Sequence[Channel]
    ) -> None:
        self.log, self.plan, self.links = log, plan, links
        self.bins = int(np.clip(_BINS // plan.sampled, 1, plan.length))
        ticks = plan.fitted.searchsorted(np.unique(plan.starts))[:, None] + np.arange(plan.length)
        self.levels = np.array([channel.levels[ticks] for channel in channels])
        bin_of = np.arange(plan.length) * self.bins // plan.length
        cells = (bin_of + self.bins * np.arange(plan.sampled)[:, None]) * LEVELS
        size = plan.sampled * self.bins * LEVELS
        counts = np.array([np.bincount((cells + d).ravel(), minlength=size) for d in self.levels])
        counts = counts.reshape(len(channels), plan.sampled, self.bins, LEVELS)
        self.widths = np.bincount(bin_of) / plan.length  # of each bin, as a share of a stretch
        self.edges_s = np.append(0, self.widths.cumsum()) * plan.length * plan.tick_s
        self.shares = counts / counts.sum(axis=3, keepdims=True)  # [draw, stretch, bin, level]
        self.rewards = np.array([list(map(link.rewards, range(LEVELS))) for link in links])

    def stretches(self) -> list[Stretch]:
        """Return what each run meets."""
        plan, result = self.plan, []
        paused_s = np.bincount(plan.ticks, self.log.clock.pauses_s, plan.fitted[-1] + 1).cumsum()
        for draw, stretch, start in zip(plan.draws, plan.stretch_of_run, plan.starts, strict=True):
            link, levels = self.links[draw], self.levels[draw, stretch].tolist()
            link = replace(
                link,
                phases=[link.phases[level] for level in levels],
                snr_db=[link.snr_db[level] for level in levels] if link.snr_db else (),
                seconds_per_phase=plan.tick_s,
            )
            result.append(Stretch(link, paused_s[start : start + plan.length]))
        return result

    def fixed(self) -> Floats:
        """Return what each scheme earns, as [draw, stretch, scheme]."""
        return np.asarray(self.widths @ self.shares @ self.rewards)

    def mixed(self, mix: Floats) -> Floats:
        """Return what each draw gives for spending in the shares [stretch, bin, scheme]."""
        shares = self.shares.reshape(len(self.shares), -1, LEVELS).swapaxes(1, 2)
        return np.asarray((shares @ mix.reshape(-1, mix.shape[2]) * self.rewards).sum(axis=(1, 2)))
