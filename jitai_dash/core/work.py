"""Long jobs: spread over threads, with progress, and open to being cancelled."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeAlias, TypeVar

Item = TypeVar("Item")
Done = TypeVar("Done")

Progress: TypeAlias = Callable[[int, int], None]
"""Told (done, total) on the caller's thread. Raising from it cancels the job."""


def run_all(
    job: Callable[[Item], Done],
    items: Sequence[Item],
    progress: Progress | None = None,
    threads: int | None = None,
) -> list[Done]:
    """The results in the order of `items`, whatever the number of threads."""
    threads = min(threads or os.cpu_count() or 1, len(items))
    pool = ThreadPoolExecutor(threads) if threads > 1 else None
    results = []
    try:
        for result in pool.map(job, items) if pool else map(job, items):
            results.append(result)
            if progress:
                progress(len(results), len(items))
    finally:
        if pool:
            pool.shutdown(cancel_futures=True)
    return results
