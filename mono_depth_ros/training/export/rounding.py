"""Rounds convolution weights to the int8 grid so that their errors cancel on real images.

Each weight's rounding error is handed on to the weights not yet rounded, by the covariance of
their inputs (GPTQ: Frantar et al. 2022), and the mean of what is left goes into the bias.
"""

from typing import Any

import numpy as np
from ai_edge_litert.schema_py_generated import Padding
from numpy.lib.stride_tricks import sliding_window_view

from mono_depth_ros.training.export.equalise import CONV, DEPTHWISE
from mono_depth_ros.training.export.graph import Graph

PATCHES = 96  # the most taken from one image for one layer
DAMPING = 0.01


def _patches(graph: Graph, op: Any, activation: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return (group, patch, weight) inputs of a convolution, each patch ending in a constant 1."""
    _, rows, columns, _ = graph.tensors[op.inputs[1]].shape
    image, stride = activation[0], op.builtinOptions.strideH
    if op.builtinOptions.padding == Padding.SAME:
        image = np.pad(image, [(rows // 2,) * 2, (columns // 2,) * 2, (0, 0)])
    windows = sliding_window_view(image, (rows, columns), (0, 1))[::stride, ::stride]
    chosen = rng.permutation(windows.shape[0] * windows.shape[1])[:PATCHES]
    picked = windows[np.unravel_index(chosen, windows.shape[:2])]  # patch, channel, row, column
    if graph.code(op).builtinCode == DEPTHWISE:
        grouped = picked.reshape(len(picked), -1, rows * columns).transpose(1, 0, 2)
    else:
        grouped = picked.transpose(0, 2, 3, 1).reshape(1, len(picked), -1)
    return np.pad(grouped, [(0, 0), (0, 0), (0, 1)], constant_values=1)


def _rounded(weights: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    """Round (group, output, weight) values to 255 steps of each output's largest."""
    size = weights.shape[2]
    spread = np.einsum("gii->g", covariance)[:, None, None] / size
    inverse = np.linalg.inv(covariance + (DAMPING * spread + 1e-12) * np.eye(size))
    feedback = np.linalg.cholesky(inverse).transpose(0, 2, 1)
    step = np.abs(weights).max(2, keepdims=True) / 127 + 1e-30
    left = (weights / step).astype(np.float64)
    largest, plain = np.abs(left).argmax(2), np.rint(left)
    for k in range(size):
        # The largest weight stays at 127, so that the quantiser finds the same grid.
        value = np.where(largest == k, plain[..., k], np.rint(left[..., k]).clip(-127, 127))
        error = (left[..., k] - value) / feedback[:, k, k, None]
        left[..., k:] -= error[..., None] * feedback[:, None, k, k:]
    return (np.rint(left) * step).astype(np.float32)


def round_weights(graph: Graph, inputs: np.ndarray) -> None:
    """Move every convolution's float weights onto the grid, in place."""
    ops, rng = graph.ops(CONV, DEPTHWISE), np.random.default_rng(0)
    moments: list[Any] = [0.0] * len(ops)
    for seen in graph.activations(inputs):
        for number, op in enumerate(ops):
            patches = _patches(graph, op, seen[op.inputs[0]], rng)
            moments[number] += patches.transpose(0, 2, 1) @ patches
    for op, moment in zip(ops, moments, strict=True):
        moment = moment.astype(np.float64) / moment[0, -1, -1]
        mean = moment[:, :-1, -1:]
        covariance = moment[:, :-1, :-1] - mean * mean.transpose(0, 2, 1)
        kernel, bias = graph.constant(op.inputs[1]), graph.constant(op.inputs[2])
        depthwise = graph.code(op).builtinCode == DEPTHWISE
        if depthwise:
            weights = kernel.reshape(-1, len(bias)).T[:, None]
        else:
            weights = kernel.reshape(1, len(bias), -1)
        rounded = _rounded(weights, covariance)
        drift = ((weights - rounded) @ mean).ravel().astype(np.float32)
        graph.set_constant(op.inputs[1], rounded.T if depthwise else rounded)
        graph.set_constant(op.inputs[2], bias + drift)
