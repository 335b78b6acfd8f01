"""Results as flat rows, for tables, CSV and JSON. A value that does not exist is None."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import groupby
from typing import Any

import numpy as np

from modemtune_host.irsa.degrees import Distribution, mean_degree, polynomial
from modemtune_host.irsa.evolution import asymptotic_loss, threshold
from modemtune_host.irsa.finite import error_floor, waterfall
from modemtune_host.irsa.model import Model
from modemtune_host.irsa.results import Result

Row = dict[str, Any]


def threshold_row(distribution: Distribution, mud: int) -> Row:
    return {
        "distribution": polynomial(distribution),
        "mud": mud,
        "mean_degree": mean_degree(distribution),
        "threshold": threshold(distribution, mud),
    }


def sweep_rows(results: Sequence[Result]) -> list[Row]:
    """Return each result beside its settings and what analysis predicts for it."""
    rows: list[Row] = []
    for _, group in groupby(results, lambda result: _curve(result.model)):
        curve = list(group)
        predictions = _predictions(curve[0].model, [result.model.load for result in curve])
        rows += [
            _settings(result.model) | _measurements(result) | predicted
            for result, predicted in zip(curve, predictions, strict=True)
        ]
    return rows


def _curve(model: Model) -> Row:
    """Return what the points of one loss-over-load curve have in common."""
    return vars(model) | {"sources": None, "packets": None}


def _settings(model: Model) -> Row:
    settings = vars(model) | {"distribution": polynomial(model.distribution), "load": model.load}
    del settings["capture"]
    return settings | (asdict(model.capture) if model.capture else {})


def _measurements(result: Result) -> Row:
    row: Row = {"frames": result.frames, "sent": result.sent, "lost": result.lost}
    for name, interval in {
        "loss_rate": result.loss_interval,
        "throughput": result.throughput_interval,
        "utility": result.utility_interval,
        "replicas_per_delivered": result.replicas_interval,
    }.items():
        values = getattr(result, name), *interval
        for suffix, value in zip(("", "_low", "_high"), values, strict=True):
            row[name + suffix] = value if math.isfinite(value) else None
    return row


def _predictions(model: Model, loads: list[float]) -> Iterator[Row]:
    endless = finite = [None] * len(loads)
    if not model.capture:
        endless = asymptotic_loss(
            model.distribution,
            loads,
            mud=model.mud,
            iterations=model.iterations,
            cancellation=model.cancellation,
            fade=model.fade,
            jam=model.jam,
        ).tolist()
    impaired = model.capture or model.fade or model.jam or model.iterations or model.activity < 1
    if model.cancellation and not impaired:
        arguments = model.distribution, model.slots, loads, model.mud
        finite = np.minimum(waterfall(*arguments) + error_floor(*arguments), 1).tolist()
    for asymptotic, estimated in zip(endless, finite, strict=True):
        yield {"asymptotic_loss": asymptotic, "estimated_loss": estimated}
