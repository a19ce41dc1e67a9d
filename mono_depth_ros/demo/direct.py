"""The demo where there is no ROS: the same pipeline, with no nodes."""

import time

from mono_depth_ros.demo.outcome import Outcome
from mono_depth_ros.demo.scenes import Scene
from mono_depth_ros.perception.pipeline import Pipeline
from mono_depth_ros.perception.settings import Settings
from mono_depth_ros.sources.feeding import Feeder


def play(scene: Scene) -> Outcome:
    feeder = Feeder(Pipeline(Settings(**scene.settings)))
    outcome = Outcome(scene.title, scene.animated)
    for frame in scene.frames():
        start = time.perf_counter()
        result = feeder.process(frame)
        outcome.points, outcome.anchored = result.points, result.anchor.anchored
        outcome.milliseconds.append(1000 * (time.perf_counter() - start))
        outcome.add(frame, result.depth, result.placement.pose is not None)
    return outcome
