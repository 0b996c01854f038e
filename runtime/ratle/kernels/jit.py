"""How functions become kernels.

Kernels allocate nothing: they work on arrays that Python made, gathered in NamedTuples. That lets
them run without reference counting, which would otherwise cost more than a small network does.
With NUMBA_DISABLE_JIT=1 the same functions run uncompiled.
"""

import functools
import gc
import threading
from collections.abc import Callable
from concurrent import futures
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import overload
from numpy.typing import NDArray

from ratle.kernels import internals

F = TypeVar("F", bound=Callable[..., Any])

Singles = NDArray[np.float32]
Doubles = NDArray[np.float64]
Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]
#: An array of one record, whose fields are a kernel's scalars. Read it as `record[0].field`.
Record = NDArray[Any]

# NaN and infinity keep their meaning, so that a diverged network can be told from a healthy one.
_OPTIONS = {"error_model": "numpy", "fastmath": {"contract", "reassoc", "nsz"}, **internals.UNCOUNTED}
_INNER = {**_OPTIONS, **internals.CALLEE}
_COMPILERS: list[Any] = []  # numba frees machine code with the dispatcher that made it
_THREAD = "ratle-compile"


def kernel(function: F) -> F:
    """Compile a function that other kernels call. Python must call it through `bind`."""
    return cast(F, numba.njit(**_INNER)(function))


def apart(function: F) -> F:
    """A kernel that stays a call, as do those under it. numba copies any other into an `inline` caller.

    That is a little faster, but with large kernels it doubles the time to compile.
    """
    return cast(F, numba.njit(forceinline=False, **_INNER)(function))


def strict(function: F) -> F:
    """A kernel whose arithmetic is done just as it is written. Others may be reordered and fused."""
    return cast(F, numba.njit(**_INNER | {"fastmath": False})(function))


def inline(function: F) -> F:
    """Compile a small function into each kernel that calls it."""
    return cast(F, numba.njit(forceinline=True, **_INNER)(function))


def bind(function: F, *example: Any) -> F:
    """A kernel's machine code for arguments of exactly these types, which it then takes on trust.

    That spares each call numba's inspection of every array, several microseconds for a learner.
    The code is kept on disk for the next process.
    """
    if numba.config.DISABLE_JIT:
        return function
    return cast(F, _specialized(cast(Any, function).py_func, tuple(map(numba.typeof, example))))


@functools.cache
def _specialized(function: Any, signature: tuple[Any, ...]) -> Any:
    compiler = numba.njit(nogil=True, **_OPTIONS)(function)
    internals.keep_on_disk(compiler)
    _COMPILERS.append(compiler)
    thresholds = gc.get_threshold()
    # Most of numba's objects stay alive, and searching them takes seconds.
    gc.set_threshold(10_000, 10, 1_000)
    try:
        return _interruptibly(compiler.compile, signature)
    finally:
        gc.set_threshold(*thresholds)


def _interruptibly(function: Callable[..., Any], *arguments: Any) -> Any:
    """Call it in another thread, since LLVM would keep this one from hearing Ctrl-C for many seconds."""
    pool = futures.ThreadPoolExecutor(1, _THREAD)
    future = pool.submit(function, *arguments)
    pool.shutdown(wait=False)
    while not futures.wait([future], 0.1).done:  # On Windows, only a timed wait lets signals in.
        pass
    return future.result()


def is_compiling() -> bool:
    """Whether a compile goes on, as it does after Ctrl-C. Python would wait for it before exiting."""
    return any(thread.name.startswith(_THREAD) for thread in threading.enumerate())


def generic(declaration: F) -> "functools._SingleDispatchCallable[Any]":
    """A kernel chosen by the class of its first argument, a NamedTuple.

    Add a case with `function.register(Class, kernel)`. Compiled code makes the choice as it compiles.
    """
    dispatch = functools.singledispatch(declaration)

    @overload(dispatch, jit_options={**_INNER, "forceinline": True})  # type: ignore[untyped-decorator]
    def _choose(*args: Any) -> Any:
        chosen = dispatch.dispatch(args[0].instance_class)

        def call(*args: Any) -> Any:
            return chosen(*args)

        return call

    return dispatch


#: Truth values to pass to kernels, which numba would compile again for each plain one.
YES, NO = cast(tuple[bool, bool], (np.True_, np.False_))


def indices(first: int, count: int) -> list[int]:
    """Constants to pass to kernels. For each plain int that it is given, numba compiles a kernel again."""
    return list(np.arange(first, first + count))


def record(**fields: float) -> Record:
    """A Record with these fields, each typed by its value: bool, int or float."""
    layout = np.dtype([(name, type(value)) for name, value in fields.items()], align=True)
    return np.array([tuple(fields.values())], dtype=np.dtype((np.record, layout)))


def record_type(**fields: str) -> np.dtype[Any]:
    """The dtype of an array of records, from numpy's code for each field."""
    return np.dtype((np.record, np.dtype(list(fields.items()), align=True)))
