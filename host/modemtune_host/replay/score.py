"""A mean reward per packet, and its interval."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from modemtune_host.replay.plan import Plan
from modemtune_host.sim.compare import Estimate

# Draws from one chain are alike, so this is Student's 95% point for about nine independent ones.
_DRAW_DEVIATIONS = 2.3


@dataclass(frozen=True)
class Score:
    """What a policy earned on the drawn channels. The difference of two scores is paired."""

    by_run: NDArray[np.float64]
    by_draw: NDArray[np.float64]  # its mix of schemes, scored on every channel without a run

    def __sub__(self, other: Self) -> "Score":
        return Score(self.by_run - other.by_run, self.by_draw - other.by_draw)

    def corrected(self, surplus: NDArray[np.float64]) -> "Score":
        """Regress out how much better than the whole log each run's stretch went."""
        centred = surplus - surplus.mean()
        slope = centred @ self.by_run / (centred @ centred) if centred.std() > 1e-9 else 0.0
        return Score(self.by_run - slope * surplus, self.by_draw - slope * surplus.mean())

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
        return Estimate(float(self.by_draw.mean() + extra.mean()), float(margin))
