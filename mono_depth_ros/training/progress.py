"""What a run leaves to look at: its loss curves and sample predictions."""

import io

import cv2
import numpy as np
from matplotlib.figure import Figure

from mono_depth_ros.perception.imaging.pixels import resize
from mono_depth_ros.perception.products.depth import colourise, nearest
from mono_depth_ros.training.data.samples import Sample
from mono_depth_ros.training.validation import Answer

TILE = (160, 120)


def curves_png(history: list[dict]) -> bytes:
    """Plot training loss, and each source's validation REL and d1, against the step."""
    figure = Figure((12, 3.5), layout="constrained")
    loss, rel, d1 = figure.subplots(1, 3)
    steps = [entry["step"] for entry in history]
    loss.plot(steps, [entry["loss"] for entry in history], ".-")
    loss.set(title="training loss", xlabel="step")
    for axes, metric in ((rel, "rel"), (d1, "d1")):
        for source in history[-1]["validation"]:
            values = [entry["validation"].get(source, {}).get(metric) for entry in history]
            axes.plot(steps, values, ".-", label=source)
            axes.legend()
        axes.set(title=f"validation {metric}", xlabel="step")
    figure.savefig(png := io.BytesIO(), format="png")
    return png.getvalue()


def sample_strip(found: list[Answer], samples: list[Sample]) -> np.ndarray:
    """Return rows of images, truth and predictions, for up to eight samples."""
    columns = []
    for index in np.linspace(0, len(samples) - 1, 8).astype(int):
        depths = (samples[index].depth, found[index][0].astype(np.float32))
        maps = [colourise(nearest(depth, TILE), 0.5, 60) for depth in depths]
        columns.append(np.vstack([resize(samples[index].rgb, TILE), *maps]))
    return np.hstack(columns)


def samples_png(strips: list[np.ndarray]) -> bytes:
    """Put the strips of all sources in one image."""
    return cv2.imencode(".png", cv2.cvtColor(np.vstack(strips), cv2.COLOR_RGB2BGR))[1].tobytes()
