"""Ranges and anchor points, moved into the camera's optical frame at an image's stamp."""

import dataclasses
import math
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from mono_depth_ros.perception.geometry.history import lateness
from mono_depth_ros.perception.geometry.pose import IDENTITY, OPTICAL, Pose
from mono_depth_ros.perception.geometry.transforms import NotConnected, TransformError
from mono_depth_ros.perception.scale.attitude import angle_between
from mono_depth_ros.perception.scale.mounting import DISAGREEMENT, PARAMETERS, TF, Mounting
from mono_depth_ros.perception.scale.odometry import Odometry
from mono_depth_ros.perception.scale.placement import Beam, Report
from mono_depth_ros.perception.scale.readings import MAX_RANGE, Sensors
from mono_depth_ros.perception.scale.settings import PlacementSettings

_SIMULTANEOUS = 0.02  # Seconds within which the vehicle's motion is not worth allowing for.
_STRAIGHT_UP = math.cos(math.radians(5))


@dataclasses.dataclass(frozen=True)
class Sightings:
    """For one image, whose camera has this `mount` on the vehicle and `pose` by odometry."""

    sensors: Sensors
    mounting: Mounting
    odometry: Odometry
    stamp: float
    mount: Pose | None
    pose: Pose | None
    report: Report

    def beams(self) -> tuple[Beam, ...]:
        beams = []
        for frame, history in self.sensors.ranges.items():
            reading = history.nearest(self.stamp)
            if reading is None or not self._is_fresh("range", reading[0]):
                continue
            then, echo = reading
            moment, mount, moved = self._back_to(then)
            try:
                sensor = moved @ self._range_sensor(frame, moment, mount)
            except TransformError as error:
                self._refuse(f"the range is not used: {error}")
                continue
            origin, axis = sensor.translation, sensor.rotation[:, 0]
            width = math.radians(self.mounting.settings.range_beam_deg) or echo.width
            beams.append(Beam(origin, axis, echo.metres, width, then, echo.too_near, frame))
        return tuple(beams)

    def points(self) -> tuple[np.ndarray | None, float]:
        """N x 3 anchor points, and their stamp."""
        reading = self.sensors.clouds.nearest(self.stamp)
        if reading is None or not self._is_fresh("anchor cloud", reading[0]):
            return None, self.stamp
        then, cloud = reading
        try:
            xyz = self._cloud_pose(cloud.frame_id, then).apply(cloud.xyz)
        except TransformError as error:
            self._refuse(f"the anchor points are not used: {error}")
            return None, self.stamp
        return xyz[(np.abs(xyz) < MAX_RANGE).all(axis=1)], then

    def _range_sensor(self, frame: str, stamp: float, mount: Pose | None) -> Pose:
        """Its pose in the optical frame, with the beam along x. Raises TransformError."""
        settings = self.mounting.settings
        angles = 0.0, settings.range_pitch_deg, settings.range_yaw_deg
        # Drivers name the vehicle's frame when they do not know the sensor's.
        pose = None if frame == self.mounting.base else self.mounting.sensor(frame, stamp, mount)
        self.report.sources["range"] = TF if pose else PARAMETERS
        if pose is None:
            return _from_camera(mount, angles, settings.range_position)
        if pose is IDENTITY or "optical" in frame:
            pose = pose @ OPTICAL.inverse()
        if mount is None:
            return pose
        if mount.rotation[2] @ pose.rotation[:, 0] > _STRAIGHT_UP:
            self.report.problems.append(
                f"TF has '{frame}' looking straight up. MAVROS's send_tf does that to a sensor "
                "that looks down; turn it off"
            )
        elif angles != (0, PlacementSettings.range_pitch_deg, 0):
            given = _from_camera(mount, angles, settings.range_position)
            if angle_between(given.rotation[:, 0], pose.rotation[:, 0]) > DISAGREEMENT:
                self.report.problems.append(
                    f"TF points '{frame}' otherwise than range_pitch_deg and range_yaw_deg do, "
                    "and wins; correct TF, or remove them"
                )
        return pose

    def _cloud_pose(self, frame: str, then: float) -> Pose:
        """What takes a cloud's points to the optical frame. Raises TransformError."""
        settings, sources = self.mounting.settings, self.report.sources
        sources["points"] = "unknown"
        if self.pose and (fixed := self.odometry.fixed_frame(frame)):
            sources["points"] = self.odometry.source
            return self.pose.inverse() @ fixed
        moment, mount, moved = self._back_to(then)
        sensor = self.mounting.sensor(frame, moment, mount) if frame else IDENTITY
        if sensor in (None, IDENTITY) and frame and frame == settings.anchor_frame.lstrip("/"):
            sources["points"] = PARAMETERS
            return moved @ _from_camera(mount, settings.anchor_rpy_deg, settings.anchor_position)
        if sensor is None:
            raise NotConnected(
                f"TF does not join their frame '{frame}' to the camera; publish it, or set "
                "anchor_frame, anchor_position and anchor_rpy_deg"
            )
        sources["points"] = "camera" if sensor is IDENTITY else TF
        return moved @ sensor

    def _back_to(self, then: float) -> tuple[float, Pose | None, Pose]:
        """When to place a reading, the mount then, and that optical frame in the image's.

        Without odometry, the reading counts as made with the image.
        """
        if self.pose and abs(then - self.stamp) > _SIMULTANEOUS:
            mount = self.mounting.camera(then).pose
            with suppress(TransformError):
                return then, mount, self.pose.inverse() @ self.odometry.pose(then, mount)
        return self.stamp, self.mount, IDENTITY

    def _is_fresh(self, what: str, then: float) -> bool:
        fresh = abs(self.stamp - then) <= self.mounting.settings.anchor_tolerance
        if not fresh:
            self.report.unused.append(f"the nearest valid {what} is {lateness(then, self.stamp)}")
        return fresh

    def _refuse(self, problem: str) -> None:
        self.report.problems.append(problem)
        self.report.unused.append(problem)


def _from_camera(mount: Pose | None, angles: Sequence[float], offset: Sequence[float]) -> Pose:
    """In the optical frame, a sensor that the settings place in the vehicle's axes."""
    if mount is None:
        raise TransformError("the camera's own pose is unknown")
    roll, pitch, yaw = angles
    return Pose(mount.rotation.T, np.zeros(3)) @ Pose.from_degrees(roll, pitch, yaw, offset)
