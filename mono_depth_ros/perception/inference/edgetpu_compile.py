"""Compiles an int8 model with Coral's edgetpu_compiler, after checking that its ops will map."""

import re
import shutil
import struct
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from mono_depth_ros.errors import InputError
from mono_depth_ros.outputs import OutputFolder
from mono_depth_ros.perception.inference import catalog
from mono_depth_ros.perception.inference.interpreter import open_cpu, read_model

COMPILER = "edgetpu_compiler"
# Ops that compiler 16.0 maps, each with the highest version expected to pass. This list has not
# been tried against the compiler, whose log has the last word.
MAPPED = {
    "ADD": 2,
    "AVERAGE_POOL_2D": 2,
    "CONCATENATION": 2,
    "CONV_2D": 3,
    "DEPTHWISE_CONV_2D": 3,
    "EXPAND_DIMS": 1,
    "FULLY_CONNECTED": 5,
    "L2_NORMALIZATION": 2,
    "LOGISTIC": 2,
    "MAXIMUM": 2,
    "MAX_POOL_2D": 2,
    "MEAN": 2,
    "MINIMUM": 2,
    "MUL": 3,
    "PACK": 2,
    "PAD": 2,
    "PRELU": 1,
    "QUANTIZE": 2,
    "REDUCE_MAX": 2,
    "REDUCE_MIN": 2,
    "RELU": 2,
    "RELU6": 2,
    "RELU_N1_TO_1": 1,
    "RESHAPE": 1,
    "RESIZE_BILINEAR": 3,
    "RESIZE_NEAREST_NEIGHBOR": 3,
    "RSQRT": 2,
    "SLICE": 2,
    "SOFTMAX": 2,
    "SPACE_TO_DEPTH": 2,
    "SPLIT": 2,
    "SQUARED_DIFFERENCE": 2,
    "SQUEEZE": 1,
    "STRIDED_SLICE": 2,
    "SUB": 2,
    "SUM": 2,
    "TANH": 2,
    "TRANSPOSE": 2,
    "TRANSPOSE_CONV": 3,
}
_BIAS_INPUT = {"CONV_2D": 2, "DEPTHWISE_CONV_2D": 2, "FULLY_CONNECTED": 2, "TRANSPOSE_CONV": 3}
_MAX_BIAS = 0.9 * 2**31  # A larger one was clipped, or leaves the sum no room.


def unmapped_ops(path: str | Path) -> list[str]:
    """What would keep parts of a model off the Edge TPU; empty if nothing is known to."""
    from ai_edge_litert import schema_py_generated as schema

    names = {code: name for name, code in vars(schema.BuiltinOperator).items() if name.isupper()}
    allowed = schema.TensorType.INT8, schema.TensorType.UINT8, schema.TensorType.INT32
    try:
        model = schema.ModelT.InitFromPackedBuf(read_model(Path(path)))
    except (struct.error, IndexError, TypeError, ValueError):
        raise InputError(f"{path} is damaged; copy or export it again") from None
    problems = set()
    for graph in model.subgraphs:
        for operator in graph.operators:
            code = model.operatorCodes[operator.opcodeIndex]
            name = names.get(max(code.builtinCode, code.deprecatedBuiltinCode), "an unknown op")
            inputs = [graph.tensors[i] for i in operator.inputs if i >= 0]
            tensors = inputs + [graph.tensors[i] for i in operator.outputs]
            if name not in MAPPED:
                problems.add(name)
            elif any(tensor.type not in allowed for tensor in tensors):
                problems.add(f"{name} that is not int8")
            elif any(t.shapeSignature is not None and -1 in t.shapeSignature for t in tensors):
                problems.add(f"{name} with a dynamic shape")
            elif code.version > MAPPED[name]:
                problems.add(f"{name} version {code.version}")
            elif fault := _silent_fault(name, inputs, model.buffers):
                problems.add(f"{name} with {fault}")
    return sorted(problems)


def _silent_fault(name: str, inputs: list[Any], buffers: list[Any]) -> str:
    """What a TFLite of the compiler's age accepts without an error, and computes wrongly."""
    if name == "FULLY_CONNECTED" and np.size(getattr(inputs[1].quantization, "scale", 1)) > 1:
        return "per-channel weights"
    if name in _BIAS_INPUT and len(inputs) > _BIAS_INPUT[name]:
        data = buffers[inputs[_BIAS_INPUT[name]].buffer].data
        bias = np.frombuffer(b"" if data is None else data, "<i4").astype(np.int64)
        if (np.abs(bias) > _MAX_BIAS).any():
            return "a bias that fills its 32 bits"
    return ""


def compile_for_edgetpu(model: str | Path) -> Path:
    """Leave NAME_edgetpu.tflite and the compiler's log beside the model, where the node looks."""
    path = catalog.uncompiled_path(catalog.find_model(model))
    open_cpu(path, 1)  # The interpreter verifies the file.
    if problems := unmapped_ops(path):
        raise InputError(
            f"the Edge TPU cannot run these parts of {path.name}: {', '.join(problems)}. "
            "Use a full-int8 model made for it, such as terrestrial_tpu or underwater_tpu"
        )
    if not shutil.which(COMPILER):
        raise InputError(
            f"{COMPILER} is not on the PATH. Install it on an x86_64 computer, compile there and "
            "copy the result to the robot (docs/edge-tpu.md)"
        )
    target = catalog.compiled_path(path)
    log_name = target.with_suffix(".log").name
    with (
        OutputFolder(path.parent, "export --edgetpu", [path]) as out,
        tempfile.TemporaryDirectory() as folder,
    ):
        out.check([target.name, log_name])
        command = [COMPILER, "--show_operations", "--out_dir", folder, str(path.absolute())]
        result = subprocess.run(command, capture_output=True, text=True, errors="replace")
        log, built = result.stdout + result.stderr, Path(folder) / target.name
        if result.returncode or not built.is_file():
            raise InputError(f"{COMPILER} failed on {path.name}:\n{log.strip()}")
        with out.together(target.name):
            out.write(log_name, log.encode())
            out.write(target.name, built.read_bytes())
    if left := re.search(r"operations that will run on CPU: *([1-9]\d*)", log):
        print(f"{left[1]} operations stay on the CPU; see {target.with_suffix('.log')}")
    return target
