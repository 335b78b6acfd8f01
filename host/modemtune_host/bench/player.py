"""Plays the default policy over stored links. This file runs on MicroPython; see fast.py."""

import json
import random
import sys
from array import array

from modemtune.link import LinkTuner
from modemtune.schemes import from_numbers
from modemtune_host.bench import stand_ins
from modemtune_host.sim.link.world import Course, LinkWorld
from modemtune_host.sim.turns import turns

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def load(path: str) -> "tuple[Course, int]":
    """Return a link and its packets. The file is a line of JSON, then rows of float32."""
    with open(path, "rb") as file:
        facts = json.loads(file.readline())
        values = memoryview(array("f", file.read()))
    link = Course()
    for name, value in facts.items():
        setattr(link, name, value)
    link.schemes = from_numbers(facts["schemes"])
    width = len(link.schemes)
    rows = [values[at : at + width] for at in range(0, len(values), width)]
    link.phases = [rows[row] for row in facts["phases"]]
    link.snr_db = [rows[row] for row in facts["snr_db"]]
    return link, facts["packets"]


def change(changes: "dict[str, Any]") -> "dict[str, Any]":
    """Set names such as "link.fitted:BOLDNESS", and return what they were.

    A text value names a function in stand_ins.py.
    """
    before = {}
    for name, value in changes.items():
        module, path = ("modemtune." + name).split(":")
        __import__(module)
        owner, parts = sys.modules[module], path.split(".")
        for part in parts[:-1]:
            owner = getattr(owner, part)
        before[name] = getattr(owner, parts[-1])
        setattr(owner, parts[-1], getattr(stand_ins, value) if isinstance(value, str) else value)
    return before


def share(link: Course, packets: int, seed: int) -> float:
    random.seed(seed)
    earned = possible = 0.0
    for _, outcome in turns(LinkTuner(link.schemes, seed), LinkWorld(link, random.random), packets):
        earned += outcome.earned * outcome.spent
        possible += outcome.possible * outcome.spent
    return earned / possible if possible else 1.0


def play(jobs: "list[tuple[str, int]]", variants: "list[dict[str, Any]]") -> None:
    """Print a line for each link and seed, with the share that each variant earns."""
    for path, seed in jobs:
        link, packets = load(path)
        for changes in variants:
            before = change(changes)
            print(share(link, packets, seed), end=" ")
            change(before)
        print()
