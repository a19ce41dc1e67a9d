"""Int8 quantisation of a float TFLite file."""

import copy
import re
from collections import defaultdict

import numpy as np
from ai_edge_quantizer import quantizer, recipe
from ai_edge_quantizer.qtyping import QuantGranularity, TFLOperationName

from mono_depth_ros.training.export.equalise import CONV, DEPTHWISE, equalise
from mono_depth_ros.training.export.graph import Graph
from mono_depth_ros.training.export.rounding import round_weights
from mono_depth_ros.training.export.transposed import without_fused_relu

OUTLIERS = 1e-4  # the share of each activation's values that may be clipped
MAX_BIAS_STEPS = 2**28  # leaves room in an int32 for the sum that the bias is added to
MIN_INT8_KERNEL = 8000  # weights; smaller kernels stay float beside float activations

Ranges = dict[str, dict[str, np.ndarray]]


def activation_ranges(graph: Graph, inputs: np.ndarray) -> Ranges:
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


def make_room_for_biases(graph: Graph, ranges: Ranges) -> None:
    """Keep every convolution's bias inside int32, in place.

    A bias is counted in steps of the input's scale times the kernel's. A channel that has learnt to
    be constant has next to no kernel, so its first weight is raised until the steps are few enough.
    That weight then changes the channel by a ten-thousandth of its bias at most.
    """
    for op in graph.ops(CONV, DEPTHWISE):
        source, kernel, bias = op.inputs
        seen = ranges[graph.tensors[source].name.decode()]
        input_step = (max(seen["max"].item(), 0) - min(seen["min"].item(), 0)) / 255
        least = 127 * np.abs(graph.constant(bias)) / (MAX_BIAS_STEPS * input_step)
        weights = graph.constant(kernel).copy()
        depthwise = graph.code(op).builtinCode == DEPTHWISE
        by_channel = (
            weights.reshape(-1, len(least)).T if depthwise else weights.reshape(len(least), -1)
        )
        too_small = np.abs(by_channel).max(1) < least
        by_channel[too_small, 0] = least[too_small]
        graph.set_constant(kernel, weights)


def with_int8_weights(model: bytes) -> bytes:
    """Return the model with int8 weights and float activations, which suits a transformer."""
    graph, tool = Graph(model), quantizer.Quantizer(bytearray(model))
    tool.add_dynamic_config(".*", TFLOperationName.FULLY_CONNECTED, 8)
    for op in graph.ops(CONV):
        if graph.constant(op.inputs[1]).size >= MIN_INT8_KERNEL:
            name = re.escape(graph.tensors[op.outputs[0]].name.decode())
            tool.add_dynamic_config(name, TFLOperationName.CONV_2D, 8)
    return bytes(tool.quantize().quantized_model)


def calibrated(model: bytes, inputs: np.ndarray) -> tuple[bytes, Ranges]:
    """Return a float model that is ready for int8, and its activations' ranges."""
    graph = Graph(model)
    equalise(graph, inputs)
    round_weights(graph, inputs)
    ranges = activation_ranges(graph, inputs)
    make_room_for_biases(graph, ranges)
    return graph.content(), ranges


def quantised(model: bytes, ranges: Ranges, float_head: bool) -> bytes:
    """Return a calibrated model in int8. A `float_head` spares depth an int8 output's 256 steps."""
    graph = Graph(model)
    tool = quantizer.Quantizer(bytearray(model), recipe.static_wi8_ai8())
    # Older runtimes and the Edge TPU compiler know only one scale for such a layer's weights.
    tool.add_static_config(
        ".*", TFLOperationName.FULLY_CONNECTED, 8, 8, QuantGranularity.TENSORWISE
    )
    if float_head:
        head = re.escape(graph.tensors[graph.output].name.decode())
        for scope, op in ((head, TFLOperationName.ALL_SUPPORTED), (".*", TFLOperationName.OUTPUT)):
            tool.update_quantization_recipe(scope, op, algorithm_key="no_quantize")
    result = tool.quantize(copy.deepcopy(ranges)).quantized_model  # it writes into them
    return without_fused_relu(bytes(result))
