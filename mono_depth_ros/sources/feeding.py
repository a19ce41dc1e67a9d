"""Runs a source's frames through a pipeline, as the node would."""

import numpy as np

from mono_depth_ros.errors import InputError
from mono_depth_ros.perception.frame import DepthFrame
from mono_depth_ros.perception.pipeline import Pipeline
from mono_depth_ros.sources.readings import hand_over
from mono_depth_ros.sources.source import Frame, Notes


class Feeder:
    """Give it frames in their order. Each new scene starts the pipeline afresh."""

    def __init__(self, pipeline: Pipeline, notes: Notes | None = None) -> None:
        self.pipeline, self.notes = pipeline, Notes() if notes is None else notes
        self._scene = ""

    def process(
        self, frame: Frame, anchors: np.ndarray | None = None, scan: bool = True
    ) -> DepthFrame:
        """Hand over the frame's readings and pose, and return `Pipeline.process` of it."""
        if frame.scene != self._scene:
            self._scene = frame.scene
            self.pipeline.reset()
        for reading in frame.readings:
            try:
                hand_over([reading], self.pipeline.sensors)
            except InputError as error:
                self.notes.add(f"Some {reading.kind} messages were not used: {error}.")
        return self.pipeline.process(
            frame.picture,
            frame.camera,
            frame.stamp,
            anchors,
            frame_id=frame.frame_names or frame.frame_id,
            pose=None if frame.stamp is None else frame.pose,
            scan=scan,
        )
