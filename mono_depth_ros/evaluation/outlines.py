"""Steps found: whether objects have outlines, which RMSE and REL hardly notice."""

import math

import cv2
import numpy as np

from mono_depth_ros.evaluation.metrics import MAX_DEPTH
from mono_depth_ros.perception.products.depth import nearest

WIDTH = 128  # pixels; both maps are compared at this size
APART = 4  # pixels between the two of a pair
STEP = math.log(1.25)


def steps_found(predicted: np.ndarray, truth: np.ndarray) -> float:
    """Return the share of the true depth's steps that the prediction shows; NaN if it has none.

    A step is a pair of pixels, across or down, whose true depths differ by 25 % or more. It is
    found where the predicted log difference has the same sign and is at least half of ln(1.25).
    """
    size = WIDTH, max(round(WIDTH * truth.shape[0] / truth.shape[1]), 1)
    truth = nearest(truth, size)
    with np.errstate(divide="ignore", invalid="ignore"):
        true = np.log(np.where((truth > 0) & (truth < MAX_DEPTH), truth, np.nan))
        seen = np.log(cv2.resize(np.minimum(predicted, MAX_DEPTH), size))
        true, seen = _differences(true), _differences(seen)
    steps = np.abs(true) >= STEP
    if not steps.any():
        return math.nan
    return float((seen[steps] * np.sign(true[steps]) >= STEP / 2).mean())


def _differences(image: np.ndarray) -> np.ndarray:
    across, down = image[:, APART:] - image[:, :-APART], image[APART:] - image[:-APART]
    return np.concatenate([across.ravel(), down.ravel()])
