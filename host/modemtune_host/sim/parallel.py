"""One job for each item, on all cores."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import ExitStack
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def in_parallel(
    job: Callable[[Item], Result],
    items: Iterable[Item],
    advance: Callable[[], object] = lambda: None,
    executor: Executor | None = None,
    workers: int | None = None,
) -> list[Result]:
    """Return the results in the items' order, and call `advance` after each."""
    items, results = list(items), []
    workers = min(workers or os.cpu_count() or 1, len(items))
    with ExitStack() as stack:
        if not executor and workers > 1:
            executor = stack.enter_context(ProcessPoolExecutor(workers))
        for result in executor.map(job, items) if executor else map(job, items):
            results.append(result)
            advance()
    return results
