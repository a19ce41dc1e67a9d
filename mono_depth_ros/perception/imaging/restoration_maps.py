"""The per-frame estimates of Peng and Cosman's restoration (IEEE TIP 26(4), 2017).

Pictures are float32 planes in 0..1, as stored. Windows are given for a picture 640 pixels long.

Each channel is taken to be image = scene * t + B * (1 - t), with transmission t and background
light B. The steps follow the first author's implementation, with a guided filter for soft matting.

1. Blurriness comes from the image's differences from four blurs, a maximum filter and hole filling.
2. B is chosen among the flattest block, the blurriest block and the blurriest pixels.
3. Relative distance comes from sharpness where there is little red, from red against green and
   blue in bright water, and from red alone in dark water.
4. The pixel least like B gives the distance of the nearest point.
5. Distance and the colour of B give t for each channel, at least 0.1. A grey image gets green's in
   all three, so that it stays grey.
"""

import math
from collections.abc import Callable

import cv2
import numpy as np

# The wavelength factor of scattering at 620, 540 and 450 nm.
_SCATTERING = 1.62517 - 0.00113 * np.array([620, 540, 450])
_RED_ATTENUATION = 1 / 7
_DISTANCE_SCALE = 8  # Fixed by the method: its distances are not metres.
_FLOOR = 0.1  # Of the transmission, and of the background light in the attenuation ratios.
_HEADROOM = 0.8  # Restoration takes at most this share of the way that is left to black or white.
_BLUE_MARGIN = 0.02  # It makes nothing bluer than this beyond grey, or beyond what it was.


def _window(plane: np.ndarray, side: int) -> tuple[int, int]:
    side = max(int(side * max(plane.shape) / 640) | 1, 3)
    return side, side


def _local_max(plane: np.ndarray) -> np.ndarray:
    return cv2.dilate(plane, np.ones(_window(plane, 7), np.uint8))


def _stretch(plane: np.ndarray) -> np.ndarray:
    low, high = cv2.minMaxLoc(plane)[:2]
    return (plane - low) * (1 / (high - low) if high - low > 1e-5 else 0)


def _switch(value: float, middle: float) -> float:
    return 1 / (1 + math.exp(-32 * (value - middle)))


def refiner(grey: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """A guided filter, which smooths a map but keeps the edges that `grey` has."""
    window = _window(grey, 31)
    mean = cv2.blur(grey, window)
    variance = cv2.blur(grey * grey, window) - mean * mean + 0.001

    def refine(plane: np.ndarray) -> np.ndarray:
        level = cv2.blur(plane, window)
        slope = (cv2.blur(grey * plane, window) - mean * level) / variance
        return cv2.blur(slope, window) * grey + cv2.blur(level - slope * mean, window)

    return refine


def fill_holes(plane: np.ndarray) -> np.ndarray:
    """Raise every basin to where it spills to the border: 8-connected reconstruction."""
    # The border never changes, so the rows can be taken as one list, which makes a pass cheap.
    width = plane.shape[1]
    result = plane.copy()
    result[1:-1, 1:-1] = plane.max()
    filled = result.ravel()
    left, middle, right = filled[:-2], filled[1:-1], filled[2:]
    inner, floor = filled[width + 1 : -width - 1], plane.ravel()[width + 1 : -width - 1]
    across, around = middle.copy(), inner.copy()
    above, level, below = across[: -2 * width], across[width:-width], across[2 * width :]
    while True:
        before = inner.tobytes()
        for _ in range(8):
            np.minimum(np.minimum(left, right, out=across), middle, out=across)
            np.minimum(np.minimum(above, below, out=around), level, out=around)
            np.maximum(around, floor, out=inner)
        if inner.tobytes() == before:
            return result


def sharpness(grey: np.ndarray) -> np.ndarray:
    """The blurriness map: high where the picture is sharp, and so near."""
    total = np.zeros_like(grey)
    for side in (9, 17, 33, 65):
        window = _window(grey, side)
        blurred = cv2.GaussianBlur(grey, window, window[0], borderType=cv2.BORDER_REPLICATE)
        total += cv2.absdiff(grey, blurred)
    # Hole filling takes hundreds of passes, which are several times cheaper on bytes.
    unit = max(float(total.max()), 1e-3) / 255
    return fill_holes(_local_max(cv2.convertScaleAbs(total, alpha=1 / unit))) * np.float32(unit / 4)


def _descend(plane: np.ndarray, score: Callable[[np.ndarray], float]) -> tuple[slice, slice]:
    """The block reached by keeping the quarter with the lowest score, five times over."""

    def halves(span: slice) -> tuple[slice, slice]:
        length = (span.stop - span.start + 1) // 2
        return slice(span.start, span.start + length), slice(span.stop - length, span.stop)

    block = slice(0, plane.shape[0]), slice(0, plane.shape[1])
    for _ in range(5):
        quarters = [(rows, columns) for rows in halves(block[0]) for columns in halves(block[1])]
        block = min(quarters, key=lambda quarter: score(plane[quarter]))
    return block


def background_light(image: np.ndarray, grey: np.ndarray, sharp: np.ndarray) -> np.ndarray:
    """The water's own colour, from the planes of a picture and its refined blurriness map."""
    flattest = _descend(grey, lambda block: cv2.meanStdDev(block)[1].item())
    blurriest = _descend(sharp, lambda block: cv2.mean(block)[0])
    count = max(sharp.size // 1000, 1)
    pixels = np.argpartition(sharp.ravel(), count - 1)[:count]
    light = []
    for plane in image:
        candidates = [
            cv2.mean(c)[0] for c in (plane[flattest], plane[blurriest], plane.take(pixels))
        ]
        bright = _switch(np.count_nonzero(plane > 0.5) / plane.size, 0.2)
        light.append(bright * max(candidates) + (1 - bright) * min(candidates))
    return np.array(light)


def nearness(image: np.ndarray, sharp: np.ndarray, light: np.ndarray) -> np.ndarray:
    """From 0 (far) to 1: sharpness without red, colour difference in bright water, else red."""
    red = _local_max(image[0])
    difference = red - _local_max(np.maximum(image[1], image[2]))
    bright, has_red = _switch(light.mean(), 0.5), _switch(cv2.mean(image[0])[0], 0.1)
    absorbed = bright * _stretch(difference) + (1 - bright) * _stretch(red)
    return has_red * absorbed + (1 - has_red) * _stretch(sharp)


def nearest_distance(image: np.ndarray, light: np.ndarray) -> float:
    """The relative distance of the nearest point, from the pixel least like the water."""
    extremes = np.array([cv2.minMaxLoc(plane)[:2] for plane in image])
    contrast = np.abs(extremes - light[:, None]).max(1)
    channel = contrast.argmax()
    return float(1 - contrast[channel] / max(light[channel], 1 - light[channel]))


def gain(distance: np.ndarray, light: np.ndarray) -> np.ndarray:
    """1 / transmission at a relative distance, as rows x columns x 3."""
    ratios = _SCATTERING / np.maximum(light, _FLOOR)
    attenuation = _RED_ATTENUATION * _DISTANCE_SCALE * ratios / ratios[0]
    # The guided filter can overshoot, but water never adds contrast.
    distance = np.maximum(distance, 0)
    planes = [np.minimum(np.exp(distance * beta), 1 / _FLOOR) for beta in attenuation.tolist()]
    return cv2.merge(planes)


def restrained(gain: np.ndarray, image: np.ndarray, light: np.ndarray) -> np.ndarray:
    """`gain`, weakened wherever it would burn out, go black or turn blue.

    The published method clips instead. A result out of range means that the distance there was
    overestimated, so all three channels are weakened alike, which keeps the hue.
    """
    extra = [plane - 1 for plane in cv2.split(gain)]
    change = [
        (plane - level) * e for plane, level, e in zip(image, light.tolist(), extra, strict=True)
    ]
    excess = np.ones_like(image[0])  # How many times over the change goes past a limit.
    for plane, step in zip(image, change, strict=True):
        np.maximum(excess, step / (_HEADROOM + 1e-3 - _HEADROOM * plane), out=excess)
        np.maximum(excess, step / (-1e-3 - _HEADROOM * plane), out=excess)
    for blueness, step in zip(_blueness(*image), _blueness(*change), strict=True):
        np.maximum(excess, step / (_BLUE_MARGIN - np.minimum(blueness, 0)), out=excess)
    # Neighbours share one strength, so that the texture in a highlight survives.
    strength = cv2.blur(cv2.erode(1 / excess, None), (3, 3))
    return cv2.merge([1 + plane * strength for plane in extra])


def _blueness(red: np.ndarray, green: np.ndarray, blue: np.ndarray) -> list[np.ndarray]:
    """Blue over the other two, and over green alone, which also catches purple."""
    return [blue - 0.5 * (red + green), blue - green]
