"""The depth that a bag recorded, with the obstacles that it shows."""

import dataclasses

import numpy as np

from mono_depth_ros.evaluation.candidates import ANCHOR_KINDS, Answer, Surroundings
from mono_depth_ros.evaluation.metrics import Measured
from mono_depth_ros.evaluation.results import Run
from mono_depth_ros.perception.products.level_view import DepthImage
from mono_depth_ros.perception.products.obstacles import Obstacles
from mono_depth_ros.perception.scale.locator import Locator
from mono_depth_ros.perception.scale.placement import Placement
from mono_depth_ros.perception.scale.readings import Sensors
from mono_depth_ros.perception.settings import Settings
from mono_depth_ros.sources.readings import hand_over
from mono_depth_ros.sources.source import Frame

_TOO_NEAR = 0.1  # Metres that stand in for -Inf.


class Recorded:
    """Each depth image is taken at its word: its scale counts as measured, and it has no past."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._sensors = settings, Sensors()
        self._locator = Locator(self._sensors, settings)

    def answer(self, frame: Frame, measured: Measured | None, obstacles: bool) -> Answer | None:
        hand_over((r for r in frame.readings if r.kind not in ANCHOR_KINDS), self._sensors)
        if frame.recorded is None:
            return None
        if not obstacles:
            return Answer(frame.recorded)
        placement = self._locator.place(frame.stamp, frame.frame_names)
        return Answer(frame.recorded, self._surroundings(frame, frame.recorded, placement))

    def run(self) -> Run:
        return Run("recorded")

    def _surroundings(self, frame: Frame, depth: np.ndarray, placement: Placement) -> Surroundings:
        settings = self._settings
        lens = dataclasses.replace(frame.camera, flat_port=settings.flat_port)
        camera = lens.pinhole.resized((depth.shape[1], depth.shape[0]))
        metres = np.where(depth > 0, depth, np.where(depth == -np.inf, _TOO_NEAR, np.nan))
        image = DepthImage(metres.astype(np.float32), None, camera)
        scan = Obstacles().update(image, placement, None, settings, settings.obstacle_range)
        return Surroundings(scan, placement, camera)
