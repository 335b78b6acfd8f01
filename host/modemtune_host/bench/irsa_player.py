"""Plays the default IRSA policy over stored frames. It runs on MicroPython; see irsa_fast.py."""

import json
import random

from modemtune.irsa import IrsaTuner
from modemtune_host.bench.player import change, read_head

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, BinaryIO

WINDOW = 50  # frames


def run(facts: "dict[str, Any]", file: "BinaryIO", body: int, seed: int) -> "tuple[Any, int]":
    """Return the utility lost in each window, and how often the model was run."""
    random.seed(seed)
    tuner = IrsaTuner(seed=seed, **facts["options"])
    model = tuner.policy.model  # type: ignore[attr-defined]
    take_runs, runs = model.take_runs, []

    def counted() -> int:
        runs.append(take_runs())
        return int(runs[-1])

    model.take_runs = counted
    frames, phases = facts["frames"], facts["phases"]
    lost = [0.0] * (frames // WINDOW)
    for frame in range(frames):
        arm = tuner.choose()
        start, stored, sources, regret = phases[frame * len(phases) // frames][arm]
        file.seek(body + start + random.randrange(stored) * sources)
        tuner.observe(arm, file.read(sources))
        lost[frame // WINDOW] += regret
    return lost, sum(runs)


def play(jobs: "list[tuple[str, int]]", variants: "list[dict[str, Any]]") -> None:
    """Print a line for each network and seed: each phase's best, then each variant's results."""
    for path, seed in jobs:
        with open(path, "rb") as file:
            facts = read_head(file)[0]
            options = facts["options"]
            options["distributions"] = [dict(pairs) for pairs in options["distributions"]]
            body, results = file.tell(), []
            for changes in variants:
                before = change(changes)
                results.append(run(facts, file, body, seed))
                change(before)
        print(json.dumps([facts["best"], results]))
