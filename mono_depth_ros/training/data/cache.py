"""Arrays that are slow to make, kept on disk."""

import hashlib
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from mono_depth_ros.files import replacing

Arrays = dict[str, np.ndarray]


def cached(folder: Path, name: str, make: Callable[[], Arrays], only: Sequence[str] = ()) -> Arrays:
    """Return what `make` returns, and call it only the first time. `name` tells its inputs.

    With `only`, no other arrays are read.
    """
    path = folder / f"{name}.npz"
    if not path.exists():
        arrays = make()
        with replacing(path) as file:
            np.savez(file, allow_pickle=False, **arrays)
    with np.load(path) as stored:
        return {key: stored[key] for key in only or stored}


def checksum(*values: np.ndarray | float | str) -> str:
    """Return a short name that changes with any of the values."""
    digest = hashlib.sha256()
    for value in values:
        digest.update(np.ascontiguousarray(value).tobytes())
    return digest.hexdigest()[:16]
