"""Int8 quantisation of a float TFLite file."""

import re
from collections import defaultdict

import numpy as np
from ai_edge_quantizer import quantizer, recipe
from ai_edge_quantizer.qtyping import TFLOperationName

from mono_depth_ros.training.export.equalise import equalise
from mono_depth_ros.training.export.graph import Graph
from mono_depth_ros.training.export.rounding import round_weights
from mono_depth_ros.training.export.transposed import without_fused_relu

OUTLIERS = 1e-4  # the share of each activation's values that may be clipped


def activation_ranges(graph: Graph, inputs: np.ndarray) -> dict[str, dict[str, np.ndarray]]:
    """Return the range of each activation over the inputs, without its rare extremes."""
    tails, clipped = defaultdict(list), {}
    for seen in graph.activations(inputs):
        for index, activation in seen.items():
            values = np.sort(activation, axis=None)
            share = 0 if index in (graph.input, graph.output) else OUTLIERS
            clipped[index] = int(share * values.size * len(inputs))
            count = clipped[index] + 1
            tails[index].append(np.concatenate([values[:count], values[count:][-count:]]))
    ranges = {}
    for index, kept in tails.items():
        values, tensor = np.sort(np.concatenate(kept)), graph.tensors[index]
        low, high = values[clipped[index]], values[-1 - clipped[index]]
        ones = np.ones([1] * len(tensor.shape), np.float32)
        ranges[tensor.name.decode()] = {"min": low * ones, "max": high * ones}
    return ranges


def quantised(model: bytes, inputs: np.ndarray, float_head: bool) -> bytes:
    """Return the model in int8. A `float_head` spares depth the 256 steps of an int8 output."""
    graph = Graph(model)
    equalise(graph, inputs)
    round_weights(graph, inputs)
    tool = quantizer.Quantizer(bytearray(graph.content()), recipe.static_wi8_ai8())
    if float_head:
        head = re.escape(graph.tensors[graph.output].name.decode())
        for scope, op in ((head, TFLOperationName.CONV_2D), (".*", TFLOperationName.OUTPUT)):
            tool.update_quantization_recipe(scope, op, algorithm_key="no_quantize")
    result = tool.quantize(activation_ranges(graph, inputs)).quantized_model
    return without_fused_relu(bytes(result))
