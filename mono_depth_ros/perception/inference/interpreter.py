"""The TFLite interpreter on the CPU: LiteRT, or tflite-runtime where that is all there is."""

import importlib
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from mono_depth_ros.errors import InputError
from mono_depth_ros.perception.inference.catalog import MODELS
from mono_depth_ros.perception.inference.probe import run_probe

RUNTIMES = {"ai_edge_litert": "LiteRT", "tflite_runtime": "tflite-runtime"}  # Best first.
_tried: set[int] = set()  # Hashes of the models that a child process has survived.


def runtime() -> tuple[ModuleType, str]:
    """The installed interpreter module, and its name and version."""
    failures = []
    for package in RUNTIMES:
        try:
            return import_runtime(package)
        except ImportError as error:
            failures.append(str(error))
    raise InputError(
        f"no TFLite interpreter loads ({'; '.join(failures)}). Run: pip install ai-edge-litert"
    )


def import_runtime(package: str) -> tuple[ModuleType, str]:
    """As `runtime`, for one of `RUNTIMES`. Raises ImportError."""
    version = getattr(importlib.import_module(package), "__version__", "")
    name = f"{RUNTIMES[package]} {version}".strip()
    return importlib.import_module(f"{package}.interpreter"), name


def read_model(path: Path) -> bytes:
    """A model file's bytes. Unlike a mapped file, they survive the file being replaced."""
    with path.open("rb") as stream:
        if stream.read(8)[4:] != b"TFL3":
            raise InputError(
                f"{path} is not a TFLite model; give a .tflite or .onnx file, or copy it again"
            )
    return path.read_bytes()


def open_cpu(path: Path, threads: int) -> tuple[Any, str]:
    """An interpreter with its tensors allocated, and what to call it."""
    module, name = runtime()
    content = read_model(path)
    if b"edgetpu-custom-op" in content:
        raise InputError(
            f"{path} is compiled for the Edge TPU and cannot run on the CPU. Name it "
            "NAME_edgetpu.tflite, put the uncompiled NAME.tflite beside it, and use that as model"
        )
    # LiteRT verifies a file. tflite-runtime does not, and crashes on a damaged one.
    if name.startswith("tflite-runtime") and path.parent != MODELS and hash(content) not in _tried:
        result = run_probe(__name__, path)
        if result and result.returncode < 0:
            raise InputError(f"{name} cannot load {path}, which is damaged; copy the file again")
        _tried.add(hash(content))
    try:
        interpreter = module.Interpreter(model_content=content, num_threads=threads)
        interpreter.allocate_tensors()
        interpreter.get_input_details()  # These fail on a damaged name.
        interpreter.get_output_details()
    except (ValueError, RuntimeError, MemoryError) as error:
        raise InputError(
            f"{name} cannot load {path}: {str(error).strip()}. Copy the file again if it is "
            "damaged, or export it with built-in ops only"
        ) from None
    return interpreter, f"{name} on the CPU"


if __name__ == "__main__":
    trial = runtime()[0].Interpreter(model_content=read_model(Path(sys.argv[1])))
    trial.allocate_tensors()
    trial.invoke()
