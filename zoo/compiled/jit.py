"""The project's numba settings, and methods on named tuples inside compiled code."""

import functools
import hashlib
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import numba
from numba.extending import overload_method

_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}
_INNER_OPTIONS = _OPTIONS | {"no_cpython_wrapper": True}

# numba drops a cached kernel only when the kernel's own file changes, but ours take in code from
# other files. A digest of them all goes into the cache file's name.
SOURCE_DIGEST = hashlib.sha256(
    b"".join(
        path.read_bytes()
        for package in ("compiled", "data", "families", "structures", "rules")
        for path in sorted((Path(__file__).parents[1] / package).rglob("*.py"))
    )
).hexdigest()[:10]


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that Python calls. It is cached on disk and releases the GIL."""
    function.__qualname__ += f"_{SOURCE_DIGEST}"
    return cast(Function, numba.njit(cache=True, nogil=True, **_OPTIONS)(function))


def inner[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that only kernels call. It counts no references, so it cannot allocate."""
    return cast(Function, numba.njit(_nrt=False, **_INNER_OPTIONS)(function))


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """As `inner`, for the body of a hot loop, whose values must stay in registers."""
    return cast(Function, numba.njit(_nrt=False, forceinline=True, **_INNER_OPTIONS)(function))


def allocating[Function: Callable[..., Any]](function: Function) -> Function:
    """As `inner`, for a function that makes arrays."""
    return cast(Function, numba.njit(_nrt=True, **_INNER_OPTIONS)(function))


def method[Function: Callable[..., Any]](function: Function) -> Function:
    """As `inner`, for a method of a named tuple.

    The call is resolved by the tuple's class when a kernel compiles, so one kernel serves every
    family at no cost at run time.
    """
    _register_method(function.__name__, tuple(inspect.signature(function).parameters), False)
    return function


def allocating_method[Function: Callable[..., Any]](function: Function) -> Function:
    """As `method`, for one that makes arrays."""
    _register_method(function.__name__, tuple(inspect.signature(function).parameters), True)
    return function


@functools.cache
def _register_method(name: str, parameters: tuple[str, ...], allocates: bool) -> None:
    def resolve(self: Any, *_: Any) -> Any:
        return getattr(self.instance_class, name, None)

    kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
    signature = inspect.Signature([inspect.Parameter(parameter, kind) for parameter in parameters])
    resolve.__signature__ = signature  # type: ignore[attr-defined]  # numba binds arguments by it.
    options = _INNER_OPTIONS | {"_nrt": allocates}
    overload_method(numba.types.BaseNamedTuple, name, strict=False, jit_options=options)(resolve)
