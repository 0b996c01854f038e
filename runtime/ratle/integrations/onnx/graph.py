"""Builds an ONNX graph from expressions."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from numpy.typing import DTypeLike
from onnx import helper, numpy_helper

OPSET, IR_VERSION = 18, 8
Shape = tuple[int | str, ...]


@dataclass(frozen=True)
class Value:
    """A tensor in a graph. A Python number or an array beside one becomes a constant of its own type."""

    graph: "Graph"
    name: str

    def __add__(self, other: Any) -> "Value":
        return self.graph.op("Add", self, other)

    def __sub__(self, other: Any) -> "Value":
        return self.graph.op("Sub", self, other)

    def __mul__(self, other: Any) -> "Value":
        return self.graph.op("Mul", self, other)

    def __truediv__(self, other: Any) -> "Value":
        return self.graph.op("Div", self, other)

    def __matmul__(self, other: Any) -> "Value":
        return self.graph.op("MatMul", self, other)

    def __gt__(self, other: Any) -> "Value":
        return self.graph.op("Greater", self, other)

    def __lt__(self, other: Any) -> "Value":
        return self.graph.op("Less", self, other)

    def __ge__(self, other: Any) -> "Value":
        return self.graph.op("GreaterOrEqual", self, other)

    def __le__(self, other: Any) -> "Value":
        return self.graph.op("LessOrEqual", self, other)

    def __or__(self, other: Any) -> "Value":
        return self.graph.op("Or", self, other)

    def __and__(self, other: Any) -> "Value":
        return self.graph.op("And", self, other)

    def __invert__(self) -> "Value":
        return self.graph.op("Not", self)

    def equals(self, other: Any) -> "Value":
        return self.graph.op("Equal", self, other)

    def choose(self, yes: Any, no: Any) -> "Value":
        return self.graph.op("Where", self, yes, no)

    def cast(self, dtype: DTypeLike) -> "Value":
        return self.graph.op("Cast", self, to=_element(dtype))

    def columns(self, indices: Any) -> "Value":
        return self.graph.op("Gather", self, np.asarray(indices, np.int64), axis=1)

    def reshape(self, *shape: int) -> "Value":
        return self.graph.op("Reshape", self, np.array(shape, np.int64))

    def reduce(self, how: str, *, keep: bool = True) -> "Value":
        """The Sum, Mean or Max over the last axis."""
        return self.graph.op(f"Reduce{how}", self, np.array([-1], np.int64), keepdims=int(keep))


class Graph:
    def __init__(self) -> None:
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []
        self._inputs: list[onnx.ValueInfoProto] = []
        self._outputs: list[onnx.ValueInfoProto] = []

    def op(self, kind: str, *operands: Any, **attributes: Any) -> Value:
        names = [(x if isinstance(x, Value) else self.constant(x)).name for x in operands]
        self._nodes.append(helper.make_node(kind, names, [name := f"v{len(self._nodes)}"], **attributes))
        return Value(self, name)

    def uniform(self, like: Value, columns: int) -> Value:
        """Independent numbers in [0, 1), in each row, run and session.

        In onnxruntime, every session of a process draws the same from RandomUniformLike. Dropout's masks
        differ, so the draws are shifted by a number whose bits come from those.
        """
        places = 0.5 ** np.arange(1, 17)
        shift = (
            self._coins(like.reshape(-1, columns, 1) * places).choose(places, 0.0).reduce("Sum", keep=False)
        )
        return self.op("Mod", self.op("RandomUniformLike", like) + shift, 1.0, fmod=1)

    def _coins(self, like: Value) -> Value:
        """Random truth values in that shape: the mask of a Dropout."""
        dropped = self.op("Dropout", like, np.float32(0.5), np.True_)
        self._nodes[-1].output.append(name := f"{dropped.name}.mask")
        return Value(self, name)

    def join(self, *parts: Value) -> Value:
        return self.op("Concat", *parts, axis=1)

    def constant(self, value: Any) -> Value:
        self._constants.append(numpy_helper.from_array(np.asarray(value), name := f"c{len(self._constants)}"))
        return Value(self, name)

    def input(self, name: str, dtype: DTypeLike, shape: Shape) -> Value:
        self._inputs.append(helper.make_tensor_value_info(name, _element(dtype), shape))
        return Value(self, name)

    def output(self, name: str, value: Value, dtype: DTypeLike, shape: Shape) -> None:
        self._nodes.append(helper.make_node("Cast", [value.name], [name], to=_element(dtype)))
        self._outputs.append(helper.make_tensor_value_info(name, _element(dtype), shape))

    def model(self, description: str) -> onnx.ModelProto:
        graph = helper.make_graph(self._nodes, "policy", self._inputs, self._outputs, self._constants)
        return helper.make_model(
            graph,
            producer_name="ratle",
            doc_string=description,
            ir_version=IR_VERSION,
            opset_imports=[helper.make_opsetid("", OPSET)],
        )


def _element(dtype: DTypeLike) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
