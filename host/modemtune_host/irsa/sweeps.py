"""Run many models, here or on any executor."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, as_completed
from contextlib import contextmanager
from importlib import import_module

from modemtune_host.errors import ModemtuneError
from modemtune_host.irsa.model import Model
from modemtune_host.irsa.results import Result
from modemtune_host.irsa.simulation import frame_limit, run

CONNECT_SECONDS = 5


def sweep(
    models: Iterable[Model],
    frames: int | None = None,
    seed: int = 0,
    threads: int | None = None,
    *,
    precision: float | None = None,
    executor: Executor | None = None,
    progress: Callable[[float], object] = lambda models_done: None,
) -> list[Result]:
    """Return, in order, what `simulate` gives for each model with these arguments.

    An executor gets one task per model, with one thread each unless `threads` says otherwise.
    Without one, the models take turns on every core. `progress` is called with amounts that add
    up to the number of models.
    """
    runs = [(model, frame_limit(model, frames, precision)) for model in models]

    def run_here(model: Model, limit: int) -> Result:
        result = run(
            model, limit, seed, threads, precision=precision, progress=lambda n: progress(n / limit)
        )
        progress(1 - result.frames / limit)
        return result

    if executor is None:
        return [run_here(model, limit) for model, limit in runs]
    each = 1 if threads is None else threads
    futures = [executor.submit(run, *pair, seed, each, precision=precision) for pair in runs]
    try:
        for future in as_completed(futures):
            future.result()
            progress(1)
    finally:
        for future in futures:
            future.cancel()
    return [future.result() for future in futures]


@contextmanager
def dask_executor(address: str) -> Iterator[Executor]:
    """Connect to a Dask scheduler, whose workers must have modemtune installed."""
    try:
        distributed = import_module("distributed")
    except ImportError:
        raise ModemtuneError("Dask is missing: install modemtune with its [dask] extra") from None
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except OSError as error:
        raise ModemtuneError(f"no Dask scheduler answers at {address}: {error}") from None
    with client:
        yield client.get_executor(pure=False)
