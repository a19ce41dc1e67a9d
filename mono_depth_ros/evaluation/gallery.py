"""Frames side by side with their ground truth and their error."""

import cv2
import numpy as np

from mono_depth_ros import reporting
from mono_depth_ros.evaluation.examples import Example
from mono_depth_ros.evaluation.metrics import MAX_DEPTH
from mono_depth_ros.perception.camera import Size
from mono_depth_ros.perception.products.depth import colourise, nearest
from mono_depth_ros.perception.products.preview import Span, depth_span
from mono_depth_ros.perception.restoration import Restorer
from mono_depth_ros.reporting import Html, tag

_WIDTH = 256
_NO_DEPTH = (128, 128, 128)
_WORST_RATIO = 2.0  # An error of this factor, either way, has the full colour.
# Purple is too near and orange too far. Neither is a colour of depth's own scale.
_ERROR_COLOURS = np.array(
    [(84, 39, 136), (153, 142, 195), (247, 247, 247), (241, 163, 64), (179, 88, 6)]
)


def strip(example: Example, title: str, reference: str, restored: bool, like: Example) -> Html:
    """Show the input, what it was scored against, the prediction and its error.

    `reference` names the second of those. Depth is coloured as it is for the example `like`.
    """
    frame = example.frame
    size = _WIDTH, min(max(_WIDTH * frame.picture.height // frame.picture.width, 16), 2 * _WIDTH)
    rgb = frame.camera.rectify(frame.picture.rgb(size), size)
    span, predicted = _span(like, size), nearest(example.depth, size)
    predicted = np.where(predicted == 0, np.float32("nan"), predicted)
    panels = {"Input": rgb, **({"Restored": Restorer().restore(rgb)} if restored else {})}
    ramp = np.geomspace(*span, 256, dtype=np.float32)[None]
    scales = [_scale(f"Depth: {span[0]:.2g} m", colourise(ramp, *span), f"{span[1]:.2g} m")]
    if example.reference is None:
        panels["Prediction"] = colourise(predicted, *span)
    else:
        truth = _visible(example.reference, size)
        panels[reference] = colourise(truth, *span)
        panels["Prediction"] = colourise(predicted, *span)
        panels["Error"] = error_colours(_measurements(predicted) / truth)
        ratios = np.geomspace(1 / _WORST_RATIO, _WORST_RATIO, 256)[None]
        scales.append(_scale("Error: -50 %, too near", error_colours(ratios), "+100 %, too far"))
    figures = [
        tag("figure", _image(panel, name), tag("figcaption", name))
        for name, panel in panels.items()
    ]
    return tag(
        "figure",
        tag("h3", title),
        tag("div", *figures, class_="panels"),
        tag(
            "div",
            *scales,
            tag("p", "Grey: no depth. White depth: nearer than min_depth", class_="scale"),
            class_="scales",
        ),
    )


def error_colours(ratios: np.ndarray) -> np.ndarray:
    """Colour ratios of prediction to truth. White is right, and NaN is grey."""
    signed = np.log(np.nan_to_num(ratios, nan=1)) / np.log(_WORST_RATIO)
    stops = np.linspace(-1, 1, len(_ERROR_COLOURS))
    channels = [np.interp(signed, stops, channel) for channel in _ERROR_COLOURS.T]
    rgb = np.dstack(channels).astype(np.uint8)
    rgb[np.isnan(ratios)] = _NO_DEPTH
    return rgb


def _span(example: Example, size: Size) -> Span:
    """The metres that hold both the prediction and what it was scored against."""
    maps = [example.depth]
    maps += [] if example.reference is None else [_visible(example.reference, size)]
    spans = [depth_span(depth) for depth in maps if np.isfinite(nearest(depth, (32, 24))).any()]
    nears, fars = zip(*(spans or [depth_span(example.depth)]), strict=True)
    return min(nears), max(fars)


def _measurements(depth: np.ndarray) -> np.ndarray:
    return np.where((depth > 0) & (depth < MAX_DEPTH), depth, np.float32("nan"))


def _visible(truth: np.ndarray, size: Size) -> np.ndarray:
    """Resize ground truth, enlarging the points of a sparse one so that they can be seen."""
    truth = _measurements(truth)
    count = np.count_nonzero(truth > 0)
    if count < truth.size / 10:
        reach = max(round((7 if count < 400 else 3) * truth.shape[1] / size[0]), 1)
        truth = _measurements(cv2.dilate(np.nan_to_num(truth), np.ones((reach, reach), np.uint8)))
    return nearest(truth, size)


def _scale(low: str, bar: np.ndarray, high: str) -> Html:
    return tag("p", low, _image(bar, "Colour scale"), high, class_="scale")


def _image(rgb: np.ndarray, description: str) -> Html:
    data = cv2.imencode(".jpg", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR))[1]
    return reporting.image(data.tobytes(), description, "jpeg")
