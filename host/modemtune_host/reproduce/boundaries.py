"""Anjangi and Chitre's Section III: the viable region, and learning where it lies."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from modemtune.schemes import ofdm_grid
from modemtune_host.reference import boundary
from modemtune_host.report import style
from modemtune_host.reproduce import Finding
from modemtune_host.sim import export
from modemtune_host.sim.link import physics
from modemtune_host.sim.link.physics import Floats, Grid

TRUE_EDGES = np.array([256.0, 128.0, 1152.0])
START = np.array([50.0, 50.0, 2000.0])  # the paper prints these with a minus sign
PRINTED_END = (261.7, 132.4, 1806)
SLOPE, LEARNING_RATE, PEAK, WIDTH = 0.1, 50, 700, 700
STEPS = 1000


@cache
def plane() -> Grid:
    """Return the schemes to learn on. The paper lists none: these span its starting region."""
    return Grid.of(ofdm_grid(range(32, 2049, 32), range(16, 513, 16), 25_000))


def descend(edges: Floats, grid: Grid, scheme: int, delivery: float) -> Floats:
    """Return the edges after one of the paper's steps, which knows the true delivery and g."""
    subcarriers, prefix = grid.subcarriers[scheme], grid.prefixes[scheme]
    ceiling = float(physics.bell(subcarriers, PEAK, WIDTH))
    gradient = boundary.gradient(edges, subcarriers, prefix, SLOPE, delivery, ceiling)
    return edges - LEARNING_RATE * gradient


def learn(seed: int, steps: int = STEPS) -> Floats:
    """Return the edges learned from schemes drawn at random."""
    grid, edges = plane(), START
    delivery = physics.bell(grid.subcarriers, PEAK, WIDTH) * physics.viable(grid, TRUE_EDGES)
    for scheme in np.random.default_rng(seed).integers(len(delivery), size=steps):
        edges = descend(edges, grid, scheme, delivery[scheme])
    return edges


@style.styled()
def reproduce(folder: Path, quick: bool, seed: int) -> list[Finding]:
    learned = np.array([learn(seed + run) for run in range(3 if quick else 25)])
    _regions("Fig. 2: the viable region", TRUE_EDGES).savefig(folder / "link-fig2.png")
    _model().savefig(folder / "link-fig3.png")
    _regions("Fig. 4: the boundaries at the start", START).savefig(folder / "link-fig4.png")
    title = f"Fig. 5: the boundaries after {STEPS:,} steps"
    _regions(title, learned[0]).savefig(folder / "link-fig5.png")
    edges = pd.DataFrame(learned, columns=["c1", "c2", "c3"])
    edges.insert(0, "seed", seed + edges.index)
    export.write(folder / "link-fig5-runs.csv", edges)
    return [
        Finding(
            "Fig. 5",
            f"c{i + 1}, truly {TRUE_EDGES[i]:g}",
            f"{PRINTED_END[i]:g}",
            f"{np.median(values):.1f}",
            f"median of {len(values)} runs, from {values.min():.0f} to {values.max():.0f}",
        )
        for i, values in enumerate(learned.T)
    ]


def _new_plane(title: str) -> tuple[Figure, Axes]:
    figure, axes = style.new_plot("Subcarriers", "Prefix (samples)", 4.5)
    axes.set(title=title, xlim=(0, 2080), ylim=(0, 528))
    axes.grid(False)
    return figure, axes


def _lines(axes: Axes, edges: Sequence[float] | Floats, label: str, dashes: str) -> None:
    c1, c2, c3 = edges
    x, y = [c1, c1, np.nan, 0, 2080, np.nan, c3, c3 - 528], [0, 528, np.nan, c2, c2, np.nan, 0, 528]
    label = f"{label}: {c1:.0f}, {c2:.0f}, {c3:.0f}"
    axes.plot(x, y, dashes, color=style.INK, linewidth=1.2, label=label)


def _regions(title: str, edges: Floats) -> Figure:
    figure, axes = _new_plane(title)
    grid = plane()
    good = physics.viable(grid, edges)
    for where, label, marker, colour in ((good, "viable", "x", 0), (~good, "bad", "o", 1)):
        points = grid.subcarriers[where], grid.prefixes[where]
        axes.plot(
            *points,
            marker,
            color=style.COLOURS[colour],
            fillstyle="none",
            ms=3,
            mew=0.7,
            label=label,
        )
    if edges is TRUE_EDGES:
        _lines(axes, edges, "c1, c2, c3", "-")
    else:
        _lines(axes, edges, "model", "-")
        _lines(axes, TRUE_EDGES, "true", "--")
    style.legend(figure, axes)
    return figure


def _model() -> Figure:
    figure, axes = _new_plane("Fig. 3: the model's probability of success")
    subcarriers, prefixes = np.meshgrid(np.arange(0, 2081, 4.0), np.arange(0, 529, 2.0))
    viability = boundary.viability(TRUE_EDGES, subcarriers, prefixes, SLOPE)
    success = viability * physics.bell(subcarriers, PEAK, WIDTH)
    figure.colorbar(axes.pcolormesh(subcarriers, prefixes, success, vmin=0, vmax=1))
    return figure
