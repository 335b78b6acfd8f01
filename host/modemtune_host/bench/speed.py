"""The IRSA simulator's speed beside textbook.c, frame generation included."""

import time
from collections.abc import Callable
from functools import partial
from statistics import geometric_mean, median
from typing import Any

import numpy as np

from modemtune_host import irsa
from modemtune_host.bench import textbook
from modemtune_host.errors import ModemtuneError
from modemtune_host.irsa import Model
from modemtune_host.irsa.native import frame_work
from modemtune_host.irsa.simulation import CORES

LIVA = {2: 0.5, 3: 0.28, 8: 0.22}
STANDARD = {
    "300 slots, 20 sources x 7": Model(300, 20, 7, {2: 0.75, 3: 0.25}),
    "200 slots, load 0.8": Model(200, 160, 1, LIVA),
    "10,000 slots, load 0.9": Model(10_000, 9_000, 1, LIVA),
}
OTHERS = {
    "20 slots, CRDSA": Model(20, 8, 1, {2: 1}),
    "Slotted ALOHA": Model(100, 100, 1, {1: 1}),
    "Load 0.1": Model(1_000, 100, 1, LIVA),
    "Load 1.2": Model(200, 240, 1, LIVA),
    "Faded and jammed": Model(300, 20, 8, LIVA, fade=0.15, jam=0.2),
    "Degrees up to 16": Model(1_000, 850, 1, {2: 0.51, 3: 0.18, 5: 0.2, 16: 0.11}),
    "Degree 16 alone": Model(500, 125, 1, {16: 1}),
    "Degrees up to 64": Model(5_000, 4_400, 1, {2: 0.5, 3: 0.2, 5: 0.17, 12: 0.1, 64: 0.03}),
    "70,000 slots, degree 3": Model(70_000, 56_000, 1, {3: 1}),
    "100,000 slots": Model(100_000, 90_000, 1, LIVA),
    "1,000,000 slots": Model(1_000_000, 900_000, 1, LIVA),
}


def _timed(work: Callable[[], Any], clock: Callable[[], float]) -> tuple[float, Any]:
    start = clock()
    result = work()
    return clock() - start, result


def _frames(model: Model, quick: bool) -> int:
    return max(2, (10**7 if quick else 4 * 10**7) // frame_work(model))


def compare(name: str, model: Model, quick: bool) -> dict[str, Any]:
    """Time one thread of each in turn, by CPU time, and return the medians over the seeds."""
    textbook.library()
    frames, baseline = _frames(model, quick), []
    ours: dict[str, list[float]] = {path: [] for path in reversed(irsa.PATHS)}
    for seed in range(1 if quick else 5):
        seconds, decoded = _timed(partial(textbook.sample, model, frames, seed), time.thread_time)
        baseline.append(seconds)
        for path, times in ours.items():
            work = partial(irsa.run, model, frames, seed, threads=1, path=path)
            seconds, result = _timed(work, time.thread_time)
            times.append(seconds)
        losses = 1 - decoded.mean(axis=1) / model.packets
        if abs(result.loss_rate - losses.mean()) > 8 * losses.std() / frames**0.5 + 1e-3:
            raise ModemtuneError(
                f"{name}: the loss rate is {result.loss_rate}, and {losses.mean()} in textbook.c"
            )
    return {
        "workload": name,
        "frames_per_second": frames / median(ours[irsa.PATHS[-1]]),
        "textbook_frames_per_second": frames / median(baseline),
        "speed_up": {
            path: median(theirs / mine for theirs, mine in zip(baseline, times, strict=True))
            for path, times in ours.items()
        },
    }


def mean_speed_up(rows: list[dict[str, Any]]) -> dict[str, float]:
    """Return the geometric mean over the standard workloads, by instruction set."""
    standard = [row["speed_up"] for row in rows if row["workload"] in STANDARD]
    return {path: geometric_mean(row[path] for row in standard) for path in standard[0]}


def other_calls(quick: bool) -> dict[str, float]:
    """Return the nanoseconds a packet of what textbook.c cannot do, on frames of 200 slots."""
    frames = 200 if quick else 10_000
    table = np.random.default_rng(0).random((160, 200)).argsort()[:, :3]
    lists, capture = table.tolist(), irsa.Capture(snr_db=20, threshold_db=3)

    def drawn(call: Callable[..., Any], packets: int, **options: Any) -> tuple[Any, int]:
        return partial(call, 200, packets, 1, LIVA, frames, threads=1, **options), packets * frames

    def given(placements: Any) -> tuple[Any, int]:
        calls = frames // 20
        return lambda: [irsa.decode(200, placements) for _ in range(calls)], len(table) * calls

    work = {
        "simulate, load 0.8": drawn(irsa.simulate, 160),
        "sample, load 0.8": drawn(irsa.sample, 160),
        "simulate, mud=2, load 1.4": drawn(irsa.simulate, 280, mud=2),
        "simulate, capture, load 1": drawn(irsa.simulate, 200, capture=capture),
        "decode, one frame from lists": given(lists),
        "decode, one frame from an array": given(table),
    }
    return {
        name: median(_timed(call, time.thread_time)[0] for _ in range(5)) * 1e9 / packets
        for name, (call, packets) in work.items()
    }


def scaling(quick: bool) -> dict[str, float]:
    """Return the speed on every core over that on one, by the clock on the wall."""
    model, cores = STANDARD["200 slots, load 0.8"], CORES
    work = partial(irsa.run, model, 5 * cores * _frames(model, quick))
    ratios = []
    for _ in range(1 if quick else 5):
        one, every = (_timed(partial(work, threads=n), time.perf_counter)[0] for n in (1, cores))
        ratios.append(one / every)
    return {"threads": cores, "speed_up": median(ratios)}
