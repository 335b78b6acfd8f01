"""Run a model for many frames, on many threads, with one result whatever their number.

Frames are cut into jobs of some milliseconds, at places that depend on the model alone, and the
jobs' sums are added in order. Between jobs Python is in control, so Ctrl-C is prompt.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from typing import Any

import numpy as np
from numpy.typing import NDArray

from modemtune_host.irsa.checks import number, whole
from modemtune_host.irsa.degrees import Distribution
from modemtune_host.irsa.model import Model
from modemtune_host.irsa.native import Simulator, Totals, batch_frames, frame_work
from modemtune_host.irsa.results import Result

# Short jobs share a short run evenly; long ones keep many cores from queueing for the GIL.
FIRST_JOB_WORK, LAST_JOB_WORK, JOB_GROWTH = 1_000_000, 16_000_000, 1.02
CORES = os.cpu_count() or 1
MAX_FRAMES = 10**15
MAX_THREADS = 1024
MAX_SAMPLE = 10**9  # entries of 4 bytes
# What a run may spend when it is not told how many frames to take.
DEFAULT_WORK = 5 * 10**7
DEFAULT_WORK_FOR_PRECISION = 10**11

Progress = Callable[[int], object]


def _cut(model: Model, frames: int) -> Iterator[range]:
    """Cut a run into jobs of whole batches."""
    batch, start, work = batch_frames(model), 0, float(FIRST_JOB_WORK)
    batch_work = batch * frame_work(model)
    while start < frames:
        stop = min(start + batch * max(1, int(work / batch_work)), frames)
        yield range(start, stop)
        start, work = stop, min(work * JOB_GROWTH, LAST_JOB_WORK)


def _jobs(
    model: Model,
    frames: int,
    seed: int,
    threads: int | None,
    path: str | None = None,
    decoded: NDArray[np.int32] | None = None,
) -> Generator[Totals, None, None]:
    """Yield each job's sums in order, running only a few jobs ahead of the reader."""
    seed = whole("seed", seed, 0, 2**64 - 1)
    threads = CORES if threads is None else whole("threads", threads, 1, MAX_THREADS)
    local = threading.local()

    def work(job: range) -> Totals:
        if not hasattr(local, "simulator"):
            local.simulator = Simulator(model, path)
        simulator: Simulator = local.simulator
        return simulator.run(seed, job, decoded)

    if threads == 1 or frames * frame_work(model) <= FIRST_JOB_WORK:
        yield from map(work, _cut(model, frames))
        return
    pool = ThreadPoolExecutor(threads, thread_name_prefix="irsa")
    ahead: deque[Future[Totals]] = deque()
    try:
        for job in _cut(model, frames):
            ahead.append(pool.submit(work, job))
            if len(ahead) > 4 * threads:
                yield ahead.popleft().result()
        yield from map(Future.result, ahead)
    finally:
        pool.shutdown(cancel_futures=True)


def frame_limit(model: Model, frames: int | None, precision: float | None) -> int:
    """Check a run's length, and return the most frames that it may take."""
    if precision is not None:
        number("precision", precision, 1e-6, 1)
    if frames is not None:
        return whole("frames", frames, 1, MAX_FRAMES)
    work = DEFAULT_WORK if precision is None else DEFAULT_WORK_FOR_PRECISION
    return max(10, work // frame_work(model))


def run(
    model: Model,
    frames: int | None = None,
    seed: int = 0,
    threads: int | None = None,
    *,
    precision: float | None = None,
    progress: Progress | None = None,
    path: str | None = None,
) -> Result:
    """Do as `simulate` does, for a model that is already built, on any of `PATHS`."""
    result = Result(model, Totals())
    with closing(_jobs(model, frame_limit(model, frames, precision), seed, threads, path)) as jobs:
        for totals in jobs:
            result = Result(model, result.totals.plus(totals))
            if progress:
                progress(int(totals.frames))
            # A variance from a handful of frames may be small by luck.
            if precision and result.frames >= 30 and result.precision <= precision:
                break
    return result


def simulate(
    slots: int,
    sources: int,
    packets: int,
    distribution: Distribution,
    frames: int | None = None,
    seed: int = 0,
    threads: int | None = None,
    *,
    precision: float | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Result:
    """Simulate `frames` frames. `options` are the keywords of `Model`.

    With `precision`, stop as soon as the loss rate's interval is within that share of it on either
    side. `threads` defaults to every core. `progress` is called with each number of frames done.
    """
    model = Model(slots, sources, packets, distribution, **options)
    return run(model, frames, seed, threads, precision=precision, progress=progress)


def sample(
    slots: int,
    sources: int,
    packets: int,
    distribution: Distribution,
    frames: int,
    seed: int = 0,
    threads: int | None = None,
    **options: Any,
) -> NDArray[np.int32]:
    """Return the packets decoded, by frame and source, in the very frames that `simulate` runs."""
    model = Model(slots, sources, packets, distribution, **options)
    frames = whole("frames", frames, 1, MAX_SAMPLE // model.sources)
    decoded = np.zeros((frames, model.sources), np.int32)
    for _ in _jobs(model, frames, seed, threads, decoded=decoded):
        pass
    return decoded
