"""How a search ends early: at its limit, or on Ctrl-C."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from zoo.compiled.arrays import Array
from zoo.compiled.lanes import BLOCK
from zoo.compiled.threads import over_rows


class SearchTooLargeError(ValueError):
    """A search passed `max_itemsets` or `max_rules`. Nothing partial is returned."""


def interruptible[T](search: Callable[..., T], *arguments: Any) -> T:
    """Call a kernel whose last argument is a flag, `stop[0]`, that Ctrl-C raises.

    Python handles no signal inside a kernel, so the kernel gets a thread while this one waits.
    """
    stop, worker = np.zeros(1, bool), ThreadPoolExecutor(1, thread_name_prefix="zoo")
    try:
        return worker.submit(search, *arguments, stop).result()
    finally:
        stop[0] = True
        worker.shutdown(wait=False)


def gather(
    search: Callable[..., tuple[Array, bool]],
    arguments: tuple[Any, ...],
    n_tasks: int,
    work: float,
    limit: int,
) -> Array:
    """The rows of `search(*arguments, start, end, stop)` over all tasks, on every core.

    The kernel also says whether it finished within the limit. `work` is in multiply-adds.
    """
    sizes: list[int] = []

    def every_part(stop: Array) -> list[Array]:
        def part(start: int, end: int) -> list[Array]:
            found, whole = search(*arguments, start // BLOCK, end // BLOCK, stop)
            sizes.append(len(found))
            if not whole or sum(sizes) > limit:
                stop[0] = True
                raise SearchTooLargeError
            return [found]

        # A part is whole blocks of rows, and one task may be heavy, so each stands as a block.
        return over_rows(part, list.__add__, n_tasks * BLOCK, work / max(n_tasks * BLOCK, 1))

    parts = interruptible(every_part)
    return parts[0] if len(parts) == 1 else np.concatenate(parts)
