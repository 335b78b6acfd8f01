"""Which schemes were used, by whom and when."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from numpy.typing import ArrayLike, NDArray

from modemtune_host.report import style
from modemtune_host.report.page import Section

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
_NAMED = 12  # the most used schemes get a row each, and the others share one
_COLUMNS = 100


def _rows(counts: ArrayLike, names: Sequence[str]) -> tuple[Ints, list[str]]:
    """Return each scheme's row, in the schemes' own order, and the rows' labels."""
    counts = np.asarray(counts)
    used = int(np.count_nonzero(counts))
    named = np.sort(np.argsort(-counts, kind="stable")[: used if used <= _NAMED + 1 else _NAMED])
    row_of = np.full(len(counts), len(named))
    row_of[named] = np.arange(len(named))
    labels = [style.short(names[scheme], 44) for scheme in named]
    return row_of, labels + [f"{used - len(named)} others"] * (used > len(named))


def _timeline(cells: Floats, labels: Sequence[str], x_label: str, width: float) -> Figure:
    figure, axes = style.new_plot(x_label, "", 1.2 + 0.26 * len(labels))
    shading = style.shade(axes, cells, width=width)
    axes.set_yticks(range(len(labels)), labels)
    axes.invert_yaxis()
    style.si_ticks(axes.xaxis)
    figure.colorbar(shading, format=PercentFormatter(1), pad=0.02, aspect=4 + len(labels))
    return figure


def choices(
    chosen: ArrayLike,
    names: Sequence[str],
    step: str = "packet",
    noun: str = "Schemes",
    span: int = 0,
    whose: str = "",
) -> Section:
    """Plot when one policy chose what, from [steps] or [runs, steps].

    `span` is as in `goodput`. `whose` says which policy and run, where a page has several.
    """
    runs = np.atleast_2d(np.asarray(chosen, dtype=np.int64))
    steps = runs.shape[1]
    counts = np.zeros((min(steps, _COLUMNS), len(names)))
    np.add.at(counts, (np.arange(steps) * len(counts) // steps, runs), 1)
    return shares_over_time(counts, names, step, noun, span or steps, whose)


@style.styled()
def shares_over_time(
    amounts: Floats, names: Sequence[str], step: str, noun: str, span: float, whose: str = ""
) -> Section:
    """As `choices`, from how much each scheme was used, as [even part of the span, scheme]."""
    row_of, labels = _rows(amounts.sum(axis=0), names)
    cells = np.array([np.bincount(row_of, part)[: len(labels)] for part in amounts]).T
    shares = cells.sum(axis=1) / cells.sum()
    labels = [f"{name} ({share:.1%})" for name, share in zip(labels, shares, strict=True)]
    totals = cells.sum(axis=0)
    cells = cells / np.where(totals, totals, np.nan)
    figure = _timeline(cells, labels, style.step_label(step), span)
    text = "The darker a row, the more it was used at that time. "
    text += f"Beside each name is its share of all the {step}s."
    return Section(f"{noun} chosen" + f" by {whose}" * bool(whose), text, figure)


@style.styled()
def deliveries(
    times_s: Floats,
    chosen: Ints,
    delivered: ArrayLike,
    names: Sequence[str],
    packets: ArrayLike = 1,
) -> Section:
    """Plot what a log delivered with each scheme, over time from 0."""
    row_of, labels = _rows(np.bincount(chosen, np.add(delivered, 0.01), len(names)), names)
    columns = int(np.clip(len(chosen) // (5 * len(labels)), 1, _COLUMNS))
    duration = float(times_s[-1]) or 1
    cells = row_of[chosen], np.minimum(times_s / duration * columns, columns - 1).astype(int)
    sent, arrived = np.zeros((2, len(labels), columns))
    np.add.at(sent, cells, np.asarray(packets, float))
    np.add.at(arrived, cells, np.asarray(delivered, float))
    unit, seconds = ("h", 3600) if duration > 7200 else ("s", 1)
    ratios = arrived / np.where(sent, sent, np.nan)
    figure = _timeline(ratios, labels, f"Time ({unit})", duration / seconds)
    text = "Shading is the share of packets delivered. Grey is where a scheme was not tried."
    return Section("What the log holds", text, figure)


@style.styled()
def choice_counts(
    counts: Mapping[str, ArrayLike], names: Sequence[str], noun: str = "Schemes"
) -> Section:
    """Plot how each policy divided its choices, from its count for each scheme."""
    shares = np.array([np.asarray(count) / np.sum(count) for count in counts.values()])
    row_of, labels = _rows(shares.sum(axis=0) + len(shares) * shares[0], names)
    cells = np.array([np.bincount(row_of, share)[: len(labels)] for share in shares]).T
    figure, axes = style.new_plot("", "", 1.6 + 0.28 * len(labels))
    style.shade(axes, cells)
    for (row, column), share in np.ndenumerate(cells):
        if share > 0.005:
            colour = "white" if share > 0.55 else style.INK
            axes.text(column, row, f"{share:.0%}", ha="center", va="center", color=colour, size=8)
    axes.set_yticks(range(len(labels)), labels)
    policies = [style.short(name) for name in counts]
    axes.set_xticks(range(len(counts)), policies, rotation=35, ha="right", rotation_mode="anchor")
    axes.invert_yaxis()
    text = "Each column shows how one policy divided its choices, over all its runs."
    return Section(f"{noun} chosen, by policy", text, figure)
