"""What each mechanism of the default link policy earns: the same links, with it and without."""

import tempfile
from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

from modemtune_host.bench import fast
from modemtune_host.sim import catalogue, families
from modemtune_host.sim.compare import Estimate
from modemtune_host.spelling import unknown

_NEVER = 10**8


class Mechanism(NamedTuple):
    off: fast.Changes
    witness: str  # the family of links that it is there for


_SWITCHES: list[tuple[str, str, int | str, str]] = [
    ("bonus", "fitted:FORESIGHT", 0, "close-table"),
    ("long-shot-ration", "fitted:GRID_LONG_SHOT", 0, "step"),
    ("pauses", "chooser:Chooser.elapse", "nothing", "sensor"),
    ("failures-outlast-pauses", "chooser:Chooser._discredit", "nothing", "hourly"),
    ("snr-reports", "panel:Panel.hear", "nothing", "swell+snr"),
    ("audits", "audit:Audit.choose", "no_audit", "clearing"),
    ("pooled-prior", "fitted:POOL_PACKETS", 100_000, "close-table+half"),
    ("table.counts", "table.fitted:UNORDERED", 0, "close-table"),
    ("table.doubt-of-reports", "table:estimators", "credulous", "junk+snr"),
    ("table.needs-learned", "table.level:Level._learn_need", "nothing", "swell+snr"),
    ("table.ceiling-learned", "table.level:Level._learn_ceiling", "nothing", "transit+snr"),
    ("table.collisions", "table.fitted:LOSSY", 0, "collisions"),
    ("table.wandering", "table.lattice:diffuse", "nothing", "swell"),
    ("table.jumps", "table.fitted:JUMP_DB2", _NEVER, "fades"),
    ("table.haunts", "table.lattice:haunt", "nothing", "edge"),
    ("table.sheet-smoothed", "table.fitted:SHEET_ERROR", 0, "edge"),
    ("table.receiver-bias", "table.fitted:REPORT_BIAS", 0, "sensor+snr"),
    ("grid.snr-reports", "grid.sea:Sea.hear", "nothing", "fading-grid+snr"),
    ("grid.counts", "grid.fitted:UNMODELLED", 0, "shuffled-grid"),
    ("grid.neighbours", "fitted:NEIGHBOUR_PACKETS", 1, "hill"),
    ("grid.climb", "chooser:Chooser._climb", "nothing", "drift"),
    ("grid.outages", "fitted:OUTAGE_EVERY", _NEVER, "outages"),
    ("grid.hard-boundaries", "grid.fitted:HARD", 1, "paper"),
    ("grid.hill", "grid.fitted:HILL", 1, "hill"),
    ("grid.restarts", "grid.fitted:CHANGE_S", 0, "step"),
    ("grid.spare", "grid:estimators", "no_spare", "step"),
    ("grid.forgetting", "grid.ensemble:fade", "nothing", "drift"),
    ("grid.moves", "grid.ensemble:Ensemble._refine", "nothing", "late"),
    ("grid.resampling", "grid.ensemble:_resample", "nothing", "drift"),
]
MECHANISMS = {
    name: Mechanism({f"link.{place}": value}, witness) for name, place, value, witness in _SWITCHES
}


def trials(names: Sequence[str], among: Sequence[str]) -> dict[str, list[str]]:
    """Return the mechanisms to try on each family: those named, on those named or on their own."""
    by_family: dict[str, list[str]] = {}
    for name in names or MECHANISMS:
        if name not in MECHANISMS:
            raise unknown("mechanism", name, MECHANISMS)
        for family in catalogue.named(among or [MECHANISMS[name].witness]):
            link, _ = families.drawn(family, catalogue.FAMILIES[family], 0)
            if not name.startswith("table." if link.schemes.bandwidth_hz else "grid."):
                by_family.setdefault(family, []).append(name)
    return by_family


def measure(
    by_family: dict[str, list[str]], runs: int, advance: Callable[[], object] = lambda: None
) -> list[dict[str, Any]]:
    """Return the share of an oracle's goodput that each mechanism earns on each family."""
    rows: list[dict[str, Any]] = []
    with tempfile.TemporaryDirectory() as folder:
        for family, names in by_family.items():
            variants = [{}, *(MECHANISMS[name].off for name in names)]
            shares = fast.shares([(family, seed) for seed in range(runs)], variants, Path(folder))
            for name, without in zip(names, shares.T[1:], strict=True):
                gain = asdict(Estimate.of(shares[:, 0] - without))
                rows.append({"mechanism": name, "family": family, "gain": gain})
            advance()
    return sorted(rows, key=lambda row: list(MECHANISMS).index(row["mechanism"]))
