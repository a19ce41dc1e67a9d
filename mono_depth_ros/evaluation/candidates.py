"""What is scored: the recorded depth, and each model with each treatment of its input."""

import dataclasses
import itertools
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from mono_depth_ros.evaluation.metrics import Measured
from mono_depth_ros.perception.imaging.pixels import Picture
from mono_depth_ros.perception.pipeline import Pipeline
from mono_depth_ros.perception.settings import Settings
from mono_depth_ros.series import Mean
from mono_depth_ros.sources.source import Frame, Notes

RECORDED, SENSORS = "recorded", "sensors"
Answer = tuple[np.ndarray, np.ndarray | None]  # Depth, and its expected relative error.


@dataclasses.dataclass(frozen=True)
class Plan:
    """What to score. `restore`, `grey` and each of `anchors` add rows beside the plain ones."""

    models: Sequence[str] = ()
    restore: bool = False
    grey: bool = False
    anchors: Sequence[int | str] = ()
    """`sensors` for the bag's own, or a number of points to draw from the truth."""
    anchor_noise: float = 0.02
    anchor_outliers: float = 0.0
    seed: int = 0
    constant: float | str | None = None
    """The baseline's depth, or the path of a data set to take its map from."""
    all_pixels: bool = False

    @property
    def asks_for_models(self) -> bool:
        return bool(self.models or self.restore or self.grey or self.anchors)


class Recorded:
    """The depth that the node published."""

    name = RECORDED

    def answer(self, frame: Frame, measured: Measured | None) -> Answer | None:
        return None if frame.recorded is None else (frame.recorded, None)

    def facts(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "model": None,
            "restoration": None,
            "grey": False,
            "anchors": None,
        }


class Rerun:
    """A model, through the pipeline that the node runs."""

    def __init__(
        self, settings: Settings, grey: bool, anchors: int | str | None, plan: Plan, notes: Notes
    ) -> None:
        self._pipeline = Pipeline(settings)
        self._grey, self._anchors, self._plan, self._notes = grey, anchors, plan, notes
        self._random = np.random.default_rng(plan.seed)
        self._scene = self._anchor_note = ""
        self._seconds, self._anchored, self._blank = Mean(), Mean(), 0
        stems = [Path(model).stem for model in set(plan.models)]
        unique = stems.count(Path(settings.model).stem) < 2
        self._model = self._pipeline.model.name if unique else settings.model
        points = "sensors" if anchors == SENSORS else f"{anchors} point{'s' * (anchors != 1)}"
        extras = {"grey": grey, "restored": settings.restoration, points: anchors}
        self.name = " + ".join([self._model, *(word for word, used in extras.items() if used)])

    def answer(self, frame: Frame, measured: Measured | None) -> Answer:
        if frame.scene != self._scene:
            self._scene = frame.scene
            self._pipeline.reset()
        points = None
        if self._anchors == SENSORS:
            for reading in frame.readings:
                reading.add_to(self._pipeline.sensors)
        elif self._anchors and measured:
            points = self._draw(int(self._anchors), frame, measured)
        picture = _grey(frame.picture) if self._grey else frame.picture
        start = time.process_time()
        result = self._pipeline.process(picture, frame.camera, frame.stamp, points)
        depth = result.depth
        self._seconds.add(time.process_time() - start)
        self._anchored.add(result.anchor.anchored)
        self._anchor_note = result.anchor.note or self._anchor_note
        self._blank += bool(result.warning)
        has_uncertainty = self._pipeline.model.facts.uncertainty_channel is not None
        return depth, result.uncertainty if measured and has_uncertainty else None

    def facts(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "model": self._model,
            "restoration": self._pipeline.settings.restoration,
            "grey": self._grey,
            "anchors": self._anchors,
            "anchored_share": self._anchored.value,
            "anchor_note": self._anchor_note,
            "blank_frames": self._blank,
            "cpu_ms_per_frame": 1000 * self._seconds.value,
        }

    def _draw(self, count: int, frame: Frame, measured: Measured) -> np.ndarray:
        """Return u, v and a noisy depth of random measured pixels, in the picture's own pixels."""
        if count > len(measured) // 10:
            count = len(measured) // 10
            self._notes.add("Fewer anchors were drawn where they were over a tenth of the truth.")
        chosen = self._random.choice(len(measured), count, replace=False)
        depth = measured.depth[chosen] * self._random.normal(1, self._plan.anchor_noise, count)
        wild = self._random.random(count) < self._plan.anchor_outliers
        depth[wild] *= self._random.uniform(2, 5, wild.sum()) ** self._random.choice(
            [-1, 1], wild.sum()
        )
        lens = dataclasses.replace(frame.camera, flat_port=self._pipeline.settings.flat_port)
        view = lens.pinhole.resized((measured.shape[1], measured.shape[0]))
        columns, rows = (pixels[chosen] for pixels in measured.pixels())
        u, v = lens.project((columns - view.cx) / view.fx, (rows - view.cy) / view.fy)
        return np.column_stack([u, v, depth])


def reruns(plan: Plan, settings: Settings, notes: Notes) -> list[Rerun]:
    """Return every combination that a plan asks for."""
    combinations = itertools.product(
        dict.fromkeys(plan.models or [settings.model]),
        [False, True] if plan.grey else [False],
        [False, True] if plan.restore else [settings.restoration],
        dict.fromkeys([None, *plan.anchors]),
    )
    return [
        Rerun(
            dataclasses.replace(settings, model=model, restoration=on), grey, anchors, plan, notes
        )
        for model, grey, on, anchors in combinations
    ]


def _grey(picture: Picture) -> Picture:
    def decode(size: tuple[int, int]) -> np.ndarray:
        return cv2.cvtColor(cv2.cvtColor(picture.rgb(size), cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)

    return Picture(*picture.size, decode)
