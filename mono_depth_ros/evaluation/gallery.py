"""Frames side by side with their truth, as in Figure 3 of Papa et al. 2023."""

import cv2
import numpy as np

from mono_depth_ros import reporting
from mono_depth_ros.evaluation.metrics import MAX_DEPTH
from mono_depth_ros.evaluation.scoreboard import Example
from mono_depth_ros.perception.camera import Size
from mono_depth_ros.perception.products.depth import nearest
from mono_depth_ros.perception.restoration import Restorer
from mono_depth_ros.reporting import Html, tag

_WIDTH = 256
_NO_DEPTH = (150, 150, 150)


def strip(example: Example, title: str) -> Html:
    """Show input, restored, truth, prediction and error, the last three on one scale of metres."""
    frame = example.frame
    size = _WIDTH, min(max(_WIDTH * frame.picture.height // frame.picture.width, 16), 2 * _WIDTH)
    rgb = frame.camera.rectify(frame.picture.rgb(size), size)
    maps = {"Prediction": _measurements(nearest(example.depth, size))}
    if frame.truth is not None:
        truth = _visible(_measurements(frame.truth), size)
        maps = {"Truth": truth, **maps, "Error": np.abs(maps["Prediction"] - truth)}
    tops = [np.nanpercentile(m, 98) for m in maps.values() if not np.isnan(m).all()]
    top = float(max(tops, default=1))
    panels = {"Input": rgb, "Restored": Restorer().restore(rgb)}
    panels |= {name: _colours(values / top) for name, values in maps.items()}
    figures = [
        tag("figure", _image(p, name), tag("figcaption", name)) for name, p in panels.items()
    ]
    bar = _image(_colours(np.linspace(0, 1, 256)[None]), "Colour scale")
    return tag(
        "figure",
        tag("h3", title),
        tag("div", *figures, class_="panels"),
        tag("p", "0 m", bar, f"{top:.1f} m; grey is no depth", class_="scale"),
    )


def _measurements(depth: np.ndarray) -> np.ndarray:
    return np.where((depth > 0) & (depth < MAX_DEPTH), depth, np.float32("nan"))


def _visible(truth: np.ndarray, size: Size) -> np.ndarray:
    """Resize the truth, enlarging the points of a sparse one so that they can be seen."""
    count = np.count_nonzero(truth > 0)
    if count < truth.size / 10:
        reach = max(round((9 if count < 100 else 3) * truth.shape[1] / size[0]), 1)
        truth = _measurements(cv2.dilate(np.nan_to_num(truth), np.ones((reach, reach), np.uint8)))
    return nearest(truth, size)


def _colours(shares: np.ndarray) -> np.ndarray:
    """Reversed plasma, as in the paper."""
    levels = (255 * (1 - np.clip(np.nan_to_num(shares), 0, 1))).astype(np.uint8)
    rgb = cv2.cvtColor(cv2.applyColorMap(levels, cv2.COLORMAP_PLASMA), cv2.COLOR_BGR2RGB)
    rgb[np.isnan(shares)] = _NO_DEPTH
    return rgb


def _image(rgb: np.ndarray, description: str) -> Html:
    data = cv2.imencode(".jpg", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR))[1]
    return reporting.image(data.tobytes(), description, "jpeg")
