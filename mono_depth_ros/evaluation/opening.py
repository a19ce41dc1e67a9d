"""Opens a source for scoring: its frames with ground truth, which has to be in metres."""

from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from mono_depth_ros.errors import InputError
from mono_depth_ros.sources.opening import open_frames
from mono_depth_ros.sources.source import Source

_MAPS_CHECKED = 4
# No depth sensor measures nine tenths of a scene nearer or further than this, in metres.
_NEAREST, _FURTHEST = 0.03, 150.0


def open_source(path: str | Path, **choices: Any) -> Source:
    """Open a bag, data set, video or folder of images. Keywords are the fields of `Selection`."""
    source = open_frames(path, **{"truth": True, **choices})
    try:
        if source.selection.truth_scale is None:
            _require_metres(source)
    except InputError:
        source.close()
        raise
    return source


def first_depths(source: Source) -> list[np.ndarray]:
    """Return what is measured in each of the first few maps of ground truth."""
    with source.notes.muted():
        maps = islice(source.truths("all"), _MAPS_CHECKED)
        return [truth[(truth > 0) & (truth < np.inf)] for truth in maps]


def _require_metres(source: Source) -> None:
    depths = np.concatenate([[], *first_depths(source)])
    if not len(depths):
        return
    low, middle, high = np.quantile(depths, (0.1, 0.5, 0.9))
    if low > _FURTHEST or high < _NEAREST:
        unit, factor = ("millimetres", "0.001") if low > _FURTHEST else ("whole metres", "1000")
        raise InputError(
            f"The ground truth of {source.parts.get('truth', source.path)} reads about "
            f"{middle:.3g} m, so it is not in the unit that its format states. If it holds {unit}, "
            f"give --truth-scale {factor}; if it is right, --truth-scale 1."
        )
