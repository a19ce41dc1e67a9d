"""Opening a compiled model on a Coral Edge TPU, through pycoral or the libedgetpu delegate."""

import importlib
import sys
from pathlib import Path
from typing import Any

from mono_depth_ros.errors import InputError
from mono_depth_ros.perception.inference import probe
from mono_depth_ros.perception.inference.interpreter import runtime


def open_edgetpu(compiled: Path) -> tuple[Any, str]:
    """An interpreter on the TPU, and what to call it. Raises InputError with the reason if none.

    A libedgetpu built for another interpreter version crashes, so a child process goes first.
    """
    result = probe.run_probe(__name__, compiled)
    if result is None:
        raise InputError(f"the Edge TPU did not answer in {probe.SECONDS} s; replug it")
    if result.returncode < 0:
        raise InputError(
            f"libedgetpu crashed (signal {-result.returncode}); install the build of it that "
            "matches the TFLite interpreter's version (docs/edge-tpu.md)"
        )
    if result.returncode:
        raise InputError(result.stdout.strip() or result.stderr.strip()[-300:])
    return _open(compiled)


def _open(compiled: Path) -> tuple[Any, str]:
    try:
        try:  # PyPI's unrelated pycoral has no such module.
            pycoral = importlib.import_module("pycoral.utils.edgetpu")
        except ImportError:
            module, name = runtime()
            delegates = [module.load_delegate("libedgetpu.so.1")]
            interpreter = module.Interpreter(str(compiled), experimental_delegates=delegates)
        else:
            interpreter, name = pycoral.make_interpreter(str(compiled)), "pycoral"
        interpreter.allocate_tensors()
        interpreter.invoke()
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(
            f"the Edge TPU did not start ({str(error).strip()}); check that libedgetpu is "
            "installed and the device is plugged in and free (docs/edge-tpu.md)"
        ) from None
    return interpreter, f"{name} on the Edge TPU"


if __name__ == "__main__":
    try:
        _open(Path(sys.argv[1]))
    except InputError as failure:
        print(failure)
        sys.exit(1)
