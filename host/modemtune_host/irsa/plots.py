"""Pictures of the rows that rows.py makes."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullFormatter

from modemtune_host.irsa.degrees import parse
from modemtune_host.irsa.evolution import asymptotic_loss
from modemtune_host.irsa.rows import Row
from modemtune_host.report import style

LOAD = "Load (packets per slot)"
THROUGHPUT = "Throughput (packets per slot)"
MAX_LEGEND = 24  # beyond it the styles repeat, and a legend would mislead


@style.styled()
def sweep(rows: Sequence[Row], path: Path) -> None:
    """Draw loss rate and throughput over load, a curve for each strategy."""
    figure, loss, throughput = _panels("Loss rate, with 95% interval")
    curves = _curves(rows)
    for (name, points), look in zip(curves.items(), _looks(len(curves)), strict=True):
        load, rate, low, high, carried, estimate = (
            np.array([point[key] for point in points], float)
            for key in (
                *("load", "loss_rate", "loss_rate_low", "loss_rate_high"),
                *("throughput", "estimated_loss"),
            )
        )
        rate[rate == 0] = np.nan
        loss.plot(load, rate, marker=".", **look)
        loss.vlines(load[rate > 0], low[rate > 0], high[rate > 0], color=look["color"])
        loss.plot(load, estimate, ":", color=look["color"], linewidth=1, scaley=False)
        loss.plot(load[np.isnan(rate)], high[np.isnan(rate)], "v", color=look["color"], mfc="none")
        throughput.plot(load, carried, marker=".", label=name, **look)
    seen = [row["loss_rate"] or row["loss_rate_high"] for row in rows]
    loss.set(yscale="log", ylim=(min(seen) / 5, 1.3))
    loss.yaxis.set_major_formatter(FuncFormatter(lambda rate, _: f"1e{np.log10(rate):.0f}"))
    loss.yaxis.set_minor_formatter(NullFormatter())
    notes = {
        "Dotted: estimate.": any(row["estimated_loss"] for row in rows),
        "Triangle: upper bound, no loss seen.": not all(row["lost"] for row in rows),
    }
    loss.set_title(" ".join(note for note, applies in notes.items() if applies), color=style.MUTED)
    _save(figure, throughput, path)


@style.styled()
def thresholds(rows: Sequence[Row], path: Path) -> None:
    """Draw the loss rate and throughput of an endless frame."""
    figure, loss, throughput = _panels("Loss rate of an endless frame")
    load = np.linspace(0, 1.3 * max(row["mud"] for row in rows), 800)
    for row, look in zip(rows, _looks(len(rows)), strict=True):
        rate = asymptotic_loss(parse(row["distribution"]), load, mud=row["mud"])
        label = f"{row['distribution']}: threshold {row['threshold']:.4f}"
        loss.plot(load, rate, **look)
        throughput.plot(load, load * (1 - rate), label=label, **look)
    _save(figure, throughput, path)


@style.styled()
def search(rows: Sequence[Row], path: Path) -> None:
    """Draw the best threshold under each cap on degree, and what it costs."""
    figure = Figure(figsize=(style.WIDTH, 3.8))
    rows = sorted(rows, key=lambda row: row["max_degree"])
    labels = {"threshold": "Best threshold (packets per slot)", "mean_degree": "Its mean degree"}
    for axes, (key, label) in zip(figure.subplots(1, 2), labels.items(), strict=True):
        axes.plot([row["max_degree"] for row in rows], [row[key] for row in rows], marker="o")
        axes.set(xlabel="Cap on degree", ylabel=label)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    figure.savefig(path)


def _curves(rows: Sequence[Row]) -> dict[str, list[Row]]:
    """Group rows by distribution, slots, and the scarcer of sources and packets."""
    kinds = {key: len({row[key] for row in rows}) for key in ("slots", "packets", "sources")}
    fixed = ["slots", min(("packets", "sources"), key=kinds.__getitem__)]
    curves: dict[str, list[Row]] = {}
    for row in sorted(rows, key=lambda row: row["load"]):
        name = [row["distribution"], *(f"{row[key]:,} {key}" for key in fixed if kinds[key] > 1)]
        curves.setdefault(", ".join(name), []).append(row)
    return curves


def _looks(count: int) -> list[dict[str, Any]]:
    looks = list(style.line_styles(map(str, range(min(count, MAX_LEGEND)))).values())
    return [
        {key: looks[i % MAX_LEGEND][key] for key in ("color", "linestyle")} for i in range(count)
    ]


def _panels(loss_label: str) -> tuple[Figure, Axes, Axes]:
    figure = Figure(figsize=(style.WIDTH, 4.2))
    loss, throughput = figure.subplots(1, 2)
    loss.set(xlabel=LOAD, ylabel=loss_label)
    throughput.set(xlabel=LOAD, ylabel=THROUGHPUT)
    return figure, loss, throughput


def _save(figure: Figure, throughput: Axes, path: Path) -> None:
    throughput.set_ylim(bottom=0)
    lines, names = throughput.get_legend_handles_labels()
    if len(lines) <= MAX_LEGEND:
        figure.set_figheight(figure.get_figheight() + 0.11 * len(lines))
        names = [style.short(name, 52) for name in names]
        figure.legend(lines, names, loc="outside lower center", ncols=2, fontsize=9)
    figure.savefig(path)
