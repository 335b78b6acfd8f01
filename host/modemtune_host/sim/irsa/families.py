"""Families of IRSA networks, drawn at random: every receiver and traffic that we can simulate."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.random import Generator

from modemtune_host.irsa import Capture
from modemtune_host.sim.irsa.network import Network, Phase, mixtures

Keys = dict[str, Any]
FRAMES = 3000


def _channel(rng: Generator) -> Keys:
    harshest = rng.choice([0.3, 0.3, 0.85])
    return {name: rng.uniform(0, harshest) * (rng.random() < 0.6) for name in ("fade", "jam")}


def _idle(rng: Generator) -> Keys:
    return {"activity": rng.uniform(0.1, 0.95)}


def _rounds(rng: Generator) -> Keys:
    return {"iterations": int(rng.choice([1, 1, 2, 3, 4, 5, 7, 10, 15]))}


def _multiuser(rng: Generator) -> Keys:
    return {"mud": int(rng.choice([2, 2, 3, 4]))}


def _capture(rng: Generator) -> Keys:
    threshold_db = rng.uniform(-2, 9)
    residual = rng.uniform(0, 0.4) * (rng.random() < 0.5)
    snr_db = threshold_db + rng.uniform(2, 20)
    return {"capture": Capture(snr_db, threshold_db, residual, bool(rng.random() < 0.8))}


def _mixed(rng: Generator) -> Keys:
    keys: Keys = {}
    for draw in _channel, _idle, _rounds, (_multiuser, _capture)[rng.integers(2)]:
        keys |= draw(rng) if rng.random() < 0.6 else {}
    return keys


def _any(rng: Generator) -> Keys:
    draws = _channel, _idle, _rounds, _multiuser, _capture, _mixed
    return draws[rng.integers(len(draws))](rng) if rng.random() < 0.75 else {}


def _steady(draw: Callable[[Generator], Keys]) -> Callable[[Generator], Keys]:
    return lambda rng: {"phases": [Phase(**draw(rng))]}


def _changing(rng: Generator) -> Keys:
    return {"phases": [Phase(**_any(rng)) for _ in range(3)]}


def _hidden_changes(rng: Generator) -> Keys:
    """A receiver that gets better, which a strategy that was losing nothing cannot show."""
    sources = int(rng.integers(10, 100))
    slots = int(sources * rng.uniform(1, 1.2)) * int(rng.integers(2, 5))
    before = Phase(iterations=1) if rng.random() < 0.3 else Phase()
    after = Phase() if before.iterations else Phase(mud=2)
    return {"slots": slots, "sources": sources, "phases": [before, after, after]}


def _options(rng: Generator) -> Keys:
    options: list[Keys] = [
        {"cancellation": False},
        {"utility": "linear"},
        {"utility": (0, 0, 1000, 1000, 1200, 2500)},
        {"price_milli": int(rng.integers(3, 20))},
        {"choose_sources": True},
        {"distinct_slots": True},
        {"hold": 5},
    ]
    return _steady(_any)(rng) | options[rng.integers(len(options))]


FAMILIES = {
    "channels": _steady(_channel),
    "traffic": _steady(_idle),
    "rounds": _steady(_rounds),
    "multiuser": _steady(_multiuser),
    "capture": _steady(_capture),
    "mixed": _steady(_mixed),
    "changes": _changing,
    "hidden-changes": _hidden_changes,
    "options": _options,
}


def drawn(family: str, seed: int) -> Network:
    """Return a network of some 24 to 1,000 slots, with 2 to 24 loads and 3 to 15 distributions."""
    rng = np.random.default_rng([seed, *family.encode()])
    slots, levels = np.exp(rng.uniform(np.log([24, 2]), np.log([1000, 24]))).astype(int).tolist()
    degrees = [(1, 2, 3), (1, 2, 4), (1, 3, 6), (2, 3, 8), (2, 3, 8), (2, 4, 12)][rng.integers(6)]
    distributions = mixtures(degrees, int(rng.integers(1, 5)))
    keys = FAMILIES[family](rng)
    size: Keys = {"slots": slots, "sources": max(2, slots // levels)}
    if "choose_sources" in keys:
        size = dict.fromkeys(size, min(slots, 100))
    return Network(distributions=distributions, frames=FRAMES, **size | keys)
