"""Plots of how policies did over time, and of what their decisions cost."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike, NDArray

from modemtune_host.report import style
from modemtune_host.report.page import Section

Floats = NDArray[np.float64]
_POINTS = 200  # along a curve, so that a page's size does not grow with the run


def _edges(steps: int) -> NDArray[np.int64]:
    return np.unique(np.linspace(0, steps, _POINTS + 1).round().astype(np.int64))


def _by_step(curve: ArrayLike) -> Floats:
    """Average over runs, where there are several."""
    mean: Floats = np.atleast_2d(np.asarray(curve, dtype=float)).mean(axis=0)
    return mean


def _weights(spent: Mapping[str, ArrayLike] | None, name: str, steps: int) -> Floats:
    return np.ones(steps) if spent is None else _by_step(spent[name])


@style.styled()
def goodput(
    earned: Mapping[str, ArrayLike],
    possible: ArrayLike,
    unit: str = "bit/s",
    step: str = "packet",
    quantity: str = "Goodput",
    oracle: str = "best possible",
    span: float = 0,
    spent: Mapping[str, ArrayLike] | None = None,
) -> Section:
    """Plot each policy's reward at each step, as [steps] or [runs, steps], under the oracle's.

    `span` is the length of a longer run, where these steps are an even sample of it. `spent` is
    what each policy spent at each step, where steps differ; the oracle's is the first policy's.
    """
    best = _by_step(possible)
    edges = _edges(len(best))

    def binned(curve: ArrayLike, name: str) -> Floats:
        weights = _weights(spent, name, len(best))
        totals = np.add.reduceat(weights, edges[:-1])
        sums = np.add.reduceat(_by_step(curve) * weights, edges[:-1])
        return np.asarray(sums / np.where(totals > 0, totals, np.nan))

    span = span or len(best)
    x = (edges[:-1] + edges[1:] + 1) / 2 * span / len(best)
    label = f"{quantity} ({unit})" if unit else quantity
    figure, axes = style.new_plot(style.step_label(step), label)
    axes.plot(
        x, binned(best, next(iter(earned))), color=style.INK, linestyle=":", label=oracle, zorder=4
    )
    for name, look in style.line_styles(earned).items():
        axes.plot(x, binned(earned[name], name), label=name, **look)
    axes.set_xlim(0, span)
    axes.set_ylim(1.08 * min(0, axes.dataLim.y0), 1.08 * max(0, axes.dataLim.y1) or 1)
    style.si_ticks(axes.xaxis)
    style.si_ticks(axes.yaxis)
    style.legend(figure, axes, above=True)
    text = f"What each choice earns on average, beside the {oracle} choice. Higher is better."
    return Section(f"{quantity} over time", text, figure)


@style.styled()
def regret(
    earned: Mapping[str, ArrayLike],
    possible: ArrayLike | Mapping[str, ArrayLike],
    step: str = "packet",
    oracle: str = "best possible",
    span: float = 0,
    spent: Mapping[str, ArrayLike] | None = None,
    unit: str = "",
) -> Section:
    """Plot what each policy has lost so far. The arguments are those of `goodput`, but each
    policy may have a `possible` of its own. With a `unit`, the loss is counted in the rewards' own
    unit of that name, and otherwise in what a step is worth.
    """
    bests = possible if isinstance(possible, Mapping) else dict.fromkeys(earned, possible)
    subject = next(iter(earned))
    best = _by_step(bests[subject])
    x = np.linspace(0, span or len(best), len(best) + 1)
    edges = _edges(len(best))
    typical = 1 if unit else abs((best * _weights(spent, subject, len(best))).mean()) or 1
    label = unit or f"{step}s' worth"
    figure, axes = style.new_plot(style.step_label(step), f"Regret ({label})")
    ends = []
    for name, look in style.line_styles(earned).items():
        gaps = _by_step(bests[name]) - _by_step(earned[name])
        lost = np.cumsum(gaps * _weights(spent, name, len(best)) * np.diff(x)) / typical
        axes.plot(x[edges], np.concatenate([[0], lost])[edges], label=name, **look)
        ends.append(lost.max())
    text = f"Regret is all that has been lost so far against the {oracle} choice"
    text += f", in {unit}." if unit else f". A regret of 10 is what that earns in 10 {step}s."
    text += " Lower is better, and a level line has stopped losing."
    # One hopeless policy would flatten all the others against the axis.
    ceiling = 2.5 * max(float(np.median(ends)), ends[0])
    if 0 < 1.5 * ceiling < max(ends):
        axes.set_ylim(min(0, axes.dataLim.y0), ceiling)
        text += " The worst lines leave the top of the plot."
    axes.set_xlim(0, x[-1])
    style.si_ticks(axes.xaxis)
    style.si_ticks(axes.yaxis)
    style.legend(figure, axes, above=True)
    return Section("Regret over time", text, figure)


@style.styled()
def decision_time(times_us: Mapping[str, ArrayLike], where: str) -> Section:
    """Plot microseconds per decision: every step's, or one mean. `where` names the processor."""
    figure, axes = style.new_plot("Microseconds per decision", "", 1.1 + 0.32 * len(times_us))
    samples = {name: np.ravel(np.asarray(times, dtype=float)) for name, times in times_us.items()}
    spread = any(len(times) > 1 for times in samples.values())
    for row, (name, look) in enumerate(style.line_styles(samples).items()):
        # A busy computer's pauses would swamp a mean.
        usual, slow = np.percentile(samples[name], [50, 99])
        axes.barh(row, usual, height=0.6, color=look["color"])
        label = _microseconds(usual)
        if spread:
            axes.plot([usual, slow], [row, row], "-|", color=style.INK, markevery=[1], linewidth=1)
            label = f"median {label}, 99% within {_microseconds(slow)}"
        axes.annotate(label, (slow, row), (6, 0), textcoords="offset points", va="center")
    axes.set_yticks(range(len(samples)), [style.short(name) for name in samples])
    axes.set_xlim(0, max(axes.dataLim.x1, 1) * (1.6 if spread else 1.12))
    axes.invert_yaxis()
    axes.grid(axis="y", visible=False)
    text = f"One choice and any feedback that came with it, measured on {where}."
    if spread:
        text += " The bar is the median, and 99% of decisions end within the line."
    return Section("Time per decision", text, figure)


def _microseconds(value: float) -> str:
    return f"{value:,.0f} µs" if value >= 10 else f"{value:.1f} µs"
