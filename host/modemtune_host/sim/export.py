"""Results as CSV, for other tools to plot. docs/research.md lists the columns."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from modemtune_host.sim.compare import Comparison

Rows = pd.DataFrame


def runs(comparison: Comparison) -> Rows:
    """Return a row for each run of each policy."""
    rows = (
        (name, seed, reward, oracle, spent, (oracle - reward) * spent)
        for name, summary in comparison.policies.items()
        for seed, (reward, oracle, spent) in zip(comparison.seeds, summary.runs, strict=True)
    )
    return Rows(rows, columns=["policy", "seed", "reward", "oracle", "spent", "regret"])


def curves(comparison: Comparison) -> Rows:
    """Return a row for each moment of each policy, over all its runs."""
    return by_policy({
        name: {
            "moment": summary.slots,
            "reward": np.where(summary.spent, summary.earned, np.nan),
            "oracle": np.where(summary.spent, summary.possible, np.nan),
            "spent": summary.spent,
            "regret": summary.regret,
        }
        for name, summary in comparison.policies.items()
    })  # fmt: skip


def by_policy(columns: Mapping[str, Mapping[str, Any]]) -> Rows:
    return pd.concat(Rows({"policy": name, **own}) for name, own in columns.items())


def write(path: Path, rows: Rows, append: bool = False) -> None:
    """Write rows. Text that a spreadsheet would run as a formula gets an apostrophe first."""
    inert = rows.replace(r"^([=+\-@\t\r])", r"'\1", regex=True)
    inert.to_csv(path, index=False, mode="a" if append else "w", header=not append)


def write_both(stem: Path, comparison: Comparison) -> None:
    """Write STEM.csv with the curves, and STEM-runs.csv."""
    write(stem.with_suffix(".csv"), curves(comparison))
    write(stem.with_name(f"{stem.name}-runs.csv"), runs(comparison))
