"""Two exact rewrites of a TFLite file's transposed convolutions, for speed and the Edge TPU."""

import numpy as np
from ai_edge_litert.schema_py_generated import ActivationFunctionType, BuiltinOperator, Padding

from mono_depth_ros.training.export.graph import Graph


def without_crops(content: bytes) -> bytes:
    """Turn the crop of the last row and column into SAME padding, which PyTorch cannot express."""
    graph = Graph(content)
    crops = {op.inputs[0]: op for op in graph.ops(BuiltinOperator.SLICE)}
    for op in graph.ops(BuiltinOperator.TRANSPOSE_CONV):
        while crop := crops.get(op.outputs[0]):
            graph.operators.remove(crop)
            op.outputs = crop.outputs
            op.builtinOptions.padding = Padding.SAME
        graph.set_constant(op.inputs[0], np.array(graph.tensors[op.outputs[0]].shape, np.int32))
    return graph.content()


def without_fused_relu(content: bytes) -> bytes:
    """Take the ReLU off int8 transposed convolutions, where it needs a version that no TPU maps.

    With a zero point of -128, the int8 range itself clips at zero.
    """
    graph = Graph(content)
    ops = [
        op
        for op in graph.ops(BuiltinOperator.TRANSPOSE_CONV)
        if op.builtinOptions.fusedActivationFunction == ActivationFunctionType.RELU
    ]
    if all(graph.tensors[op.outputs[0]].quantization.zeroPoint[0] == -128 for op in ops):
        for op in ops:
            op.builtinOptions.fusedActivationFunction = ActivationFunctionType.NONE
            graph.code(op).version = 3
    return graph.content()
