"""Finds corners in a grey image, and follows them into another."""

import functools
import math

import cv2
import numpy as np

from mono_depth_ros.perception.camera import Camera, Size

_PIXELS = 320 * 240  # Every camera is tracked at this many pixels, or fewer.
_GREY, _CONTRAST = 128, 32.0  # The mean and the deviation of a normalised image.
_NOISE = 3.0  # Grey levels. Fainter texture than this is not amplified in full.
_LIGHT_WINDOW = 9  # Light is evened out over this many pixels of the quarter-size image.
_CELL = 12  # One corner in each square of this many pixels of the half-size image.
_PER_CELL = 2
_MIN_CORNER = 2e-4
_WINDOW, _LEVELS = 9, 3
_MARGIN = 4  # Pixels from the border.
_STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.03)
_MAX_RETURN = 0.7  # Pixels by which a feature that is tracked back may miss its start.
_MAX_DIFFERENCE = 0.7 * _CONTRAST  # Mean, between a feature's two patches.
_MIN_OVERLAP = 0.2
BAND = 15  # Rows over which upright edges are averaged.


def tracking_size(size: Size) -> Size:
    """The size at which to track a camera's images: the same shape, in multiples of four."""
    zoom = min(math.sqrt(_PIXELS / (size[0] * size[1])), 1) / 4
    return 4 * max(round(size[0] * zoom), _CELL), 4 * max(round(size[1] * zoom), _CELL)


class Texture:
    """A grey image with its light evened out, so that exposure and lamps move no feature."""

    def __init__(self, grey: np.ndarray, camera: Camera) -> None:
        self.camera = camera
        window = (_LIGHT_WINDOW, _LIGHT_WINDOW)
        small = _halved(_halved(grey)).astype(np.float32)
        mean = cv2.blur(small, window)
        gain = _CONTRAST / (1.25 * cv2.blur(cv2.absdiff(small, mean), window) + _NOISE)
        offset = _GREY - mean * gain
        scaled = cv2.multiply(grey, cv2.resize(gain, camera.size), dtype=cv2.CV_32F)
        self.full = cv2.add(scaled, cv2.resize(offset, camera.size), dtype=cv2.CV_8U)
        self.half = _halved(self.full)

    @functools.cached_property
    def edges(self) -> np.ndarray:
        """The step from each pixel to the next on its right, averaged over a band of rows."""
        upright = cv2.boxFilter(self.full, cv2.CV_32F, (1, BAND))
        return upright[:, 1:] - upright[:, :-1]

    @functools.cached_property
    def quarter(self) -> np.ndarray:
        return cv2.pyrDown(self.half)


def find_corners(texture: Texture, taken: np.ndarray, usable: np.ndarray) -> np.ndarray:
    """The best corner of each cell that holds none of the pixels `taken`, as N x (u, v).

    `usable` is a boolean map, of any size, of where a corner may lie.
    """
    score = cv2.cornerMinEigenVal(texture.half, 3)
    height, width = score.shape
    allowed = cv2.resize(usable.view(np.uint8), (width, height), interpolation=cv2.INTER_NEAREST)
    columns, rows = np.clip(taken // 2, 0, (width - 1, height - 1)).astype(int).T
    allowed[rows, columns] = 0
    score *= cv2.erode(allowed, np.ones((7, 7), np.uint8), borderValue=0)

    down, across = -(-height // _CELL), -(-width // _CELL)
    score = cv2.copyMakeBorder(score, 0, -height % _CELL, 0, -width % _CELL, cv2.BORDER_CONSTANT)
    cells = score.reshape(down, _CELL, across, _CELL).swapaxes(1, 2).reshape(down * across, -1)
    best = cells.argmax(axis=1)
    free = cells[np.arange(len(cells)), best] > _MIN_CORNER
    free[rows // _CELL * across + columns // _CELL] = False
    cell, best = np.flatnonzero(free), best[free]
    u = cell % across * _CELL + best % _CELL
    v = cell // across * _CELL + best // _CELL
    return (2 * np.column_stack([u, v]) + 0.5).astype(np.float32)


def uncrowded(pixels: np.ndarray) -> np.ndarray:
    """The indices of N x (u, v) that leave each cell its first, and so its oldest, two."""
    columns, rows = (pixels // (2 * _CELL)).astype(int).T
    cells = rows * 1000 + columns
    order = np.argsort(cells, kind="stable")
    crowded = order[_PER_CELL:][cells[order[_PER_CELL:]] == cells[order[:-_PER_CELL]]]
    return np.delete(np.arange(len(pixels)), crowded)


def follow(
    before: Texture, after: Texture, warp: np.ndarray, pixels: np.ndarray, guess: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Lucas-Kanade from `pixels`, started at `guess`: where each is, which were found, and tried.

    The homography `warp` first takes the roll, zoom and slant out of the patches.
    """
    camera = after.camera
    start = cv2.perspectiveTransform(pixels[None], warp)[0]
    tried = _inside(start, camera) & _inside(guess, camera)
    places, found = guess.copy(), tried.copy()
    if not tried.any():
        return places, found, tried
    warped = cv2.warpPerspective(before.full, warp, camera.size, borderValue=(_GREY,))
    start = start[tried]
    end, forward, difference = _flow(warped, after.full, start, guess[tried], _LEVELS)
    back, backward, _ = _flow(after.full, warped, end, start.copy(), 0)
    places[tried] = end
    found[tried] = (
        (forward & backward).ravel().astype(bool)
        & (difference.ravel() < _MAX_DIFFERENCE)
        & (np.abs(back - start).max(axis=1) < _MAX_RETURN)
        & _inside(end, camera)
    )
    return places, found, tried


def likeness(before: Texture, after: Texture, warp: np.ndarray) -> float:
    """The correlation of two quarter-size images under a homography between the full ones."""
    shrink = np.array([[0.25, 0, -0.125], [0, 0.25, -0.125], [0, 0, 1]])
    size = after.quarter.shape[::-1]
    warped = cv2.warpPerspective(
        before.quarter, shrink @ warp @ np.linalg.inv(shrink), size, borderValue=(0,)
    )
    seen = cv2.erode(warped, np.ones((3, 3), np.uint8)) > 0
    overlap = np.count_nonzero(seen) / seen.size
    if overlap < _MIN_OVERLAP:
        return -1.0
    a, b = warped[seen] - np.float32(_GREY), after.quarter[seen] - np.float32(_GREY)
    # A small overlap correlates by chance more easily, so it counts for less.
    return float(a @ b / math.sqrt((a @ a) * (b @ b) + 1)) * overlap**0.25


def _flow(
    before: np.ndarray, after: np.ndarray, start: np.ndarray, guess: np.ndarray, levels: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    return cv2.calcOpticalFlowPyrLK(
        before,
        after,
        start,
        guess,
        winSize=(_WINDOW, _WINDOW),
        maxLevel=levels,
        criteria=_STOP,
        flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
    )


def _inside(pixels: np.ndarray, camera: Camera) -> np.ndarray:
    far = camera.width - 1 - _MARGIN, camera.height - 1 - _MARGIN
    within = (pixels >= _MARGIN) & (pixels <= far)
    return within[:, 0] & within[:, 1]


def _halved(image: np.ndarray) -> np.ndarray:
    return cv2.resize(image, (image.shape[1] // 2, image.shape[0] // 2))
