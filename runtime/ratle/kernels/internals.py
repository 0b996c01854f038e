"""All our use of numba's private interfaces, for which pyproject.toml caps numba's version.

To raise the cap, run the tests on the new release. `make test-floors` runs them on the oldest.
"""

import pickle
from typing import Any

from numba.core.caching import NullCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler, CompileResult
from numba.core.serialize import dumps

from ratle.kernels import cache


class _CalleeLibrary(JITCodeLibrary):  # type: ignore[misc]
    """Code that is only ever linked into a caller, which optimizes and assembles the whole once.

    Left alone, numba does both again at each level of nesting, and a first run takes twice as long.
    """

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _CalleeCompiler(Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _CalleeLibrary(self.state.targetctx.codegen(), function.__name__)
        self.state.flags.no_compile = True
        result = super().compile_extra(function)
        # numba files a function under its entry point, which must be some built-in of its own.
        result = result._replace(entry_point=object().__sizeof__)
        self.state.targetctx.insert_user_function(result.entry_point, result.fndesc, [result.library])
        return result


#: Options of `njit`: for every kernel, no reference counts; and for one that only kernels call.
UNCOUNTED = {"_nrt": False, "no_cfunc_wrapper": True}
CALLEE = {"no_cpython_wrapper": True, "pipeline_class": _CalleeCompiler}


class _DiskCache(NullCache):  # type: ignore[misc]
    """Stands in for numba's cache, which trusts damaged files, and raises where it can't write."""

    def __init__(self, function: Any) -> None:
        self.function = function

    def _name(self, signature: Any, context: Any) -> str | None:
        return cache.name_for(self.function, signature, context.codegen().magic_tuple())

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        saved = cache.read(self._name(signature, context))
        return saved and CompileResult._rebuild(context, *pickle.loads(saved))

    def save_overload(self, signature: Any, result: Any) -> None:
        if not result.library.has_dynamic_globals:  # Those are addresses in this process.
            cache.write(self._name(signature, result.target_context), dumps(result._reduce()))


def keep_on_disk(dispatcher: Any) -> None:
    dispatcher._cache = _DiskCache(dispatcher.py_func)
