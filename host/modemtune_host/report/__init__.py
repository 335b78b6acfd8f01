"""Self-contained HTML pages of plots: build sections, then `write_page`."""

from modemtune_host.report.curves import decision_time, goodput, regret
from modemtune_host.report.page import Section, table, write_page
from modemtune_host.report.schemes import choice_counts, choices, viable_region

__all__ = [
    "Section",
    "choice_counts",
    "choices",
    "decision_time",
    "goodput",
    "regret",
    "table",
    "viable_region",
    "write_page",
]
