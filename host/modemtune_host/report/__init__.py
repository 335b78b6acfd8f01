"""Self-contained HTML pages of plots: build sections, then `write_page`."""

from modemtune_host.report.curves import decision_time, goodput, regret
from modemtune_host.report.page import Section, table, write_page
from modemtune_host.report.region import viable_region
from modemtune_host.report.terms import IRSA_TERMS, LINK_TERMS
from modemtune_host.report.usage import choice_counts, choices, deliveries

__all__ = [
    "IRSA_TERMS",
    "LINK_TERMS",
    "Section",
    "choice_counts",
    "choices",
    "decision_time",
    "deliveries",
    "goodput",
    "regret",
    "table",
    "viable_region",
    "write_page",
]
