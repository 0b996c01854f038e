"""An agent's policy as an ONNX model."""

import importlib.util

from ratle_ir import RatleError

if importlib.util.find_spec("onnx") is None:
    raise RatleError("exporting needs the `onnx` package: pip install onnx")

from ratle.integrations.onnx.model import to_onnx

__all__ = ["to_onnx"]
