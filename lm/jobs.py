"""Threads and progress bars. Work is never cut by the thread count, so results ignore it."""

import logging
import os
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sized
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

log = logging.getLogger(__name__)

_LONG_SECONDS = 10  # A loop that has run for this long is worth a line in a log,
_QUIET_SECONDS = 20  # if none has had one for this long.

_last_line = -float("inf")
_jobs: int | None = None
_worker = threading.local()


class Cancelled(Exception):
    """Ends a task whose result is no longer wanted."""


def set_jobs(jobs: int | None) -> None:
    """Use this many threads from now on; None means every core that the process is allowed."""
    global _jobs
    _jobs = jobs


def num_jobs() -> int:
    if _jobs:
        return _jobs
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def parallel(function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """Like `map`, on threads, with few items in flight. Inside a task it is plain `map`."""
    is_lone = isinstance(items, list) and len(items) < 2
    if is_lone or hasattr(_worker, "cancelled") or (jobs := num_jobs()) == 1:
        yield from map(function, items)
        return
    cancelled = threading.Event()
    pending: deque[Future[R]] = deque()
    # Streams are read only a little ahead; a list is queued whole, so a slow task stalls nothing.
    ahead = len(items) if isinstance(items, list) else jobs + 1
    pool = ThreadPoolExecutor(jobs, initializer=setattr, initargs=(_worker, "cancelled", cancelled))
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        cancelled.set()
        pool.shutdown(cancel_futures=True)


def progress(items: Iterable[T], what: str, total: int | None = None) -> Iterator[T]:
    """Wrap a long loop: it shows how far it is, and stops if its task is cancelled."""
    if sys.stderr.isatty():
        from tqdm import tqdm

        items = tqdm(items, what, total, leave=False, delay=1)
    else:
        items = _logged(items, what, len(items) if isinstance(items, Sized) else total)
    for item in items:
        if hasattr(_worker, "cancelled") and _worker.cancelled.is_set():
            raise Cancelled
        yield item


def _logged(items: Iterable[T], what: str, total: int | None) -> Iterator[T]:
    global _last_line
    start = time.monotonic()
    for done, item in enumerate(items, 1):
        yield item
        now = time.monotonic()
        if now - start >= _LONG_SECONDS and now - _last_line >= _QUIET_SECONDS:
            _last_line = now
            log.info("%s: step %d%s, %.0f s", what, done, f" of {total}" * bool(total), now - start)
