"""A scene as a looping GIF: image, depth and true depth, in the preview's colours."""

from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from mono_depth_ros.demo.outcome import Outcome, Step
from mono_depth_ros.demo.scenes import RATE
from mono_depth_ros.files import replacing
from mono_depth_ros.perception.products.depth import colourise, nearest
from mono_depth_ros.perception.products.preview import Span, depth_span, legend

PANEL = 256, 192
BAR_HEIGHT = 18
GIF_COLOURS = 128


def animate(outcome: Outcome, path: Path) -> None:
    """One colour means one depth throughout, so a wrong scale shows."""
    span = depth_span(np.hstack([step.truth for step in outcome.steps]))
    first, *rest = (
        Image.fromarray(_panels(step, span)).quantize(GIF_COLOURS, dither=Image.Dither.NONE)
        for step in outcome.steps
    )
    with replacing(path) as file:
        first.save(file, "GIF", save_all=True, append_images=rest, duration=1000 / RATE, loop=0)


def _panels(step: Step, span: Span) -> np.ndarray:
    how = "with odometry" if step.with_odometry else "network alone"
    panels = {
        "camera (rendered)": step.image.rgb(PANEL),
        f"{how}: {step.rel:.0%} off": nearest(colourise(step.depth, *span), PANEL),
        "true depth": nearest(colourise(step.truth, *span), PANEL),
    }
    row = np.hstack([np.vstack([_caption(text), panel]) for text, panel in panels.items()])
    return np.vstack([row, legend(span, row.shape[1], BAR_HEIGHT)])


def _caption(text: str) -> np.ndarray:
    bar = np.zeros((BAR_HEIGHT, PANEL[0], 3), np.uint8)
    origin, white = (4, BAR_HEIGHT - 5), (255, 255, 255)
    return cv2.putText(bar, text, origin, cv2.FONT_HERSHEY_SIMPLEX, 0.45, white, 1, cv2.LINE_AA)
