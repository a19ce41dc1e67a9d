"""Frames that show nothing, in which a network would still see a room."""

import cv2
import numpy as np

from mono_depth_ros.perception.imaging.pixels import resize

SIZE = (32, 24)
_FINE = (128, 96)
# In grey levels.
_MIN_DETAIL = 0.2
_MAX_NOISE = 1.5  # More than this is texture.
_BLACK, _WHITE = 5, 250
_MIN_EXPOSED = 0.03  # The share of the frame that must be neither black nor white.


def blank_reason(rgb: np.ndarray, blocked: np.ndarray | None = None) -> str:
    """Why this frame cannot give depth, or an empty string. `blocked` is the mask at `SIZE`."""
    fine = resize(rgb, _FINE).astype(np.float32)
    coarse = cv2.resize(fine, SIZE, interpolation=cv2.INTER_AREA)
    free = np.full(SIZE[::-1], 255, np.uint8)
    if blocked is not None:
        free[blocked] = 0
    black, white = (
        cv2.mean(cv2.inRange(coarse, (low,) * 3, (high,) * 3), free)[0] / 255
        for low, high in ((0, _BLACK), (_WHITE, 256))
    )
    if max(black, white) < 1 - _MIN_EXPOSED:
        inner = cv2.erode(free, np.ones((5, 5), np.uint8))
        detail = _detail(coarse, inner if inner[2:-2, 2:-2].any() else free)
        if detail > _MIN_DETAIL + _MAX_NOISE:
            return ""
        # Sensor noise averages down by 4 from the fine picture to the coarse one; a scene does not.
        if detail > _MIN_DETAIL + _detail(fine, None) / 4:
            return ""
    level = np.mean(cv2.mean(coarse, free)[:3])
    if level < 30:
        return "the frame is black; check the lens cap, the lights and the exposure"
    if level > 225:
        return "the frame is blown out; lower the exposure or the lights"
    return "the frame is featureless; the camera sees fog, open water or a bare surface"


def _detail(image: np.ndarray, free: np.ndarray | None) -> float:
    """Mean local contrast in the best channel. Filtering twice removes vignetting and lamp glow."""
    for _ in range(2):
        image = image - cv2.blur(image, (3, 3))
    return max(cv2.mean(np.abs(image[2:-2, 2:-2]), None if free is None else free[2:-2, 2:-2]))
