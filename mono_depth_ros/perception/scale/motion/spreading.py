"""Corrects a depth map by dense measurements, also at the pixels that have none."""

import math

import cv2
import numpy as np

from mono_depth_ros.perception.scale.motion.sweep import Swept

_WINDOWS = (0.3, 0.1)  # From wide to narrow, as shares of the map's side.
_COARSE_PIXELS = 32 * 24  # The windows are fitted on a grid of this many.
# A window's offset and slope count half at these mean weights.
_OFFSET_PRIOR, _SLOPE_PRIOR = 8.0, 0.25
_MAX_WEIGHT = 0.04**-2
_OUTLIER = 0.4  # In log depth. A measurement this far off counts half in its window.
_OWN_ERROR = 0.22  # Of log depth: the part that a pixel does not share with its window.


def spread(log_depth: np.ndarray, swept: Swept) -> tuple[np.ndarray, np.ndarray]:
    """The corrected map, and from 0 to 1 how far each pixel was itself measured."""
    weight = swept.weight / (1 + swept.weight / _MAX_WEIGHT)
    result = log_depth
    for window in _WINDOWS:
        result = result + _fit_windows(result, swept.log_depth - result, weight, window)
    gain = weight / (weight + _OWN_ERROR**-2)
    shift = result + gain * (swept.log_depth - result) - log_depth
    # What is measured around a thing that moves is its background, and must not swallow it.
    shift -= swept.moving * np.maximum(shift, 0)
    return log_depth + shift, gain


def _fit_windows(
    log_depth: np.ndarray, error: np.ndarray, weight: np.ndarray, window: float
) -> np.ndarray:
    """The error, fitted in each window as a line in log depth.

    This is a guided filter: what is measured on an object moves it, and not its background.
    """
    height, width = log_depth.shape
    factor = max(round(math.sqrt(log_depth.size / _COARSE_PIXELS)), 1)
    coarse = max(width // factor, 1), max(height // factor, 1)
    side = 2 * round(window * math.sqrt(coarse[0] * coarse[1]) / 2) + 1

    def mean(values: np.ndarray) -> np.ndarray:
        return cv2.blur(cv2.resize(values, coarse, interpolation=cv2.INTER_AREA), (side, side))

    x = log_depth - log_depth.mean()
    w = weight / (1 + (error / _OUTLIER) ** 2)
    wx = w * x
    centre, total, sum_x, sum_xx = mean(x), mean(w), mean(wx), mean(wx * x)
    sum_e, sum_xe = mean(w * error), mean(wx * error)
    # The priors hold about each window's own mean depth.
    sum_xx += centre * (centre * total - 2 * sum_x) + _SLOPE_PRIOR
    sum_x -= centre * total
    sum_xe -= centre * sum_e
    total += _OFFSET_PRIOR
    determinant = total * sum_xx - sum_x * sum_x
    slope = (total * sum_xe - sum_x * sum_e) / determinant
    offset = (sum_xx * sum_e - sum_x * sum_xe) / determinant - slope * centre
    fitted = cv2.blur(cv2.merge([slope, offset]), (side, side))
    slope, offset = cv2.split(cv2.resize(fitted, (width, height)))
    return slope * x + offset
