"""Plots over the schemes: what a tuner believes of them, and which it chose."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from numpy.typing import ArrayLike, NDArray

from modemtune.schemes import Schemes
from modemtune_host.report import style
from modemtune_host.report.page import Section

Floats = NDArray[np.float64]
_NAMED = 12  # the most chosen schemes get a row each, and the others share one
_PANELS = 6
_STRETCHES = 100
_VIABLE = 0.5


@style.styled()
def viable_region(
    schemes: Schemes,
    learned: ArrayLike,
    true: ArrayLike,
    names: Sequence[str],
    truth: str = "true",
) -> Section:
    """Plot each scheme's learned delivery probability over the `true` one, which may be NaN."""
    learned, true = np.asarray(learned, dtype=float), np.asarray(true, dtype=float)
    worth = np.array([np.divide(*map(float, schemes.worth_fraction(s))) for s in range(len(true))])
    goodput = np.nan_to_num(true) * worth
    best = int(goodput.argmax()) if goodput.any() else None
    if schemes.bandwidth_hz:
        figure = _grid(schemes, learned, true, best, truth)
        text = f"Shading is the {truth} delivery probability. The outline holds the schemes that "
        text += "the tuner, at the end, expects to deliver at least half of their packets."
    else:
        figure = _table(learned, true, np.argsort(worth, kind="stable"), names, best, truth)
        text = f"Each scheme's {truth} delivery probability, and the tuner's estimate at the end. "
        text += "The most valuable schemes are on the right."
    text += " A tuner has little reason to learn about schemes that could not be the best."
    return Section("Viable region, learned and " + truth, text, figure)


def _grid(schemes: Schemes, learned: Floats, true: Floats, best: int | None, truth: str) -> Figure:
    shape = (-1, len(schemes.subcarriers), len(schemes.prefixes))
    across, up = np.argsort(schemes.subcarriers), np.argsort(schemes.prefixes)

    def cells(values: Floats, mode: int) -> Floats:
        return values.reshape(shape)[mode][np.ix_(across, up)].T

    modes = list(range(len(schemes) // schemes.per_mode))
    best_mode = (best or 0) // schemes.per_mode
    modes = sorted(sorted(modes, key=lambda mode: abs(mode - best_mode))[:_PANELS])
    columns = min(2, len(modes))
    rows = -(-len(modes) // columns)
    figure = Figure(figsize=(style.WIDTH, 1.4 + 2.6 * rows))
    panels = [figure.add_subplot(rows, columns, i + 1) for i in range(len(modes))]
    for axes, mode in zip(panels, modes, strict=True):
        shading = _shade(axes, cells(true, mode), top=1.25)
        outline = LineCollection(_outline(cells(learned, mode) >= _VIABLE), clip_on=False, zorder=3)
        outline.set(color=style.COLOURS[1], linewidth=2.5, capstyle="round")
        axes.add_collection(outline, autolim=False)
        y, x = np.nonzero(cells(np.arange(len(true), dtype=float), mode) == best)
        (star,) = axes.plot(x, y, "*", markersize=14, color="gold", markeredgecolor=style.INK)
        _some_ticks(axes.xaxis, [str(n) for n in sorted(schemes.subcarriers)], 14 // columns)
        _some_ticks(axes.yaxis, [str(n) for n in sorted(schemes.prefixes)], 10)
        axes.set(xlabel="Subcarriers", ylabel="Prefix (samples)")
        if len(modes) > 1:
            bits, code_milli, power_mw = schemes.mode(mode * schemes.per_mode)
            axes.set_title(f"{bits} bit/symbol, code {code_milli / 1e3:g}, {power_mw / 1e3:g} W")
    bar = figure.colorbar(
        shading, ax=panels, format=PercentFormatter(1), aspect=20 * rows, pad=0.02
    )
    bar.ax.set(ylim=(0, 1), ylabel=f"Delivery, {truth}")
    keys = {"learned viable region": outline} | ({} if best is None else {"best scheme": star})
    figure.legend(keys.values(), keys.keys(), loc="outside upper center", ncols=2)
    return figure


def _shade(axes: Axes, values: Floats, top: float, width: float | None = None):  # type: ignore[no-untyped-def]
    rows, columns = values.shape
    left, right = (-0.5, columns - 0.5) if width is None else (0, width)
    axes.grid(visible=False)
    axes.set_facecolor("#d9d9d9")  # shows where a value is unknown
    extent = (left, right, -0.5, rows - 0.5)
    look = {"cmap": "Blues", "origin": "lower", "aspect": "auto", "interpolation": "none"}
    return axes.imshow(values, vmin=0, vmax=top, extent=extent, **look)  # type: ignore[arg-type]


def _outline(inside: NDArray[np.bool_]) -> list[list[tuple[float, float]]]:
    """Return the cell edges that have the region on just one side."""
    padded = np.pad(inside, 1)
    upright = np.argwhere(padded[1:-1, 1:] != padded[1:-1, :-1]) - 0.5
    level = np.argwhere(padded[1:, 1:-1] != padded[:-1, 1:-1]) - 0.5
    return [[(x, y), (x, y + 1)] for y, x in upright] + [[(x, y), (x + 1, y)] for y, x in level]


def _some_ticks(axis: Axis, labels: Sequence[str], most: int) -> None:
    stride = -(-len(labels) // most)
    axis.set_ticks(range(0, len(labels), stride), labels[::stride])


def _table(
    learned: Floats,
    true: Floats,
    order: NDArray[np.intp],
    names: Sequence[str],
    best: int | None,
    truth: str,
) -> Figure:
    figure, axes = style.new_plot("", "Delivery probability", 3.9)
    x = np.arange(len(order))
    few = len(order) <= 100
    bars = (
        axes.bar(x, true[order], color="#9ecae1")
        if few
        else axes.fill_between(x, true[order], step="mid", color="#9ecae1", rasterized=True)
    )
    (dots,) = axes.plot(x, learned[order], "o", color=style.COLOURS[1], markersize=7 if few else 2)
    dots.set(clip_on=False, rasterized=not few)
    keys = {truth: bars, "learned": dots}
    if best is not None:
        look = {"markersize": 14, "color": "gold", "markeredgecolor": style.INK}
        keys["best scheme"] = axes.plot(x[order == best], 1.08, "*", **look)[0]  # type: ignore[arg-type]
    _some_ticks(axes.xaxis, [style.short(names[scheme], 20) for scheme in order], 24)
    if sum(len(label.get_text()) + 3 for label in axes.get_xticklabels()) > 80:
        for label in axes.get_xticklabels():
            label.set(rotation=35, horizontalalignment="right", rotation_mode="anchor")
    axes.set(ylim=(0, 1.15), xlim=(-0.6, len(order) - 0.4))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(axis="x", visible=False)
    figure.legend(keys.values(), keys.keys(), loc="outside upper center", ncols=3)
    return figure


def _rows(counts: Floats, names: Sequence[str]) -> tuple[NDArray[np.intp], list[str]]:
    """Return each scheme's row, with the most chosen first, and the rows' labels."""
    chosen = int(np.count_nonzero(counts))
    named = np.argsort(-counts, kind="stable")[: chosen if chosen <= _NAMED + 1 else _NAMED]
    row_of = np.full(len(counts), len(named))
    row_of[named] = np.arange(len(named))
    labels = [style.short(names[scheme], 36) for scheme in named]
    return row_of, labels + [f"{chosen - len(named)} others"] * (chosen > len(named))


@style.styled()
def choices(
    chosen: ArrayLike, names: Sequence[str], step: str = "packet", noun: str = "Schemes"
) -> Section:
    """Plot when one policy chose what, from its choices as [steps] or [runs, steps]."""
    runs = np.atleast_2d(np.asarray(chosen, dtype=np.int64))
    steps = runs.shape[1]
    row_of, labels = _rows(np.bincount(runs.ravel(), minlength=len(names)).astype(float), names)
    counts = np.zeros((len(labels), min(steps, _STRETCHES)))
    np.add.at(counts, (row_of[runs], np.arange(steps) * counts.shape[1] // steps), 1)
    figure, axes = style.new_plot(step.capitalize(), "", 1.6 + 0.26 * len(labels))
    shading = _shade(axes, counts / counts.sum(axis=0), top=1, width=steps)
    _share_labels(axes, labels, counts.sum(axis=1))
    style.si_ticks(axes.xaxis)
    figure.colorbar(shading, format=PercentFormatter(1), pad=0.02, aspect=4 + len(labels))
    text = f"Shading is the share of {step}s at each time; beside each name is its share of all."
    return Section(f"{noun} chosen", text, figure)


def _share_labels(axes: Axes, labels: list[str], counts: Floats) -> None:
    shares = counts / counts.sum()
    texts = [f"{label}  ({share:.1%})" for label, share in zip(labels, shares, strict=True)]
    axes.set_yticks(range(len(labels)), texts)
    axes.invert_yaxis()


@style.styled()
def choice_counts(
    counts: Mapping[str, ArrayLike], names: Sequence[str], noun: str = "Schemes"
) -> Section:
    """Plot how each policy divided its choices, from its count for each scheme."""
    shares = np.array([np.asarray(count) / np.sum(count) for count in counts.values()])
    row_of, labels = _rows(shares.sum(axis=0) + len(shares) * shares[0], names)
    cells = np.array([np.bincount(row_of, share)[: len(labels)] for share in shares]).T
    figure, axes = style.new_plot("", "", 1.6 + 0.28 * len(labels))
    _shade(axes, cells, top=1)
    for (row, column), share in np.ndenumerate(cells):
        if share >= 0.005:
            colour = "white" if share > 0.55 else style.INK
            axes.text(column, row, f"{share:.0%}", ha="center", va="center", color=colour, size=8)
    axes.set_yticks(range(len(labels)), labels)
    policies = [style.short(name) for name in counts]
    axes.set_xticks(range(len(counts)), policies, rotation=35, ha="right", rotation_mode="anchor")
    axes.invert_yaxis()
    return Section(f"{noun} chosen, by policy", "Each column is one policy's choices.", figure)
