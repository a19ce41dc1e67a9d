"""What came of a scene, in words and as a picture."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mono_depth_ros.errors import InputError
from mono_depth_ros.evaluation.metrics import Measured, Tally
from mono_depth_ros.files import replacing
from mono_depth_ros.perception.imaging.pixels import Picture
from mono_depth_ros.perception.products.depth import colourise
from mono_depth_ros.perception.products.preview import depth_span, legend
from mono_depth_ros.reporting import new_figure
from mono_depth_ros.sources.source import Frame


class Step(NamedTuple):
    """One scored frame of an animation."""

    image: Picture
    depth: np.ndarray
    truth: np.ndarray
    rel: float
    with_odometry: bool


class Outcome:
    """Scores over a scene's frames, and the last of them to show."""

    def __init__(self, title: str, animated: bool = False):
        self.title = title
        self.milliseconds: list[float] = []
        self.points = np.empty((0, 4), np.float32)
        self.frames = 0
        self.anchored = False
        self.steps: list[Step] = []
        self._animated = animated
        self._tally = Tally()

    def add(self, frame: Frame, depth: np.ndarray, with_odometry: bool) -> None:
        self.frames += 1
        self.picture, self.depth, self.truth = frame.picture, depth, frame.truth
        if frame.truth is not None and (truth := Measured(frame.truth)):
            self._tally.add(truth.sample(depth), truth)
            if self._animated:
                alone = Tally()
                alone.add(truth.sample(depth), truth)
                rel = alone.per_image()["rel"]
                self.steps.append(Step(frame.picture, depth, frame.truth, rel, with_odometry))

    def summary(self) -> str:
        if not self.frames:
            raise InputError(f"{self.title} gave no depth. Give a photo, folder, video or bag.")
        error = "no true depth to compare with"
        if self._tally.images:
            error = "RMSE {rmse:.2f} m, REL {rel:.3f}, d1 {d1:.3f}".format(
                **self._tally.per_image()
            )
        for with_odometry, when in ((False, "before odometry"), (True, "with it")):
            if rels := [step.rel for step in self.steps if step.with_odometry == with_odometry]:
                error += f"; {np.mean(rels):.0%} off {when}"
        return (
            f"  frames: {self.frames}\n"
            f"  speed:  {np.median(self.milliseconds):.1f} ms a frame\n"
            f"  scale:  {'anchored by a sensor' if self.anchored else 'from the network alone'}\n"
            f"  error:  {error}"
        )


def draw(outcomes: Sequence[Outcome], path: Path) -> None:
    """One row a scene: image, depth, any true depth on the same scale, and the cloud."""
    columns = 3 + any(outcome.truth is not None for outcome in outcomes)
    figure = new_figure(3.3 * columns, 3.1 * len(outcomes))
    for outcome, row in zip(
        outcomes, figure.subfigures(len(outcomes), squeeze=False).flat, strict=True
    ):
        row.suptitle(outcome.title, fontweight="bold")
        axes = row.subplots(1, columns)
        width, height = outcome.picture.size
        axes[0].imshow(outcome.picture.rgb())
        axes[0].set_title("image")
        maps = {"depth": outcome.depth, "true depth": outcome.truth}
        shown = {name: np.where(m > 0, m, np.nan) for name, m in maps.items() if m is not None}
        spans = np.array([depth_span(metres) for metres in shown.values()])
        near, far = spans.min(), spans.max()
        for axis, (name, metres) in zip(axes[1:], shown.items(), strict=False):
            axis.imshow(colourise(metres, near, far), extent=(0, width, height, 0))
            axis.set_title(name)
            bar = axis.inset_axes((0, -0.09, 1, 0.08))
            bar.imshow(legend((near, far), 400, 24), aspect="auto")
            bar.set_axis_off()
        _draw_cloud(axes[-1], outcome.points, far)
        for axis in axes:
            axis.set_axis_off()
    with replacing(path) as file:
        figure.savefig(file, format="png")


def _draw_cloud(axis: Any, points: np.ndarray, far: float) -> None:
    """The cloud from above and to the left of the camera, far points first."""
    points = points[points[..., 2] <= 1.2 * far]
    x, y, z = points[:, :3].T
    turn, tilt = np.radians([22, 18])
    across, ahead = x * np.cos(turn) - z * np.sin(turn), x * np.sin(turn) + z * np.cos(turn)
    up, away = ahead * np.sin(tilt) - y * np.cos(tilt), ahead * np.cos(tilt) + y * np.sin(tilt)
    order = np.argsort(-away)
    colours = points.view(np.uint8)[:, [14, 13, 12]] / 255
    axis.scatter(across[order], up[order], s=14, c=colours[order], marker="s", linewidths=0)
    axis.set(aspect="equal", title="point cloud")
