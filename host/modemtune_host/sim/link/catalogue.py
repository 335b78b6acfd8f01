"""Every family of links, by name and by group."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from numpy.random import Generator

from modemtune_host.names.spelling import unknown
from modemtune_host.sim.link import families, further, unseen, voyages
from modemtune_host.sim.link.channels import Link
from modemtune_host.sim.link.families import Family


def _halve(family: Family, rng: Generator) -> Link:
    link = family(rng)
    halves = {id(phase): phase / 2 for phase in link.phases}
    return replace(link, phases=[halves[id(phase)] for phase in link.phases])


#: The same links, with half of all packets lost whatever the scheme
HALVED: dict[str, Family] = {
    f"{name}+half": partial(_halve, family)
    for name, family in (families.FAMILIES | further.FAMILIES).items()
}
GROUPS = {
    "voyages": voyages.FAMILIES,
    "hard-voyages": voyages.HARD,
    "standard": families.FAMILIES,
    "further": further.FAMILIES,
    "halved": HALVED,
    "rough": further.ROUGH,
    "unseen": unseen.FAMILIES,
}
HEADLINE = ("voyages", "standard", "unseen")
FAMILIES = {name: family for group in GROUPS.values() for name, family in group.items()}


def named(names: Sequence[str]) -> list[str]:
    """Return the families that a user names, singly or by their group."""
    groups = {**GROUPS, "all": FAMILIES, **{name: [name] for name in FAMILIES}}
    for name in names:
        if name not in groups:
            raise unknown("family", name, groups)
    return list(dict.fromkeys(family for name in names for family in groups[name]))
