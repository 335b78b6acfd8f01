"""One job for each item, on all cores."""

from collections.abc import Callable, Iterable
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import nullcontext
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def in_parallel(
    job: Callable[[Item], Result],
    items: Iterable[Item],
    advance: Callable[[], object],
    executor: Executor | None = None,
) -> list[Result]:
    """Return the results in the items' order, and call `advance` after each."""
    results = []
    with nullcontext(executor) if executor else ProcessPoolExecutor() as pool:
        for result in pool.map(job, items):
            results.append(result)
            advance()
    return results
