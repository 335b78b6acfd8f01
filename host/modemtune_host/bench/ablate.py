"""What each mechanism of the default link policy earns: the same links, with it and without."""

import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from modemtune_host.bench import fast
from modemtune_host.sim import catalogue, families
from modemtune_host.sim.physics import Floats

_NEVER = 10**8


class Mechanism(NamedTuple):
    off: fast.Changes
    witness: str  # the family of links that it is there for


MECHANISMS = {
    name: Mechanism({f"link.{place}": value}, witness)
    for name, place, value, witness in [
        ("bonus", "fitted:FORESIGHT", 0, "transit"),
        ("long-shot-ration", "fitted:LONG_SHOT", 0, "edge"),
        ("pauses", "chooser:Chooser.elapse", "nothing", "sensor"),
        ("snr-reports", "panel:Panel.hear", "nothing", "swell+snr"),
        ("audits", "audit:Audit.choose", "no_audit", "clearing"),
        ("pooled-prior", "fitted:POOL_PACKETS", 100_000, "close-table+half"),
        ("table.counts", "table.fitted:UNORDERED", 0, "close-table"),
        ("table.doubt-of-reports", "table:estimators", "credulous", "echoes+snr"),
        ("table.needs-learned", "table.level:Level._learn_need", "nothing", "calm"),
        ("table.ceiling-learned", "table.level:Level._learn_ceiling", "nothing", "calm"),
        ("table.collisions", "table.fitted:LOSSY", 0, "table+half"),
        ("table.wandering", "table.lattice:diffuse", "nothing", "swell"),
        ("table.jumps", "table.fitted:JUMP_DB2", _NEVER, "fades"),
        ("table.haunts", "table.lattice:haunt", "nothing", "fades"),
        ("table.sheet-smoothed", "table.fitted:SHEET_ERROR", 0, "short"),
        ("table.receiver-bias", "table.fitted:REPORT_BIAS", 0, "short+snr"),
        ("grid.counts", "grid.fitted:UNMODELLED", 0, "wrong-physics"),
        ("grid.neighbours", "fitted:NEIGHBOUR_PACKETS", 1, "wrong-physics"),
        ("grid.climb", "chooser:Chooser._climb", "nothing", "paper"),
        ("grid.outages", "fitted:OUTAGE_EVERY", _NEVER, "paper"),
        ("grid.hard-boundaries", "grid.fitted:HARD", 1, "sharp"),
        ("grid.hill", "grid.fitted:HILL", 1, "wrong-physics"),
        ("grid.restarts", "grid.fitted:CHANGE_S", 0, "step"),
        ("grid.spare", "grid:estimators", "no_spare", "step"),
        ("grid.forgetting", "grid.ensemble:fade", "nothing", "drift"),
        ("grid.moves", "grid.ensemble:Ensemble._refine", "nothing", "smooth"),
        ("grid.resampling", "grid.ensemble:_resample", "nothing", "smooth"),
    ]
}


def _concerns(mechanism: str, family: str) -> bool:
    link, _ = families.drawn(family, catalogue.FAMILIES[family], 0)
    return not mechanism.startswith("table." if link.schemes.bandwidth_hz else "grid.")


def _estimate(values: Floats) -> dict[str, float]:
    return {"mean": values.mean(), "margin": 1.96 * values.std(ddof=1) / len(values) ** 0.5}


def measure(
    names: Sequence[str], among: Sequence[str], runs: int, advance: Callable[[], object]
) -> list[dict[str, Any]]:
    """Return the share of an oracle's goodput that each mechanism earns, family by family."""
    gains: dict[str, dict[str, Floats]] = {name: {} for name in names}
    with tempfile.TemporaryDirectory() as folder:
        for family in among:
            concerned = [name for name in names if _concerns(name, family)]
            variants = [{}, *(MECHANISMS[name].off for name in concerned)]
            shares = fast.shares([(family, seed) for seed in range(runs)], variants, Path(folder))
            for name, without in zip(concerned, shares.T[1:], strict=True):
                gains[name][family] = shares[:, 0] - without
            advance()
    return [
        {
            "mechanism": name,
            "overall": _estimate(np.mean(list(by_family.values()), axis=0)),
            "families": {family: _estimate(gain) for family, gain in by_family.items()},
        }
        for name, by_family in gains.items()
        if by_family
    ]
