"""Arrays that are slow to make, kept on disk."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from mono_depth_ros.files import replacing

Arrays = dict[str, np.ndarray]


def cached(folder: Path, name: str, make: Callable[[], Arrays]) -> Arrays:
    """Return what `make` returns, and call it only the first time."""
    path = folder / f"{name}.npz"
    if not path.exists():
        arrays = make()
        with replacing(path) as file:
            np.savez(file, allow_pickle=False, **arrays)
    with np.load(path) as stored:
        return dict(stored)
