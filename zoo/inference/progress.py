"""Let whoever is waiting see what a fit is doing."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

type Listener = Callable[[str, float | None], None]
"""Takes the name of a stage and, where it is known, the fraction of it that is done."""

_listener: ContextVar[Listener] = ContextVar("listener", default=lambda stage, done: None)


def reporter() -> Listener:
    """Whom to tell. It can be called from any thread."""
    return _listener.get()


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)
