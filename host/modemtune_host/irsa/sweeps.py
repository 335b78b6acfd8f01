"""Run many models, here or on any executor."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, as_completed
from contextlib import contextmanager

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
    progress: Callable[[Result], object] = lambda result: None,
) -> list[Result]:
    """Return, in order, what `simulate` gives for each model with these arguments.

    An executor gets one task per model, with one thread each unless `threads` says otherwise.
    Without one, the models take turns on every core. `progress` sees each result as it comes.
    """
    runs = [(model, frame_limit(model, frames, precision), seed) for model in models]
    if executor is None:
        results = []
        for arguments in runs:
            results.append(run(*arguments, threads, precision=precision))
            progress(results[-1])
        return results
    threads = 1 if threads is None else threads
    futures = [executor.submit(run, *arguments, threads, precision=precision) for arguments in runs]
    try:
        for future in as_completed(futures):
            progress(future.result())
    finally:
        for future in futures:
            future.cancel()
    return [future.result() for future in futures]


@contextmanager
def dask_executor(address: str) -> Iterator[Executor]:
    """Connect to a Dask scheduler, whose workers must have modemtune installed."""
    try:
        from distributed import Client
    except ImportError:
        raise ModemtuneError("Dask is missing: install modemtune with its [dask] extra") from None
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except OSError as error:
        raise ModemtuneError(f"no Dask scheduler answers at {address}: {error}") from None
    with client:
        yield client.get_executor(pure=False)
