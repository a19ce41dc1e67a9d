"""Evens out the channels of a float file's activations, without changing what it computes.

Int8 has one scale for a whole activation, so a channel with a small range is lost beside a large
one. A channel can be multiplied by any gain that its writers apply and its readers divide out.
"""

from typing import Any

import numpy as np
from ai_edge_litert.schema_py_generated import ActivationFunctionType, BuiltinOperator

from mono_depth_ros.training.export.graph import Graph

CONV, DEPTHWISE = BuiltinOperator.CONV_2D, BuiltinOperator.DEPTHWISE_CONV_2D
PASSES_GAIN = (BuiltinOperator.ADD, BuiltinOperator.PAD, BuiltinOperator.RESIZE_BILINEAR)
SCALES_EXACTLY = (ActivationFunctionType.NONE, ActivationFunctionType.RELU)
MAX_GAIN = 100
# A reading convolution has one weight scale across its input channels, so it takes only a part.
WEIGHTS_SHARE = 0.8


def _streams(graph: Graph) -> list[set[int]]:
    """Group the activations that must share their gains, such as those along a residual path."""
    streams = [{graph.input}, *({op.outputs[0]} for op in graph.operators)]
    for op in graph.ops(*PASSES_GAIN):
        operands = op.inputs if graph.code(op).builtinCode == BuiltinOperator.ADD else op.inputs[:1]
        joined = {op.outputs[0], *operands}
        joined = joined.union(*(stream for stream in streams if stream & joined))
        streams = [*(stream for stream in streams if not stream & joined), joined]
    return streams


def _is_exact(graph: Graph, op: Any) -> bool:
    activation = getattr(op.builtinOptions, "fusedActivationFunction", ActivationFunctionType.NONE)
    known = graph.code(op).builtinCode in (CONV, DEPTHWISE, *PASSES_GAIN)
    return known and activation in SCALES_EXACTLY


def equalise(graph: Graph, inputs: np.ndarray) -> None:
    """Rescale the weights in place, by the channels' ranges over the inputs."""
    peaks: dict[int, np.ndarray] = {}
    for seen in graph.activations(inputs):
        for index, values in seen.items():
            peak = np.abs(values).reshape(-1, values.shape[-1]).max(0)
            peaks[index] = np.maximum(peaks.get(index, 1e-12), peak)
    convolutions = graph.ops(CONV, DEPTHWISE)
    for stream in _streams(graph):
        writers = [op for op in graph.operators if op.outputs[0] in stream]
        readers = [op for op in graph.operators if stream & set(op.inputs)]
        kinds = {graph.code(op).builtinCode for op in readers}
        inside = len(writers) == len(stream) and graph.output not in stream
        if not inside or kinds - {CONV, DEPTHWISE, *PASSES_GAIN}:
            continue
        if not all(_is_exact(graph, op) for op in writers):
            continue
        peak = np.max([peaks[index] / peaks[index].max() for index in stream], axis=0)
        gain = np.minimum(1 / peak, MAX_GAIN) ** (WEIGHTS_SHARE if CONV in kinds else 1)
        for op in convolutions:
            _, kernel, bias = op.inputs
            if op in writers:
                depthwise = graph.code(op).builtinCode == DEPTHWISE
                by_output = gain if depthwise else gain[:, None, None, None]
                graph.set_constant(kernel, graph.constant(kernel) * by_output)
                graph.set_constant(bias, graph.constant(bias) * gain)
            if op in readers:
                graph.set_constant(kernel, graph.constant(kernel) / gain)
