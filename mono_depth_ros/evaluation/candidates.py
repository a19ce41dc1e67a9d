"""Runs each model with each treatment of its input."""

import dataclasses
import itertools
import time
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from mono_depth_ros.evaluation.metrics import Measured
from mono_depth_ros.evaluation.results import SENSORS, Plan, Run
from mono_depth_ros.perception.camera import Camera
from mono_depth_ros.perception.frame import DepthFrame
from mono_depth_ros.perception.imaging.pixels import Picture
from mono_depth_ros.perception.inference.catalog import shipped_models
from mono_depth_ros.perception.pipeline import Pipeline
from mono_depth_ros.perception.products.scan import Scan
from mono_depth_ros.perception.scale.placement import Placement
from mono_depth_ros.perception.settings import Settings
from mono_depth_ros.series import Mean
from mono_depth_ros.sources.feeding import Feeder
from mono_depth_ros.sources.source import Frame, Notes, Source

ANCHOR_KINDS = ("range", "points")


class Surroundings(NamedTuple):
    """The obstacle output, and what it takes to make the same of the ground truth."""

    scan: Scan
    placement: Placement
    camera: Camera


class Answer(NamedTuple):
    depth: np.ndarray
    surroundings: Surroundings | None = None
    outputs: DepthFrame | None = None
    """All that the pipeline made, unless the depth was recorded."""


class Rerun:
    """A model, through the pipeline that the node runs."""

    def __init__(
        self, settings: Settings, grey: bool, anchors: int | str | None, plan: Plan, notes: Notes
    ) -> None:
        self._feeder = Feeder(Pipeline(settings), notes)
        self._settings, self._plan, self._notes = settings, plan, notes
        self._grey, self._anchors = grey, anchors
        self._random = np.random.default_rng(plan.seed)
        self._seconds, self._anchored, self._blank = Mean(), Mean(), 0
        self._anchor_note = self._blank_note = ""

    def answer(self, frame: Frame, measured: Measured | None, obstacles: bool) -> Answer:
        """`obstacles` says whether this frame's sectors are to be scored."""
        points = None
        if isinstance(self._anchors, int) and measured:
            points = self._draw(self._anchors, frame, measured)
        if self._anchors != SENSORS:
            placing = [reading for reading in frame.readings if reading.kind not in ANCHOR_KINDS]
            frame = dataclasses.replace(frame, readings=placing)
        if self._grey:
            frame = dataclasses.replace(frame, picture=_grey(frame.picture))
        start = time.process_time()
        outputs = self._feeder.process(frame, points)
        around = Surroundings(outputs.scan, outputs.placement, outputs.camera)
        answer = Answer(outputs.depth, around if obstacles else None, outputs)
        self._seconds.add(time.process_time() - start)
        self._anchored.add(outputs.anchor.anchored)
        if not outputs.anchor.anchored:
            of_motion = outputs.motion.note if outputs.motion else ""
            self._anchor_note = outputs.anchor.note or of_motion or self._anchor_note
        self._blank += bool(outputs.warning)
        self._blank_note = self._blank_note or outputs.warning
        for problem in outputs.placement.problems:
            self._notes.count("Frames had a fault in the pose of a sensor", problem)
        return answer

    def run(self) -> Run:
        model, settings, anchors = self._feeder.pipeline.model, self._settings, self._anchors
        stems = [Path(name).stem for name in set(self._plan.models)]
        name = model.name if stems.count(Path(settings.model).stem) < 2 else settings.model
        points = "sensors" if anchors == SENSORS else f"{anchors} point{'s' * (anchors != 1)}"
        extras = {
            "grey": self._grey,
            "restored": settings.restoration,
            points: anchors,
            "motion": settings.motion,
        }
        return Run(
            name=" + ".join([name, *(word for word, used in extras.items() if used)]),
            model=name,
            for_water=model.facts.void == "unknown" or model.facts.unknown_channel is not None,
            restoration=settings.restoration,
            grey=self._grey,
            anchors=anchors,
            motion=settings.motion,
            anchored_share=self._anchored.value,
            anchor_note=self._anchor_note,
            blank_frames=self._blank,
            blank_note=self._blank_note,
            cpu_ms_per_frame=1000 * self._seconds.value,
        )

    def _draw(self, count: int, frame: Frame, measured: Measured) -> np.ndarray:
        """Return u, v and a noisy depth of random measured pixels, in the image's own pixels."""
        if count > len(measured) // 10:
            count = len(measured) // 10
            self._notes.add("Fewer anchors were drawn where they were over a tenth of the truth.")
        random = self._random
        chosen = random.choice(len(measured), count, replace=False)
        depth = measured.depth[chosen] * random.normal(1, self._plan.anchor_noise, count)
        outliers = np.flatnonzero(random.random(count) < self._plan.anchor_outliers)
        factors = random.uniform(2, 5, len(outliers))
        depth[outliers] *= factors ** random.choice([-1, 1], len(outliers))
        lens = dataclasses.replace(frame.camera, flat_port=self._settings.flat_port)
        view = lens.pinhole.resized((measured.shape[1], measured.shape[0]))
        columns, rows = (pixels[chosen] for pixels in measured.pixels())
        u, v = lens.project((columns - view.cx) / view.fx, (rows - view.cy) / view.fy)
        return np.column_stack([u, v, depth])


def reruns(plan: Plan, source: Source, settings: Settings, motion: bool) -> list[Rerun]:
    """Return every combination that a plan asks for; with `motion`, each with and without it."""
    default = settings.model
    if default == Settings.model and source.recorded_model in shipped_models():
        default = source.recorded_model
    combinations = itertools.product(
        dict.fromkeys(plan.models or [default]),
        [False, True] if plan.grey else [False],
        [False, True] if plan.restore or source.restores else [settings.restoration],
        dict.fromkeys([None, *plan.anchors]),
        [False, True] if motion else [False],
    )
    return [
        Rerun(
            dataclasses.replace(settings, model=model, restoration=restored, motion=moving),
            grey,
            anchors,
            plan,
            source.notes,
        )
        for model, grey, restored, anchors, moving in combinations
        if not (moving and isinstance(anchors, int))
    ]


def _grey(picture: Picture) -> Picture:
    def decode(size: tuple[int, int]) -> np.ndarray:
        return cv2.cvtColor(cv2.cvtColor(picture.rgb(size), cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)

    return Picture(*picture.size, decode)
