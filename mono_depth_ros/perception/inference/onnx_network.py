"""ONNX models, through onnxruntime. That is an optional dependency, and may use a GPU."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from mono_depth_ros.errors import InputError
from mono_depth_ros.perception.camera import Size
from mono_depth_ros.perception.inference.network import Network, Tensor

# Best first. Each is used if the installed onnxruntime has it.
_CPU, _TENSORRT = "CPUExecutionProvider", "TensorrtExecutionProvider"
_PROVIDERS = {_TENSORRT: "TensorRT", "CUDAExecutionProvider": "CUDA", _CPU: "the CPU"}
_TYPES = {"tensor(float)": "float32", "tensor(float16)": "float16", "tensor(uint8)": "uint8"}
_ERRORS_ONLY = 3


class OnnxNetwork(Network):
    float_types = ("float32", "float16")

    def __init__(self, path: Path, threads: int, gpu: bool, size: Size | None) -> None:
        """`size` fixes the input of a network that was exported for any size."""
        try:
            import onnxruntime
        except ImportError as error:
            raise InputError(
                f"{path.name} needs onnxruntime ({error}). Run: pip install onnxruntime, or "
                "install onnxruntime-gpu for CUDA and TensorRT"
            ) from None
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = threads, _ERRORS_ONLY
        # Its threads would otherwise keep a core busy between frames.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        available = onnxruntime.get_available_providers() if gpu else [_CPU]
        providers = [(name, _options(name)) for name in _PROVIDERS if name in available]
        try:
            self._session = onnxruntime.InferenceSession(str(path), options, providers)
        except Exception as error:  # Its errors have no base class of their own.
            raise InputError(
                f"onnxruntime cannot load {path}: {str(error).strip()}. Copy the file again if "
                "it is damaged, or upgrade onnxruntime"
            ) from None
        where = _PROVIDERS[self._session.get_providers()[0]]
        self.backend = f"onnxruntime {onnxruntime.__version__} on {where}"
        self.inputs = [_input(path, node, size) for node in self._session.get_inputs()]
        self.outputs = [Tensor(node.name, "float32") for node in self._session.get_outputs()]

    def run(self, values: np.ndarray, output: int) -> np.ndarray:
        tensor = self.inputs[0]
        feed = {tensor.name: np.ascontiguousarray(values, tensor.dtype)}
        try:
            return np.asarray(self._session.run([self.outputs[output].name], feed)[0], np.float32)
        except Exception as error:
            raise RuntimeError(str(error).strip()) from None


def _options(provider: str) -> dict[str, Any]:
    """TensorRT takes minutes to build an engine, so it keeps each one."""
    if provider != _TENSORRT:
        return {}
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "mono_depth_ros")
    cache.mkdir(parents=True, exist_ok=True)
    return {"trt_engine_cache_enable": True, "trt_engine_cache_path": str(cache)}


def _input(path: Path, node: Any, size: Size | None) -> Tensor:
    shape = [side if isinstance(side, int) and side > 0 else 0 for side in node.shape]
    if len(shape) == 4:
        shape[0] = shape[0] or 1
        channels = 3 if shape[3] == 3 else 1
        shape[channels] = shape[channels] or 3
        sides = slice(1, 3) if channels == 3 else slice(2, 4)
        if not all(shape[sides]):
            if size is None:
                raise InputError(
                    f"{path} takes images of any size. Choose one in its YAML, as in "
                    "`input_size: [518, 392]` (docs/custom-models.md)"
                )
            shape[sides] = [fixed or n for fixed, n in zip(shape[sides], size[::-1], strict=True)]
    return Tensor(node.name, _TYPES.get(node.type, node.type), tuple(shape))
