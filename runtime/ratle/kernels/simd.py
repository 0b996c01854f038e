"""Packs: the numbers that one vector instruction works on.

A pack from a float32 array is 16 neighbours in a row, and one from a float64 array is a single
number. So code written on packs serves both a batch of experience and one exact decision. Packs
take `+ - * /`, with each other and with numbers. Uncompiled, a pack is a small numpy array.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable
from numpy.typing import NDArray

WIDTH = 16
Pack = Any


def aligned(*shape: int, dtype: type[Any] = np.float32) -> NDArray[Any]:
    """Zeros that start on a cache line, since a pack that straddles two costs double."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    raw = np.zeros(size + 64, np.uint8)
    start = -raw.ctypes.data % 64
    array: NDArray[Any] = raw[start : start + size].view(dtype).reshape(shape)
    return array


def _width(array: NDArray[Any]) -> int:
    return WIDTH if array.dtype == np.float32 else 1


def load(array: NDArray[Any], row: int, column: int) -> Pack:
    """The pack that starts at this cell of a 2-D array, whose rows must be contiguous."""
    return array[row, column : column + _width(array)].copy()


def pick(array: NDArray[Any], row: int, column: int) -> float:
    """One cell. Compiled, this knows that the rows of a slice are contiguous, which indexing doesn't."""
    return array[row, column]  # type: ignore[no-any-return]


def store(array: NDArray[Any], row: int, column: int, pack: Pack) -> None:
    array[row, column : column + _width(array)] = pack


def zero(array: NDArray[Any]) -> Pack:
    """A pack of zeros, of the kind that this array holds."""
    return np.zeros(_width(array), array.dtype)


def at_least(pack: Pack, floor: float) -> Pack:
    """Each number, raised to the floor. NaN stays NaN."""
    return np.maximum(pack, floor)


def at_most(pack: Pack, ceiling: float) -> Pack:
    return np.minimum(pack, ceiling)


def above(pack: Pack, level: float) -> Pack:
    """1 where a number is above the level, and 0 elsewhere."""
    return (pack > level).astype(pack.dtype)


def root(pack: Pack) -> Pack:
    return np.sqrt(pack)


def total(pack: Pack) -> float:
    return float(pack.sum())


# What follows tells numba how to compile the functions above.

_VECTOR = ir.VectorType(ir.FloatType(), WIDTH)
_FUSE = ("contract",)
_PackType = type("_PackType", (types.Type,), {"__module__": __name__})
_PACK = _PackType("pack")
register_model(_PackType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _kind(array: Any) -> Any:
    return _PACK if array.dtype == types.float32 else types.float64


def _define(function: Any, typer: Any, emit: Callable[..., Any], *signatures: tuple[Any, ...]) -> None:
    type_callable(function)(lambda context: typer)
    for signature in signatures:
        lower_builtin(function, *signature)(emit)


def _pointer(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    kind = signature.args[0]
    array = context.make_array(kind)(context, builder, args[0])
    row, column = (context.cast(builder, args[at], signature.args[at], types.intp) for at in (1, 2))
    offset = builder.mul(row, builder.extract_value(array.strides, 0))
    start = builder.gep(builder.bitcast(array.data, cgutils.voidptr_t), [offset])
    cell = builder.gep(builder.bitcast(start, array.data.type), [column])
    return builder.bitcast(cell, context.get_value_type(_kind(kind)).as_pointer())


def _spread(context: Any, builder: Any, value: Any, kind: Any, wanted: Any) -> Any:
    """A pack or a number, as a pack of the wanted kind."""
    if wanted != _PACK or kind == _PACK:
        return context.cast(builder, value, kind, wanted)
    single = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(_VECTOR(ir.Undefined), single, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WIDTH)(None))


def _on_packs(emit: Callable[..., Any]) -> Callable[..., Any]:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        wanted = _PACK if _PACK in signature.args else types.float64
        pairs = zip(args, signature.args, strict=True)
        return emit(builder, *(_spread(context, builder, value, kind, wanted) for value, kind in pairs))

    return lower


def _call(builder: Any, name: str, result: Any, *args: Any) -> Any:
    suffix = f"v{WIDTH}f32" if args[-1].type == _VECTOR else "f64"
    shape = ir.FunctionType(result, [arg.type for arg in args])
    function = cgutils.get_or_insert_function(builder.module, shape, f"llvm.{name}.{suffix}")
    return builder.call(function, args, fastmath=("reassoc",))


def _emit_pick(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    number = context.get_value_type(signature.return_type)
    return builder.load(builder.bitcast(_pointer(context, builder, signature, args), number.as_pointer()))


def _emit_store(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    builder.store(args[3], _pointer(context, builder, signature, args), align=4)
    return context.get_dummy_value()


_CELL = (types.Array, types.Integer, types.Integer)
_WITH_NUMBER = ((_PackType, types.Number), (types.Float, types.Number))
_define(
    load,
    lambda array, row, column: _kind(array),
    lambda context, builder, *call: builder.load(_pointer(context, builder, *call), align=4),
    _CELL,
)
_define(pick, lambda array, row, column: array.dtype, _emit_pick, _CELL)
_define(store, lambda array, row, column, pack: types.none, _emit_store, (*_CELL, types.Any))
_define(
    zero,
    lambda array: _kind(array),
    lambda context, builder, signature, args: context.get_constant_null(signature.return_type),
    (types.Array,),
)
_define(
    at_least,
    lambda pack, floor: pack,
    _on_packs(lambda code, x, floor: code.select(code.fcmp_ordered("<", x, floor), floor, x)),
    *_WITH_NUMBER,
)
_define(
    at_most,
    lambda pack, ceiling: pack,
    _on_packs(lambda code, x, ceiling: code.select(code.fcmp_ordered(">", x, ceiling), ceiling, x)),
    *_WITH_NUMBER,
)
_define(
    above,
    lambda pack, level: pack,
    _on_packs(lambda code, x, level: code.uitofp(code.fcmp_ordered(">", x, level), x.type)),
    *_WITH_NUMBER,
)
_define(root, lambda pack: pack, _on_packs(lambda code, x: _call(code, "sqrt", x.type, x)), (types.Any,))
_define(
    total,
    lambda pack: types.float32 if pack == _PACK else pack,
    _on_packs(
        lambda code, x: (
            _call(code, "vector.reduce.fadd", _VECTOR.element, _VECTOR.element(-0.0), x)
            if x.type == _VECTOR
            else x
        )
    ),
    (types.Any,),
)
for _operator, _instruction in (
    (operator.add, "fadd"),
    (operator.sub, "fsub"),
    (operator.mul, "fmul"),
    (operator.truediv, "fdiv"),
):
    _define(
        _operator,
        lambda left, right: _PACK if _PACK in (left, right) else None,
        _on_packs(lambda code, x, y, name=_instruction: getattr(code, name)(x, y, flags=_FUSE)),
        (_PackType, _PackType),
        (_PackType, types.Number),
        (types.Number, _PackType),
    )
