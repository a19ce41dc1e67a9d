"""A bag's range, anchor points and IMU, handed to the pipeline as the node would hand them."""

import dataclasses
import math
from collections import deque
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from mono_depth_ros import sensor_messages
from mono_depth_ros.errors import InputError
from mono_depth_ros.perception.scale.readings import Sensors, body_to_optical
from mono_depth_ros.perception.settings import Settings
from mono_depth_ros.sources.bags.matching import Follower
from mono_depth_ros.sources.bags.reader import Stamped
from mono_depth_ros.sources.source import Reading

if TYPE_CHECKING:
    from mono_depth_ros.sources.bags.bag_source import BagSource

KINDS = ("range", "points", "imu")


def with_range_pose(settings: Settings, pose: np.ndarray | None) -> Settings:
    """Place the range sensor by its pose in the optical frame, unless the settings place it."""
    names = ("range_position", "range_pitch_deg", "range_yaw_deg")
    if pose is None or any(getattr(settings, n) != getattr(Settings, n) for n in names):
        return settings
    on_vehicle = body_to_optical(settings).T @ pose[:3]
    forward, left, up = on_vehicle[:, 0]
    return dataclasses.replace(
        settings,
        range_position=tuple(on_vehicle[:, 3].tolist()),
        range_pitch_deg=math.degrees(math.atan2(-up, math.hypot(forward, left))),
        range_yaw_deg=math.degrees(math.atan2(left, forward)),
    )


class ReadingStream:
    """One pass over the sensor topics."""

    def __init__(self, source: "BagSource") -> None:
        self._source = source
        self._followers = {
            kind: Follower(source.bag.read(source.parts.get(kind))) for kind in KINDS
        }

    def until(self, frame: Stamped) -> list[Reading]:
        """Return what came since the last frame."""
        return [
            Reading(kind, item.message, partial(self._add, kind, item.stamp / 1e9, item.message))
            for kind, follower in self._followers.items()
            for item in deque(follower.until(frame), maxlen=256)
        ]

    def _add(self, kind: str, stamp: float, message: Any, sensors: Sensors) -> None:
        try:
            if kind == "range":
                sensor_messages.add_range(sensors, stamp, message)
            elif kind == "imu":
                sensor_messages.add_imu(sensors, stamp, message)
            else:
                self._add_points(stamp, message, sensors)
        except InputError as error:
            self._source.notes.add(f"Some anchor points were not used: {error}.")

    def _add_points(self, stamp: float, cloud: Any, sensors: Sensors) -> None:
        camera, mounted = self._source.optical_frame, self._source.settings.anchor_frame
        pose = None if mounted else self._source.transforms.find(camera, cloud.header.frame_id)
        if pose is None:
            sensor_messages.add_points(sensors, stamp, cloud, {camera}, mounted)
        else:
            xyz = sensor_messages.cloud_points(cloud)
            sensors.add_points(stamp, xyz[xyz.any(axis=1)] @ pose[:3, :3].T + pose[:3, 3])
