"""How functions become kernels.

Kernels allocate nothing: they work on arrays that Python made, gathered in NamedTuples. That lets
them run without reference counting, which would otherwise cost more than a small network does.
With NUMBA_DISABLE_JIT=1 the same functions run uncompiled.
"""

import functools
import gc
import hashlib
import logging
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.extending import overload
from numpy.typing import NDArray

F = TypeVar("F", bound=Callable[..., Any])

Singles = NDArray[np.float32]
Doubles = NDArray[np.float64]
Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]
#: An array of one record, whose fields are a kernel's scalars. Read it as `record[0].field`.
Record = NDArray[Any]


class _Part(JITCodeLibrary):  # type: ignore[misc]
    """Code that is only ever linked into a caller, which optimizes and assembles the whole once.

    Left alone, numba does both again at each level of nesting, and compiling takes three times as long.
    """

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _PartCompiler(Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _Part(self.state.targetctx.codegen(), function.__name__)
        self.state.flags.no_compile = True
        result = super().compile_extra(function)
        # numba files a function under its entry point, which must be some built-in of its own.
        result = result._replace(entry_point=object().__sizeof__)
        self.state.targetctx.insert_user_function(result.entry_point, result.fndesc, [result.library])
        return result


# NaN and infinity keep their meaning, so that a diverged network can be told from a healthy one.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "fastmath": {"contract", "reassoc", "nsz"}}
_INNER = {**_OPTIONS, "no_cpython_wrapper": True, "no_cfunc_wrapper": True, "pipeline_class": _PartCompiler}
#: What marks a file as defining kernels, or the arrays and constants that they take.
_COMPILED = re.compile(
    rb"\n(?:@(?:kernel|apart|inline|entry|generic)\b|from numba|class (?:Wiring|Replay)\()"
)
_COMPILERS: list[Any] = []  # numba frees machine code with the dispatcher that made it


def kernel(function: F) -> F:
    """Compile a function that other kernels call. Python must call it through `bind`."""
    return cast(F, numba.njit(**_INNER)(function))


def apart(function: F) -> F:
    """A kernel that stays a call, as do those under it. numba copies any other into an `inline` caller.

    That is a little faster, but with large kernels it doubles the time to compile.
    """
    return cast(F, numba.njit(forceinline=False, **_INNER)(function))


def inline(function: F) -> F:
    """Compile a small function into each kernel that calls it."""
    return cast(F, numba.njit(forceinline=True, **_INNER)(function))


def entry(function: F) -> F:
    """Compile a function that Python calls with one kind of arguments, and keep the result on disk.

    Kernels may call it too. For one that takes several kinds, see `bind`.
    """
    return cast(F, _cached(function, _cache_folder()))


def bind(function: F, *example: Any) -> F:
    """A kernel's machine code for arguments of exactly these types, which it then takes on trust.

    That spares each call numba's inspection of every array, several microseconds for a learner.
    """
    if numba.config.DISABLE_JIT:
        return function
    return cast(F, _specialized(cast(Any, function).py_func, tuple(map(numba.typeof, example))))


@functools.cache
def _specialized(function: Any, signature: tuple[Any, ...]) -> Any:
    # Each signature has a folder, since two processes that add to one index can mix up its entries.
    name = f"{function.__name__}-{hashlib.sha256(str(signature).encode()).hexdigest()[:16]}"
    folder = _cache_folder() / name
    compiler = _cached(function, folder)
    if not any(Path(compiler.stats.cache_path).glob("*.nbc")):
        logging.getLogger("ratle").info("Compiling for this machine. It happens only once.")
    _COMPILERS.append(compiler)
    thresholds = gc.get_threshold()
    # Most of numba's objects stay alive, and searching them takes seconds.
    gc.set_threshold(10_000, 10, 1_000)
    try:
        return compiler.compile(signature)
    finally:
        gc.set_threshold(*thresholds)


def _cached(function: Any, folder: Path) -> Any:
    outer, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
    try:
        return numba.njit(cache=True, nogil=True, no_cfunc_wrapper=True, **_OPTIONS)(function)
    finally:
        numba.config.CACHE_DIR = outer


@functools.cache
def _cache_folder() -> Path:
    """A folder named for all the source that kernels are made of.

    numba notices a change only in a function's own file, and would go on running old callees.
    """
    package = Path(__file__).parents[1]
    texts = (path.read_bytes() for path in sorted(package.rglob("*.py")))
    digest = hashlib.sha256(b"".join(filter(_COMPILED.search, texts))).hexdigest()[:16]
    root = numba.config.CACHE_DIR or os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(root) / "ratle" / digest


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
