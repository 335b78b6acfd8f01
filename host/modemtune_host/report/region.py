"""What a tuner believes of each scheme, drawn over the truth."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axis import Axis
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from numpy.typing import ArrayLike, NDArray

from modemtune.schemes import Schemes
from modemtune_host.reference.worth import worth
from modemtune_host.report import style
from modemtune_host.report.page import Section

Floats = NDArray[np.float64]
_PANELS = 6
_VIABLE = 0.5
_STAR: dict[str, Any] = {
    "marker": "*",
    "ms": 14,
    "ls": "",
    "mfc": "gold",
    "mec": style.INK,
    "zorder": 4,
    "clip_on": False,
    "in_layout": False,
}


@style.styled()
def viable_region(
    schemes: Schemes,
    learned: ArrayLike,
    true: ArrayLike,
    names: Sequence[str],
    truth: str = "true",
    best: int | None = None,
    when: str = "",
) -> Section:
    """Plot each scheme's learned delivery probability over the `true` one, which may be NaN.

    The `best` scheme gets a star. By default it is the one that truly earns the most. `when`
    names the moment that is shown, where the channel changes.
    """
    learned, true = np.asarray(learned, dtype=float), np.asarray(true, dtype=float)
    goodput = np.nan_to_num(true) * worth(schemes)
    if best is None and goodput.any():
        best = int(goodput.argmax())
    if schemes.bandwidth_hz:
        figure = _grid(schemes, learned, true, best, truth)
        text = f"Shading is the {truth} delivery probability. The outline holds the schemes that "
        text += "the tuner, at the end, expects to deliver at least half of their packets."
        title = "Viable region"
        if len(schemes) > _PANELS * schemes.per_mode:
            text += f" The {_PANELS} modes nearest to the best are shown."
    else:
        order = np.argsort(worth(schemes), kind="stable")
        figure = _table(learned, true, order, names, best, truth)
        text = f"Each scheme's {truth} delivery probability, and the tuner's estimate at the end. "
        text += "Those on the right earn the most when they arrive."
        title = "Delivery"
    if np.isnan(true).any():
        text += " Schemes that were never tried are " + (
            "grey." if schemes.bandwidth_hz else "blank."
        )
    text += " A tuner has little reason to learn about schemes that could not be the best."
    return Section(f"{title}, learned and {truth}" + f", {when}" * bool(when), text, figure)


def _grid(schemes: Schemes, learned: Floats, true: Floats, best: int | None, truth: str) -> Figure:
    shape = (-1, len(schemes.subcarriers), len(schemes.prefixes))
    across, up = np.argsort(schemes.subcarriers), np.argsort(schemes.prefixes)

    def cells(values: Floats, mode: int) -> Floats:
        return np.asarray(values.reshape(shape)[mode][np.ix_(across, up)].T)

    modes = list(range(len(schemes) // schemes.per_mode))
    best_mode = (best or 0) // schemes.per_mode
    modes = sorted(sorted(modes, key=lambda mode: abs(mode - best_mode))[:_PANELS])
    columns = min(2, len(modes))
    rows = -(-len(modes) // columns)
    figure = Figure(figsize=(style.WIDTH, 1.4 + 2.6 * rows))
    panels = [figure.add_subplot(rows, columns, i + 1) for i in range(len(modes))]
    for axes, mode in zip(panels, modes, strict=True):
        shading = style.shade(axes, cells(true, mode), top=1.25)
        outline = LineCollection(_outline(cells(learned, mode) >= _VIABLE), clip_on=False, zorder=3)
        outline.set(color=style.COLOURS[1], linewidth=2.5, capstyle="round", in_layout=False)
        axes.add_collection(outline, autolim=False)
        y, x = np.nonzero(cells(np.arange(len(true), dtype=float), mode) == best)
        (star,) = axes.plot(x, y, **_STAR)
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
    figure.legend(keys.values(), keys.keys(), loc="outside upper left", ncols=2)
    return figure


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
    keys: dict[str, Any] = {truth: bars, "learned": dots}
    if best is not None:
        keys["best scheme"] = axes.plot(x[order == best], 1.08, **_STAR)[0]
    _some_ticks(axes.xaxis, [style.short(names[scheme], 20) for scheme in order], 24)
    if sum(len(label.get_text()) + 3 for label in axes.get_xticklabels()) > 80:
        for label in axes.get_xticklabels():
            label.set(rotation=35, horizontalalignment="right", rotation_mode="anchor")
    axes.set(ylim=(0, 1.15), xlim=(-0.6, len(order) - 0.4))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(axis="x", visible=False)
    figure.legend(keys.values(), keys.keys(), loc="outside upper left", ncols=3)
    return figure
