"""What each mechanism of the default policies earns: the same runs, with it and without."""

import tempfile
from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from modemtune_host.bench import fast, irsa_fast, regret
from modemtune_host.names.spelling import unknown
from modemtune_host.sim.compare import Estimate
from modemtune_host.sim.irsa import families as irsa_families
from modemtune_host.sim.link import catalogue, families
from modemtune_host.sim.link.physics import Floats

_NEVER = 10**8


class Mechanism(NamedTuple):
    off: fast.Changes
    witness: str  # the family of links or networks that it is there for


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
    ("table.wandering", "table.lattice:diffuse", "no_wandering", "swell"),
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
    ("grid.usual-delivery", "panel:_judge", "judge_as_if_clean", "wandering+half"),
    ("grid.spare", "grid:estimators", "no_spare", "step"),
    ("grid.forgetting", "grid.ensemble:fade", "nothing", "drift"),
    ("grid.moves", "grid.ensemble:Ensemble._refine", "nothing", "late"),
    ("grid.resampling", "grid.ensemble:_resample", "nothing", "drift"),
]
_IRSA_SWITCHES: list[tuple[str, str, int | str, str]] = [
    ("receivers", "fitted:RECEIVER_DOUBT", 100_000, "two-a-slot"),
    ("change-alarm", "fitted:SHIFT_ALARM", 10**6, "changing"),
    ("forgetting", "fitted:MEMORY", _NEVER, "mixed"),
    ("scatter", "fitted:SCATTER_ERROR", 10_000, "jammed"),
    ("matching", "estimate:Estimate._match", "nothing", "both"),
    ("wandering", "estimate:Estimate._wander", "nothing", "both"),
    ("records-overrule", "planner:Planner._overrule", "nothing", "capture"),
    ("shared-bias", "fitted:MOST_BIAS", 0, "no-cancel"),
    ("trials", "fitted:HORIZON", 0, "two-a-slot"),
    ("audits", "planner:Planner.audit", "no_audit", "hidden-changes"),
    ("exploration", "fitted:CURIOSITY", 0, "capture"),
]
MECHANISMS = {
    name: Mechanism({f"link.{place}": value}, witness) for name, place, value, witness in _SWITCHES
} | {
    f"irsa.{name}": Mechanism({f"irsa.{place}": value}, f"irsa.{witness}")
    for name, place, value, witness in _IRSA_SWITCHES
}
_NETWORKS = {f"irsa.{name}": name for name in (*irsa_families.FAMILIES, *regret.FITTED)}


def _applies(name: str, family: str) -> bool:
    if family in _NETWORKS or name.startswith("irsa."):
        return family in _NETWORKS and name.startswith("irsa.")
    link, _ = families.drawn(family, catalogue.FAMILIES[family], 0)
    return not name.startswith("table." if link.schemes.bandwidth_hz else "grid.")


def _named(among: Sequence[str]) -> list[str]:
    networks = [family for family in among if family.startswith("irsa.")]
    for family in set(networks) - set(_NETWORKS):
        raise unknown("family", family, _NETWORKS)
    links = [family for family in among if family not in networks]
    return [*(catalogue.named(links) if links else ()), *networks]


def trials(names: Sequence[str], among: Sequence[str]) -> dict[str, list[str]]:
    """Return the mechanisms to try on each family: those named, on those named or on their own."""
    by_family: dict[str, list[str]] = {}
    for name in names or MECHANISMS:
        if name not in MECHANISMS:
            raise unknown("mechanism", name, MECHANISMS)
        for family in _named(among or [MECHANISMS[name].witness]):
            if _applies(name, family):
                by_family.setdefault(family, []).append(name)
    return by_family


def _irsa_shares(name: str, seeds: range, variants: list[fast.Changes], folder: Path) -> Floats:
    if name in regret.FITTED:
        irsa_fast.store(regret.FITTED[name], folder / name)
        played = irsa_fast.play([(folder / name, seed) for seed in seeds], variants)
    else:
        played = irsa_fast.play_drawn(name, seeds, variants)
    return 1 - np.array([run.lost for run in played])


def measure(
    by_family: dict[str, list[str]], runs: int, advance: Callable[[], object] = lambda: None
) -> list[dict[str, Any]]:
    """Return the share of an oracle's reward that each mechanism earns on each family."""
    rows: list[dict[str, Any]] = []
    with tempfile.TemporaryDirectory() as folder:
        for family, names in by_family.items():
            variants = [{}, *(MECHANISMS[name].off for name in names)]
            if family in _NETWORKS:
                shares = _irsa_shares(_NETWORKS[family], range(runs), variants, Path(folder))
            else:
                shares = fast.shares([(family, i) for i in range(runs)], variants, Path(folder))
            for name, without in zip(names, shares.T[1:], strict=True):
                gain = asdict(Estimate.of(shares[:, 0] - without))
                rows.append({"mechanism": name, "family": family, "gain": gain})
            advance()
    return sorted(rows, key=lambda row: list(MECHANISMS).index(row["mechanism"]))
