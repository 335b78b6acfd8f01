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
    from typing import Any, BinaryIO


def read_head(file: "BinaryIO") -> "tuple[dict[str, Any], int]":
    """Return the facts that `fast.write` wrote, and the length of the body that follows."""
    head, body = map(int, file.readline().split())
    return json.loads(file.read(head)), body


def load(path: str) -> "tuple[Course, int]":
    """Return a link and its packets. The file's body is rows of float32."""
    with open(path, "rb") as file:
        facts, length = read_head(file)
        values = memoryview(array("f", file.read(length)))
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
        shares = []
        for changes in variants:
            before = change(changes)
            shares.append(share(link, packets, seed))
            change(before)
        print(shares)


def choose(path: str, seed: int, options: "dict[str, Any]", luck_path: str) -> None:
    """Print the choices of one run, whose random numbers are the doubles in a file."""
    link, packets = load(path)
    with open(luck_path, "rb") as file:
        luck = iter(array("d", file.read(read_head(file)[1])))
    tuner, world = LinkTuner(link.schemes, seed, **options), LinkWorld(link, lambda: next(luck))
    print([choice for choice, _ in turns(tuner, world, packets)])
