"""Counts a model's arithmetic."""

import math
from pathlib import Path

from mono_depth_ros.perception.inference.catalog import is_onnx
from mono_depth_ros.perception.inference.interpreter import open_cpu


def mflops(path: Path) -> float:
    """Millions of multiply-adds in one frame's convolutions and dense layers.

    NaN for an ONNX model, and under an interpreter too old to list its operators.
    """
    if is_onnx(path):
        return math.nan
    interpreter, _ = open_cpu(path, 1)
    if not hasattr(interpreter, "_get_ops_details"):
        return math.nan
    shapes = {
        tensor["index"]: tensor["shape"].tolist() for tensor in interpreter.get_tensor_details()
    }
    total = 0
    for operator in interpreter._get_ops_details():
        name, inputs, outputs = operator["op_name"], operator["inputs"], operator["outputs"]
        if name in ("CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED", "TRANSPOSE_CONV"):
            # Each weight is used once at each place of the output; if transposed, of the input.
            places = shapes[inputs[2] if name == "TRANSPOSE_CONV" else outputs[0]][:-1]
            total += math.prod(places) * math.prod(shapes[inputs[1]])
    return total / 1e6
