"""What `bench ablate` puts in place of a mechanism. This file runs on MicroPython too."""

from modemtune.link import grid, panel, table
from modemtune.link.audit import NONE
from modemtune.link.table import lattice

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_table_estimators, _grid_estimators = table.estimators, grid.estimators
_judge, _diffuse = panel._judge, lattice.diffuse


def nothing(*_: object) -> int:
    return 0


def credulous(*arguments: "Any") -> "Any":
    """Return a table's estimators, of which all believe the SNR readings."""
    counts, filters = _table_estimators(*arguments)
    filters[0]._deaf = filters[0]  # type: ignore[attr-defined]
    filters[0].listen = nothing  # type: ignore[assignment]
    return counts, filters


def no_wandering(mass: "Any", first: int, variance: int) -> int:
    return _diffuse(mass, first, 0)


def no_spare(*arguments: "Any") -> "Any":
    counts, seas = _grid_estimators(*arguments)
    return counts, [sea for sea in seas if not sea.starts_dormant]


def judge_as_if_clean(seats: "Any", end: int, common: "Any", delivered: int) -> int:
    """Test for a change as though the link usually delivered everything."""
    common[2] = 32768
    return _judge(seats, end, common, delivered)


def no_audit(*_: object) -> int:
    return NONE
