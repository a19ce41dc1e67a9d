"""Images that show no scene, in which a network would still see a room.

- Black or blown out: nearly all of it is clipped.
- Featureless: next to no local contrast is left without shading and sensor noise.
- Haze, open water or a screen with text: none is left without whatever is as low as a line of text.
- Static, or noise at night: its contrast is as even as noise, and it has no layout.
"""

import cv2
import numpy as np

from mono_depth_ros.perception.imaging.pixels import resize

SIZE = (32, 24)
_HALF, _FINE = (64, 48), (128, 96)

# In grey levels.
_BLACK, _CLIPPED, _DARK, _NIGHT, _GAINED, _BRIGHT, _WHITE = 5, 8, 30, 50, 75, 225, 250
_MIN_DETAIL = 0.2
_MAX_NOISE = 1.5  # More detail than this is texture.
_MIN_EXPOSED = 0.03  # The share of the image that must be neither black nor white.

# Structure is the detail that is left without whatever is lower than this: text and specks.
_TEXT_HEIGHT = np.ones((7, 1), np.uint8)  # Rows of _HALF: a seventh of the image.
_MIN_STRUCTURE_OF_DETAIL = 0.08
_HAZE_OF_BRIGHTNESS, _HAZE_OF_CONTRAST = 0.0036, 0.1  # Haze has less structure than both.

# Noise is even, and has no layout: see _evenness and _layout.
_STATIC_EVENNESS, _STATIC_LAYOUT, _STATIC_TINT = 0.7, 0.16, 0.15
_NIGHT_EVENNESS, _NIGHT_LAYOUT = 0.76, 0.44
_BLOTCH_LAYOUT, _BLOTCH_PATCHINESS = 0.65, 0.16

_IS_BLACK = "the frame is black; check the lens cap, the lights and the exposure"
_IS_WHITE = "the frame is blown out; lower the exposure or the lights"
_IS_FEATURELESS = "the frame is featureless; the camera sees fog, open water or a bare surface"
_IS_TEXT = "the frame shows only text or specks; check the video source"
_IS_STATIC = "the frame is static; check the video link"
_IS_NOISE = "the frame is black but for noise; the camera needs more light"


def blank_reason(rgb: np.ndarray, blocked: np.ndarray | None = None) -> str:
    """Why this image cannot give depth, or an empty string. `blocked` is the mask at `SIZE`."""
    fine = resize(rgb, _FINE).astype(np.float32)
    half = cv2.resize(fine, _HALF, interpolation=cv2.INTER_AREA)
    coarse = cv2.resize(half, SIZE, interpolation=cv2.INTER_AREA)
    free = inner = np.full(SIZE[::-1], 255, np.uint8)
    if blocked is not None:
        free[blocked] = 0
        inner = cv2.erode(free, np.ones((5, 5), np.uint8))  # The mask's own outline is no detail.
        inner = inner if inner[2:-2, 2:-2].any() else free
    colour = cv2.mean(coarse, free)[:3]
    level = sum(colour) / 3
    plain = _IS_BLACK if level < _DARK else _IS_WHITE if level > _BRIGHT else _IS_FEATURELESS

    for low, high in ((0, _BLACK), (_WHITE, 256)):
        clipped = cv2.mean(cv2.inRange(coarse, (low,) * 3, (high,) * 3), free)[0] / 255
        if clipped >= 1 - _MIN_EXPOSED:
            return plain
    detail = _detail(coarse, inner)
    # Sensor noise averages down by 4 from the fine image to the coarse one; a scene does not.
    if detail <= _MIN_DETAIL + _MAX_NOISE and detail <= _MIN_DETAIL + _detail(fine, None) / 4:
        return plain

    grey = cv2.cvtColor(half, cv2.COLOR_RGB2GRAY)
    tall = cv2.morphologyEx(grey, cv2.MORPH_OPEN, _TEXT_HEIGHT)
    tall = cv2.morphologyEx(tall, cv2.MORPH_CLOSE, _TEXT_HEIGHT)
    structure = _detail(cv2.resize(tall, SIZE, interpolation=cv2.INTER_AREA), inner)
    brightness, contrast = (value.item() for value in cv2.meanStdDev(grey))
    if structure < min(_HAZE_OF_BRIGHTNESS * brightness, _HAZE_OF_CONTRAST * contrast):
        return plain
    if structure < _MIN_STRUCTURE_OF_DETAIL * detail:
        return plain if level < _DARK else _IS_TEXT

    if level < _GAINED and _is_night_noise(grey, cv2.cvtColor(coarse, cv2.COLOR_RGB2GRAY), level):
        return _IS_NOISE
    colourless = max(colour) - min(colour) < _STATIC_TINT * level
    if colourless and _layout(grey) < _STATIC_LAYOUT and _evenness(grey) > _STATIC_EVENNESS:
        return _IS_STATIC
    return ""


def _is_night_noise(grey: np.ndarray, coarse: np.ndarray, level: float) -> bool:
    layout = _layout(grey)
    dark = level < _NIGHT and layout < _NIGHT_LAYOUT
    if dark and level < _CLIPPED:  # Black has cut off part of the noise, so the rest is not even.
        return True
    if layout > _BLOTCH_LAYOUT or min(_evenness(grey), _evenness(coarse)) < _NIGHT_EVENNESS:
        return False
    # Brighter noise, or large blotches, look like leaves in the shade. But leaves have gaps.
    return dark or _patchiness(grey) < _BLOTCH_PATCHINESS


def _high_pass(image: np.ndarray) -> np.ndarray:
    return image - cv2.blur(image, (3, 3))


def _detail(image: np.ndarray, free: np.ndarray | None) -> float:
    """Mean local contrast in the best channel. Filtering twice removes vignetting and lamp glow."""
    local = np.abs(_high_pass(_high_pass(image))[2:-2, 2:-2])
    return max(cv2.mean(local, None if free is None else free[2:-2, 2:-2]))


def _evenness(grey: np.ndarray) -> float:
    """Mean over RMS of the local contrast: 0.8 for noise, and less where there are edges."""
    mean, deviation = cv2.meanStdDev(np.abs(_high_pass(grey)[1:-1, 1:-1]))
    return mean.item() / max(np.hypot(mean, deviation).item(), 1e-6)


def _patchiness(grey: np.ndarray) -> float:
    """How much the local contrast varies over 4x3 blocks, as a share of its mean."""
    blocks = cv2.resize(np.abs(_high_pass(grey)[1:-1, 1:-1]), (4, 3), interpolation=cv2.INTER_AREA)
    return float(blocks.std() / max(blocks.mean(), 1e-6))


def _layout(grey: np.ndarray) -> float:
    """The share of the contrast that is left at 4x3. Bands across a video signal do not count."""
    rows = grey - cv2.reduce(grey, 1, cv2.REDUCE_AVG)
    blocks = cv2.resize(rows, (4, 3), interpolation=cv2.INTER_AREA)
    return cv2.norm(blocks) / max(cv2.norm(rows), 1e-6) * (rows.size / blocks.size) ** 0.5
