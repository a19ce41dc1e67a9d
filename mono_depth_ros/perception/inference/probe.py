"""Tries a model in a child process, where a crash in native code harms nobody."""

import os
import subprocess
import sys
from pathlib import Path

SECONDS = 20  # A USB accelerator loads its firmware on first use.


def run_probe(module: str, model: Path, *options: str) -> subprocess.CompletedProcess[str] | None:
    """Run `module` as a program on `model`; None if it hangs. A negative status is a crash."""
    root = str(Path(__file__).parents[3])
    path = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), root]))
    try:
        return subprocess.run(
            [sys.executable, "-m", module, str(model), *options],
            env={**os.environ, "PYTHONPATH": path},
            capture_output=True,
            text=True,
            errors="replace",
            timeout=SECONDS,
        )
    except subprocess.TimeoutExpired:
        return None
