"""The look of every plot, in pages and in picture files."""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import cycle
from typing import Any

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.rcsetup import cycler
from matplotlib.ticker import EngFormatter, FuncFormatter, NullFormatter
from numpy.typing import NDArray

INK, MUTED, FAINT = "#1c2733", "#5d6b7a", "#e3e8ee"
# Okabe and Ito's colours, which colour-blind readers can tell apart, and two more.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6a51a3", "#8c6d31")
WIDTH = 9.0  # inches

_SETTINGS: dict[Any, Any] = {
    "text.parse_math": False,  # a $ in a user's name is a $
    "svg.fonttype": "none",
    "svg.hashsalt": "modemtune",
    "font.size": 10,
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
    "figure.constrained_layout.use": True,
    "savefig.dpi": 150,
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": MUTED,
    "axes.labelcolor": INK,
    "axes.titlesize": 10,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": FAINT,
    "text.color": INK,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "legend.frameon": False,
    "lines.linewidth": 1.5,
}


@contextmanager
def styled() -> Iterator[None]:
    """Build and save figures inside this, as `with styled():` or `@styled()`."""
    with matplotlib.style.context(["default", _SETTINGS]), warnings.catch_warnings():
        # A page's text is drawn by the browser, with its own fonts.
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        warnings.filterwarnings("ignore", "Matplotlib currently does not support")
        yield


def new_plot(x_label: str, y_label: str, height: float = 3.6) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(WIDTH, height))
    axes = figure.subplots()
    axes.set(xlabel=x_label, ylabel=y_label)
    return figure, axes


def line_styles(names: Iterable[str]) -> dict[str, dict[str, Any]]:
    """Return keywords for `plot`, by name. The first name is the subject, and stands out."""
    looks = cycle((c, dashes) for dashes in ("-", "--", "-.") for c in COLOURS)
    return {
        name: {"color": colour, "linestyle": dashes, "linewidth": 1.2 if i else 2.2}
        | {"zorder": 2 if i else 3}
        for i, (name, (colour, dashes)) in enumerate(zip(names, looks, strict=False))
    }


def shade(axes: Axes, values: NDArray[Any], top: float = 1, width: float = 0) -> AxesImage:
    """Draw cells in blue, and NaN in grey. Columns are at 0, 1, 2..., or fill 0 to `width`."""
    rows, columns = values.shape
    left, right = (0, width) if width else (-0.5, columns - 0.5)
    axes.grid(visible=False)
    axes.set_facecolor("#c9c5bd")
    extent = (left, right, -0.5, rows - 0.5)
    return axes.imshow(
        values,
        "Blues",
        vmin=0,
        vmax=top,
        aspect="auto",
        interpolation="none",
        origin="lower",
        extent=extent,
    )


def legend(figure: Figure, axes: Axes, above: bool = False) -> None:
    """List every labelled line beside the plot, where it hides nothing.

    A phone shows only the left of a page's plot, so there the list goes `above`.
    """
    lines = [line for line in axes.lines if not str(line.get_label()).startswith("_child")]
    names = [short(str(line.get_label())) for line in lines]
    if above:
        figure.set_figheight(figure.get_figheight() + 0.2 * -(-len(lines) // 3))
        figure.legend(lines, names, loc="outside upper left", ncols=3, columnspacing=1)
    else:
        figure.legend(lines, names, loc="outside right upper")


def step_label(step: str) -> str:
    return "Time (s)" if step == "second" else step.capitalize()


def short(name: str, limit: int = 28) -> str:
    """Return a name that fits on one line of a plot."""
    name = "".join(letter if letter.isprintable() else " " for letter in name)
    return name if len(name) <= limit else f"{name[: limit - 9]}\u2026{name[-8:]}"


def si_ticks(axis: Axis) -> None:
    """Label ticks as 20k and 1.5M, unless they are small."""
    prefixed = EngFormatter(sep="")
    axis.set_major_formatter(FuncFormatter(lambda x, _: prefixed(x) if abs(x) >= 1e3 else f"{x:g}"))
    axis.set_minor_formatter(NullFormatter())
