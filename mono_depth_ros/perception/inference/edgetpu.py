"""Opening a compiled model on a Coral Edge TPU, through pycoral or the libedgetpu delegate."""

import importlib
import importlib.util
import sys
from pathlib import Path
from typing import Any

from mono_depth_ros.errors import InputError
from mono_depth_ros.perception.inference import probe
from mono_depth_ros.perception.inference.interpreter import import_runtime

# The packages that can drive the TPU. libedgetpu works only with the interpreter that it was built
# for. Its builds come paired with tflite-runtime, so that goes before LiteRT.
_PYCORAL = "pycoral"
_PACKAGES = (_PYCORAL, "tflite_runtime", "ai_edge_litert")


def open_edgetpu(compiled: Path) -> tuple[Any, str]:
    """An interpreter on the TPU, and what to call it. Raises InputError with the reasons if none.

    A libedgetpu built for another interpreter crashes, so a child process tries each one first.
    """
    failures = []
    for package in filter(importlib.util.find_spec, _PACKAGES):
        result = probe.run_probe(__name__, compiled, package)
        if result is None:
            raise InputError(f"the Edge TPU did not answer in {probe.SECONDS} s; replug it")
        if result.returncode == 0:
            return _open(compiled, package)
        if result.returncode < 0:
            failures.append(f"{package}: libedgetpu crashed (signal {-result.returncode})")
        else:
            failures.append(result.stdout.strip() or result.stderr.strip()[-300:])
    raise InputError(
        f"the Edge TPU did not start ({'; '.join(failures)}); check that the device is plugged in "
        "and free, and that libedgetpu and tflite-runtime are a matched pair (docs/edge-tpu.md)"
    )


def _open(compiled: Path, package: str) -> tuple[Any, str]:
    try:
        if package == _PYCORAL:  # PyPI's unrelated pycoral has no such module.
            pycoral = importlib.import_module("pycoral.utils.edgetpu")
            interpreter, name = pycoral.make_interpreter(str(compiled)), package
        else:
            module, name = import_runtime(package)
            delegates = [module.load_delegate("libedgetpu.so.1")]
            interpreter = module.Interpreter(str(compiled), experimental_delegates=delegates)
        interpreter.allocate_tensors()
        interpreter.invoke()
    except (ImportError, OSError, ValueError, RuntimeError) as error:
        raise InputError(f"{package}: {str(error).strip()}") from None
    return interpreter, f"{name} on the Edge TPU"


if __name__ == "__main__":
    try:
        _open(Path(sys.argv[1]), sys.argv[2])
    except InputError as failure:
        print(failure)
        sys.exit(1)
