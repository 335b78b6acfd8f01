"""Synthetic trials with a known truth. `python -m tests.host.replay_trials` validates replay."""

import sys
from dataclasses import replace
from functools import partial
from itertools import chain, product

import click
import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.special import expit

from modemtune.survey import Survey
from modemtune_host.replay import Log, Plan, evaluate, summarise
from modemtune_host.replay.modem import Modem, scenario_of
from modemtune_host.sim import loop, rivals
from modemtune_host.sim.link.channels import Link
from modemtune_host.sim.parallel import in_parallel

RATES = np.array([640, 1280, 2560, 5120, 10240])
PACKET_S, REPORT_ERROR_DB, REPORTED_LOSSES = 4, 1.5, 0.7
CHANNELS = ("steady", "drifting", "tidal", "fading", "wandering", "reshuffled", "echoing")
LOGGERS = ("survey", "uniform", "blocks", "arf", "minstrel-like", "olla", "one by one")
POLICIES = ("default", "latent-thompson", "arf-quick")


def modem_of(rates):
    modes = [{"payload_bits": PACKET_S * int(r), "airtime_ms": 1000 * PACKET_S} for r in rates]
    scenario = scenario_of({"schemes": {"modes": modes}})
    return Modem(scenario, scenario)


MODEM = modem_of(RATES)


def channel(kind, packets, rng):
    """Return delivery as [packet, scheme], and the SNR. It shows no reshuffle and no echoes."""
    needed_db = np.array([3, 6, 9, 13, 18]) + rng.normal(0, 1, len(RATES))
    snr_db, steps = np.full(packets, rng.uniform(10, 15)), np.arange(packets)
    if kind == "drifting":
        snr_db += np.linspace(-1, 1, packets) * rng.uniform(4, 7) * rng.choice([-1, 1])
    if kind in ("tidal", "echoing"):
        snr_db += 5 * np.sin(2 * np.pi * (steps / rng.uniform(80, 300) + rng.random()))
    if kind == "fading":
        snr_db -= 10 * (np.cumsum(rng.random(packets) < 1 / 25) % 3 == 2)
    if kind == "wandering":
        shocks = rng.normal(size=packets + 500)
        snr_db += 3 * lfilter([(1 - 0.99**2) ** 0.5], [1, -0.99], shocks)[500:]
    ceiling, width_db = rng.uniform(0.88, 1, len(RATES)), rng.uniform(0.7, 1.5)
    delivery = ceiling * expit((snr_db[:, None] - needed_db) / width_db)
    if kind == "echoing":
        snr_db = channel("wandering", packets, rng)[1]
    if kind == "reshuffled":
        delivery[int(packets * rng.uniform(0.3, 0.7)) :] = rng.permutation(delivery[0])
    return delivery, snr_db


def record(logger, delivery, snr_db, rng):
    """Return the log that this logger, or any rival policy, would have written."""
    packets, count = delivery.shape
    steps = np.arange(packets)
    arrives = rng.random((packets, 1)) < delivery
    heard = np.round(snr_db + rng.normal(0, REPORT_ERROR_DB, packets))
    unheard = ~arrives & (rng.random((packets, 1)) > REPORTED_LOSSES)
    reports = np.where(unheard, np.nan, heard[:, None])
    fixed = {
        "uniform": rng.integers(count, size=packets),
        "blocks": steps // 20 % count,
        "one by one": steps * count // packets,
    }
    chosen = fixed.get(logger, np.empty(packets, int))
    if logger not in fixed:
        schemes = MODEM.timed.schemes
        tuner = Survey(schemes) if logger == "survey" else rivals.make(logger, schemes, 1)
        for packet in steps:
            chosen[packet] = scheme = tuner.choose()
            report = None if unheard[packet, scheme] else int(heard[packet])
            tuner.observe(scheme, int(arrives[packet, scheme]), snr_db=report)
    outcomes = np.ones(packets, int), arrives[steps, chosen].astype(int), reports[steps, chosen]
    return Log(logger, MODEM, PACKET_S * steps.astype(float), chosen, *outcomes)


def without_snr(log):
    return replace(log, snr_db=np.full(len(log), np.nan))


def truth(policy, delivery, snr_db, tried, runs):
    """Return a policy's mean goodput on the real channel, given only the schemes tried."""
    tried, schemes = list(tried), modem_of(RATES[list(tried)]).timed.schemes
    reports = () if snr_db is None else [np.full(len(tried), db) for db in snr_db]
    link = Link(schemes, list(delivery[:, tried]), 1, snr_db=reports)
    link = replace(link, report_error_db=REPORT_ERROR_DB, reported_losses=REPORTED_LOSSES)
    traces = (
        loop.run(rivals.make(policy, schemes, seed), link.world(seed), len(delivery))
        for seed in range(runs)
    )
    return np.mean([trace.reward for trace in traces])


def trials(seed, kind, loggers, policies, packets=600, truth_runs=12, runs=12):
    """Yield a row for each estimate of one channel. `loggers` holds (logger, with its SNR)."""
    rng = np.random.default_rng([seed, *kind.encode()])
    delivery, snr_db = channel(kind, packets, rng)
    truths = {}
    for logger, with_snr in loggers:
        log = record(
            logger, delivery, snr_db, np.random.default_rng([seed, *(kind + logger).encode()])
        )
        log = log if with_snr else without_snr(log)
        summary = summarise(evaluate(log, Plan.of(log, runs=runs), policies, seed, workers=1))
        if not summary["best_fixed"]:
            continue
        key = tuple(np.flatnonzero(log.sent)), with_snr
        if key not in truths:
            sea = delivery, snr_db if with_snr else None, key[0], truth_runs
            truths[key] = {name: truth(name, *sea) for name in policies}
        best = summary["best_fixed"]["scheme"]
        actual = truths[key] | {"best fixed": delivery[:, best].mean() * RATES[best]}
        for name, line in {"best fixed": summary["best_fixed"], **summary["policies"]}.items():
            goodput = line["goodput"]
            yield {
                "seed": seed,
                "logger": logger,
                "snr": with_snr,
                "channel": kind,
                "policy": name,
                "thin": line["thin"],
                "backed": line["backed"],
                "held": goodput["low"] <= actual[name] <= goodput["high"],
                "bias": goodput["mean"] / actual[name] - 1,
                "half_width": goodput["margin"],
                "margin": goodput["margin"] / actual[name],
            }


def tabulate(rows, *keys):
    """Return how many estimates there were, and how those did that were not marked too thin."""
    how = {"held": ("held", "mean"), "bias": ("bias", "median"), "margin": ("margin", "median")}
    how["needed"] = "used", lambda used: used.quantile(0.9)  # of the margin, to hold 90%
    rows = rows.assign(used=rows.bias.abs() / rows.margin)
    counts = rows.groupby(list(keys)).agg(estimates=("thin", "size"), marked=("thin", "mean"))
    return counts.join(rows[~rows.thin].groupby(list(keys)).agg(**how)).round(3)


def narrowing(rows, key):
    """Return the median share that the SNR takes off a margin, over logs made with and without."""
    margins = rows.pivot(index=["seed", "logger", "channel"], columns="snr", values="half_width")
    return (1 - margins[True] / margins[False]).dropna().groupby(key).median().round(2)


def _listed(loggers, policies, case):
    return list(trials(*case, loggers, policies))


@click.command()
@click.option("--seeds", type=(int, int), default=(200, 204), help="The first, and the end.")
@click.option("--logger", "names", multiple=True, type=click.Choice(LOGGERS), default=LOGGERS)
@click.option("--policy", "policies", multiple=True, default=POLICIES)
@click.option("--no-snr", is_flag=True, help="Only logs with no SNR column.")
def main(seeds, names, policies, no_snr):
    # A logger that chooses by the SNR is taken to log it.
    pairs = product(names, (False,) if no_snr else (False, True))
    loggers = [pair for pair in pairs if pair != ("olla", False)]
    cases = product(range(*seeds), CHANNELS)
    rows = pd.DataFrame(chain(*in_parallel(partial(_listed, loggers, policies), cases)))
    for keys in ["logger", "snr"], ["channel", "snr"], ["policy", "snr"]:
        print(tabulate(rows, *keys).to_string(), end="\n\n")
    first = rows[rows.policy == policies[0]]
    print(policies[0], tabulate(first, "logger").to_string(), sep="\n")
    for key in ("logger", "channel") if first.snr.nunique() == 2 else ():
        print("\nThe SNR narrows margins by", narrowing(first, key).to_string())
    if any((tabulate(some, "logger").held < 0.9).any() for some in (first, rows)):
        sys.exit("For some logger, fewer than 90% of the unmarked intervals held the truth.")


if __name__ == "__main__":
    main()
