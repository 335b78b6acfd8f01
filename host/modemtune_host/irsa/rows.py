"""Results as flat rows, for tables, CSV and JSON. A value that does not exist is None."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import groupby
from typing import Any

from modemtune_host.irsa.degrees import Distribution, mean_degree, polynomial
from modemtune_host.irsa.estimate import estimated_loss
from modemtune_host.irsa.evolution import asymptotic_loss, threshold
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
        predictions = _predictions([result.model for result in curve])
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
            row[name + suffix] = _if_finite(value)
    return row


def _predictions(curve: list[Model]) -> Iterator[Row]:
    model, loads = curve[0], [point.load for point in curve]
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
        finite = estimated_loss(model.distribution, model.slots, loads, model.mud).tolist()
    for point, asymptotic, estimated in zip(curve, endless, finite, strict=True):
        if point.distinct_slots and point.packets > 1:
            estimated = None  # keeping a source's packets apart moves the waterfall
        yield {"asymptotic_loss": asymptotic, "estimated_loss": _if_finite(estimated)}


def _if_finite(value: float | None) -> float | None:
    return value if value is not None and math.isfinite(value) else None
