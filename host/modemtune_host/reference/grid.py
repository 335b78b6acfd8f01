"""The channel models for a grid, in float64. `modemtune.link.grid.channel` gives the formula."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from modemtune.link.grid import fitted
from modemtune.schemes import Schemes
from modemtune_host.reference.link import Floats, needs, weakness

_NATS_PER_DB = np.log(10) / 10
_WALL = 40
_MEASURED = 300 / 1024  # the deviation of an edge that was measured, in nats


def _logs(values: Sequence[int], least: float) -> tuple[float, float]:
    logs = np.log([value for value in values if value] or [1])
    return float(logs.mean()), float(np.hypot(logs.std(), least))


def _place(value: Floats, axis: Sequence[int]) -> Floats:
    width = np.hypot(np.std(axis), np.mean(axis) / 10) or 1
    return np.asarray((value - np.mean(axis)) / width)


def _edge(t: float, mean: float, deviation: float, measured: int) -> float:
    """Return an edge's logarithm. Around a measurement, the grid's deviation is in the tails."""
    if not measured:
        return mean + t * deviation
    return float(np.log(measured) + t * (min(deviation, _MEASURED) + t * t / 16 * deviation))


@dataclass(frozen=True)
class Channel:
    """`kind` is "soft", "hard" or "hill". The spread and span are in samples, or 0 if unknown."""

    schemes: Schemes
    kind: str
    spread: int = 0
    span: int = 0

    def delivery(self, parameters: Sequence[float], snr_db: float | None = None) -> Floats:
        """Return each scheme's, for six standard normal parameters and a change of reported SNR."""
        doppler, echo, loss, peak, noise, gain = parameters
        schemes, hard = self.schemes, self.kind == "hard"
        n, y = np.array([schemes.ofdm(scheme) for scheme in range(len(schemes))], float).T
        across, along = _place(n, schemes.subcarriers), _place(y, schemes.prefixes)
        median = fitted.LOSS if self.kind == "soft" else fitted.HARD_LOSS
        f = median / 1024 * np.exp(loss * fitted.LOSS_DOUBT / 1024)
        if self.kind == "hill":
            apart = np.hypot(across - doppler, along - echo)
            f, x = f + (apart * fitted.HILL_NARROWNESS / 1000) ** 2, np.full(len(n), -np.inf)
        else:
            f = f + hard * ((across - peak) * fitted.NARROWNESS / 1000) ** 2
            x = self._interference(n, y, doppler, echo)
        if snr_db is not None or len(schemes) > schemes.per_mode:
            weak = weakness(schemes).repeat(schemes.per_mode)
            load = needs(schemes, 1).repeat(schemes.per_mode) - weak
            real_db = np.clip((1 + gain) / 2, 0, 1) * (snr_db or 0)
            x = np.logaddexp(x, noise - fitted.QUIET / 1024 + (weak - real_db) * _NATS_PER_DB)
            x = x + (load - load.mean()) * _NATS_PER_DB
        slope = _WALL if hard else fitted.SLOPE / 1000
        return np.asarray(np.exp(-f - np.logaddexp(0, slope * x)))

    def _interference(self, n: Floats, y: Floats, doppler: float, echo: float) -> Floats:
        log_n, n_deviation = _logs(self.schemes.subcarriers, 230 / 1024)
        log_y, y_deviation = _logs(self.schemes.prefixes, 100 / 1024)
        hard, doubt = self.kind == "hard", fitted.EDGE_DOUBT / 1000
        above = (fitted.HARD_DOPPLER_EDGE if hard else fitted.DOPPLER_EDGE) / 1000
        d = _edge(doppler, log_n + above * n_deviation, doubt * n_deviation, self.span)
        below = fitted.ECHO_EDGE / 1000
        c = np.exp(_edge(echo, log_y - below * y_deviation, doubt * y_deviation, self.spread))
        decays = 2 * _WALL if hard else fitted.DECAYS / 1000
        late = decays * (1 - y / c) - (np.log(n) - log_n)
        return np.asarray(np.logaddexp(late, 2 * (np.log(n + hard * y) - d)))
