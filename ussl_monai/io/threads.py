"""Decoding several clips or frames at once, in bounded memory."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

from ussl_monai.io.memory import release_freed_memory

MAX_THREADS = 8
# Of grey frames. A clip's mask, or its M-modes, can take as much again.
MAX_BYTES = 1_200_000_000

_unfinished: set[Future] = set()


def cores_are_free() -> bool:
    """False while several items are under way, when more threads within one of them would only compete."""
    return len(_unfinished) < 2


def map_ahead[Item, Result](
    function: Callable[[Item], Result],
    items: Iterable[Item],
    *,
    size: Callable[[Item], int] = lambda item: 0,
    threads: int | None = None,
) -> Iterator[Result]:
    """Results in order. Unlike `Executor.map` it runs only a little ahead, so they cannot pile up.

    An item's `size` in bytes counts from its start until the caller asks for the result after its own.
    One that is larger than `MAX_BYTES` therefore has the memory to itself.
    """
    threads = min(threads or os.process_cpu_count() or 1, MAX_THREADS)
    pending: deque[Future[Result]] = deque()
    sizes: deque[int] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for item in items:
            sizes.append(size(item))
            while pending and (len(pending) > 2 * threads or sum(sizes) > MAX_BYTES):
                yield pending.popleft().result()
                sizes.popleft()
            if sizes[-1] > MAX_BYTES / 2:
                release_freed_memory()
            pending.append(pool.submit(function, item))
            _unfinished.add(pending[-1])
            pending[-1].add_done_callback(_unfinished.discard)
        while pending:
            yield pending.popleft().result()
