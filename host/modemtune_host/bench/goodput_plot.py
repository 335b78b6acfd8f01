"""The goodput benchmark as a picture."""

from pathlib import Path
from typing import Any

import numpy as np

from modemtune_host.report import style


@style.styled()
def draw(rows: list[dict[str, Any]], path: Path) -> None:
    """Draw the goodput lost by the default and by the best rival, for `goodput.score`'s rows."""
    figure, axes = style.new_plot("", "Goodput lost to an oracle, %", height=3.4)
    places = np.arange(len(rows))
    bars = {
        "modemtune": (-0.2, style.COLOURS[0], [row["shares"]["default"] for row in rows]),
        "Best rival": (
            0.2,
            style.MUTED,
            [row["shares"][row["best_rival"]] for row in rows],
        ),
    }
    for label, (shift, colour, shares) in bars.items():
        lost = [100 * (1 - share["mean"]) for share in shares]
        margins = [100 * share["margin"] for share in shares]
        axes.bar(places + shift, lost, 0.38, yerr=margins, color=colour, label=label)
    axes.set_xticks(places, [row["family"] for row in rows], rotation=35, ha="right")
    axes.grid(axis="x", visible=False)
    figure.legend(loc="outside upper center", ncols=2)
    figure.savefig(path)
