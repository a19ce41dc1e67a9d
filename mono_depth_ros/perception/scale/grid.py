"""A coarse grid over column, row and log depth, for smooth fields that keep a map's edges."""

import functools
import math

import cv2
import numpy as np

_COLUMNS, _ROWS = 25, 19
_STEP, _MAX_LEVELS = 0.06, 64  # Along log depth.


class DepthGrid:
    """Compute a field at `nodes`, and `spread` it over the map.

    Each pixel reads the grid at its own depth, so a pole and the wall behind it get different
    values. Only the nodes next to a surface count, and a larger map has hardly more of them.
    """

    def __init__(self, log_depth: np.ndarray, lowest: float, highest: float) -> None:
        """Depths outside `lowest` to `highest` read the field at those limits."""
        depth = np.fmin(np.fmax(log_depth, np.float32(lowest)), np.float32(highest))
        surface = ~np.isnan(log_depth)
        nearest, furthest = cv2.minMaxLoc(depth, surface.view(np.uint8))[:2]
        step = max(_STEP, (furthest - nearest) / (_MAX_LEVELS - 2))
        self._levels = math.floor((furthest - nearest) / step) + 3
        level = np.fmax((depth - np.float32(nearest)) * np.float32(1 / step), 0)
        level = np.fmin(level, np.float32(self._levels - 2))
        below = np.floor(level)
        self._across, down, cell = _places(log_depth.shape)
        # The levels are stacked as one tall image, which OpenCV can interpolate.
        self._down, self._share = down + below * np.float32(_ROWS), level - below

        used = np.zeros((self._levels, _ROWS, _COLUMNS), bool)
        used.ravel()[(cell + below.astype(np.intp) * (_ROWS * _COLUMNS))[surface]] = True
        used[1:] |= used[:-1]  # A pixel reads all eight corners of its cell.
        used[:, 1:] |= used[:, :-1]
        used[:, :, 1:] |= used[:, :, :-1]
        self._used = np.flatnonzero(used)
        levels, rows, columns = np.unravel_index(self._used, used.shape)
        height, width = log_depth.shape
        u, v = columns * ((width - 1) / (_COLUMNS - 1)), rows * ((height - 1) / (_ROWS - 1))
        self.nodes = np.column_stack([u, v, nearest + levels * step])  # N x (u, v, log depth).

    def spread(self, values: np.ndarray) -> np.ndarray:
        """A float32 map from one value for each node. It means nothing where depth is NaN."""
        stack = np.zeros((self._levels * _ROWS, _COLUMNS), np.float32)
        stack.ravel()[self._used] = values
        below, above = (
            cv2.remap(part, self._across, self._down, cv2.INTER_LINEAR)
            for part in (stack, stack[_ROWS:])
        )
        return below + self._share * (above - below)


@functools.lru_cache(maxsize=2)
def _places(shape: tuple[int, int]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each pixel of a map, its column and row in the grid, and the index of its cell."""
    across, down = np.meshgrid(
        np.linspace(0, _COLUMNS - 1, shape[1], dtype=np.float32),
        np.linspace(0, _ROWS - 1, shape[0], dtype=np.float32),
    )
    return across, down, down.astype(np.intp) * _COLUMNS + across.astype(np.intp)
