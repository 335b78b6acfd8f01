"""Synthetic trials with a known truth. `python -m tests.host.replay_trials` validates replay."""

from itertools import product

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.special import expit

from modemtune.schemes import rate_table
from modemtune_host.replay import Log, Plan, evaluate, summarise
from modemtune_host.sim import loop, rivals
from modemtune_host.sim.channels import Link

RATES = np.array([640, 1280, 2560, 3840, 5120, 7680, 10240, 15360])
SCHEMES = rate_table(RATES.tolist())
CHANNELS = ("steady", "wandering", "fading", "reshuffled")
LOGGERS = ("uniform", "skewed", "minstrel-like", "one by one")


def channel(kind, packets, rng):
    """Return delivery probabilities as [packet, scheme]. None is of the form that replay fits."""
    needed_db = 3 * np.log2(RATES / RATES[0]) + rng.normal(0, 1, len(RATES))
    snr_db = np.full(packets, rng.uniform(5, 11))
    if kind == "wandering":
        snr_db += (
            3 * lfilter([(1 - 0.99**2) ** 0.5], [1, -0.99], rng.normal(size=packets + 500))[500:]
        )
    if kind == "fading":
        snr_db -= 10 * (np.cumsum(rng.random(packets) < 1 / 25) % 3 == 2)
    ceiling = rng.uniform(0.85, 1, len(RATES))
    delivery = ceiling * expit((snr_db.round(1)[:, None] - needed_db) / 1.5)
    if kind == "reshuffled":
        delivery[int(packets * rng.uniform(0.3, 0.7)) :] = rng.permutation(delivery[0])
    return delivery


def link_of(delivery):
    distinct, which = np.unique(delivery, axis=0, return_inverse=True)
    phases = list(distinct)
    return Link(SCHEMES, [phases[i] for i in which], 1)


def record(logger, delivery, rng):
    """Return the log that this logger, or any rival policy, would have written."""
    packets, count = delivery.shape
    arrives = rng.random((packets, 1)) < delivery
    if logger == "uniform":
        chosen = rng.integers(count, size=packets)
    elif logger == "skewed":
        weights = rng.permutation(0.6 ** np.arange(count))
        chosen = rng.choice(count, packets, p=weights / weights.sum())
    elif logger == "one by one":
        chosen = np.arange(packets) * count // packets
    else:
        tuner, chosen = rivals.make(logger, SCHEMES, 1), np.empty(packets, int)
        for packet in range(packets):
            chosen[packet] = scheme = tuner.choose()
            tuner.observe(scheme, int(arrives[packet, scheme]))
    steps = np.arange(packets)
    return Log(logger, link_of(0 * delivery), steps * 1.0, chosen, arrives[steps, chosen])


def truth(policy, delivery, tried, runs):
    """Return a policy's mean goodput on the real channel, given only the schemes tried."""
    link = Link(rate_table(RATES[tried].tolist()), list(delivery[:, tried]), 1)
    traces = (
        loop.run(rivals.make(policy, link.schemes, seed), link.world(seed), len(delivery))
        for seed in range(runs)
    )
    return np.mean([trace.earned.mean() for trace in traces])


def trials(seeds, policies, packets=1000):
    """Yield one row for each estimate, with its error and whether its interval held the truth."""
    for seed, kind in product(seeds, CHANNELS):
        rng = np.random.default_rng([seed, *kind.encode()])
        delivery, truths = channel(kind, packets, rng), {}
        for logger in LOGGERS:
            log = record(logger, delivery, rng)
            summary = summarise(evaluate(log, Plan.of(log), policies, seed, workers=1))
            tried = tuple(np.flatnonzero(log.sent))
            if tried not in truths:
                truths[tried] = {name: truth(name, delivery, list(tried), 40) for name in policies}
            best = summary["best_fixed"]["scheme"]
            actual = truths[tried] | {"best fixed": delivery[:, best].mean() * RATES[best]}
            for name, line in {"best fixed": summary["best_fixed"], **summary["policies"]}.items():
                goodput = line["goodput"]
                yield {
                    "logger": logger,
                    "channel": kind,
                    "policy": name,
                    "thin": line["thin"],
                    "held": goodput["low"] <= actual[name] <= goodput["high"],
                    "bias": goodput["mean"] / actual[name] - 1,
                    "error": abs(goodput["mean"] / actual[name] - 1),
                    "margin": goodput["margin"] / actual[name],
                }


if __name__ == "__main__":
    rows = pd.DataFrame(trials(range(200, 215), ["arf-quick", "g-ors-forgetful", "thompson"]))
    how = {"estimates": ("held", "size"), "held": ("held", "mean")}
    how |= {key: (key, "median") for key in ("bias", "error", "margin")}
    for keys in ["thin"], ["thin", "logger"], ["thin", "channel"], ["thin", "policy"]:
        print(rows.groupby(keys).agg(**how).round(3).to_string(), end="\n\n")
