"""A bag's ground truth, matched to frames by stamp and registered to the camera."""

import dataclasses
import functools
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from mono_depth_ros.errors import InputError
from mono_depth_ros.perception.camera import Camera
from mono_depth_ros.perception.geometry.pose import IDENTITY, OPTICAL, Pose
from mono_depth_ros.perception.geometry.transforms import TransformError
from mono_depth_ros.perception.scale.readings import Sensors
from mono_depth_ros.sensor_messages import cloud_points, is_rectified
from mono_depth_ros.sources.bags import realsense
from mono_depth_ros.sources.bags.images import MILLIMETRE, depth_of
from mono_depth_ros.sources.bags.matching import Calibration, Follower, period
from mono_depth_ros.sources.bags.reader import Bag, Stamped
from mono_depth_ros.sources.bags.readings import (
    ReadingStream,
    first_transforms,
    static_readings,
)
from mono_depth_ros.sources.readings import hand_over
from mono_depth_ros.sources.registration import is_same_view, register_depth, register_points
from mono_depth_ros.sources.source import Notes, Selection

_MAX_GAP = 0.05
_UNCALIBRATED = (
    "they cannot be registered to a camera with no calibration; record its camera_info, or give "
    "its true field of view with --fov"
)


@dataclasses.dataclass(frozen=True)
class TruthSensor:
    """The topic of the ground truth, and how to read it."""

    topic: str
    kind: str
    """`Image`, `PointCloud2` or `Range`."""
    info: str | None
    """A depth image's CameraInfo."""
    pose: Pose | str
    """The sensor in the camera's optical frame; if /tf moves it, the name of that optical frame."""

    @functools.cached_property
    def is_elsewhere(self) -> bool:
        return isinstance(self.pose, str) or not np.allclose(self.pose.matrix, np.eye(4), atol=1e-6)


def find_pose(
    bag: Bag,
    topic: str,
    camera_frames: Sequence[str],
    transforms: Mapping[str, Sequence[str]],
    selection: Selection,
) -> Pose | str:
    """Return `TruthSensor.pose` for a topic, or refuse a sensor whose place is unknown."""
    frame, is_range = bag.frame_of(topic), bag.types[topic].endswith("Range")
    if given := selection.truth_pose:
        return Pose.from_degrees(given[3], given[4], given[5], given[:3])
    if frame in ("", *camera_frames):
        return OPTICAL.inverse() if is_range else IDENTITY  # A beam runs along x, a camera along z.
    sensors = Sensors()
    hand_over(static_readings(bag, transforms["tf_static"]), sensors)
    if camera := _joined(sensors, camera_frames, frame):
        return sensors.transforms.lookup(camera, frame)
    hand_over(first_transforms(bag, transforms["tf"]), sensors)
    if camera := _joined(sensors, camera_frames, frame):
        return camera
    if is_range:
        settings = selection.settings
        turn = 0, settings.range_pitch_deg, settings.range_yaw_deg
        camera_axes = Pose(settings.mount.rotation, np.zeros(3))
        return camera_axes.inverse() @ Pose.from_degrees(*turn, settings.range_position)
    raise InputError(
        f"no transform leads from its frame {frame!r} to the camera's {camera_frames[0]!r}. Record "
        "/tf_static, or give --truth-pose (six zeros if it is already in the camera's frame)."
    )


def _joined(sensors: Sensors, camera_frames: Sequence[str], frame: str) -> str | None:
    """The first of the camera's names that the tree joins to `frame`."""
    for camera in camera_frames:
        try:
            sensors.transforms.lookup(camera, frame)
            return camera
        except TransformError:
            continue
    return None


class TruthStream:
    """One pass over the ground truth, beside the topic `lead` that frames come from."""

    def __init__(
        self,
        bag: Bag,
        sensor: TruthSensor,
        lead: str,
        transforms: Mapping[str, Sequence[str]],
        selection: Selection,
        notes: Notes,
    ) -> None:
        self._sensor, self._notes, topic = sensor, notes, sensor.topic
        self._messages = Follower(bag.read(topic))
        self._calibration = Calibration(bag, sensor.info, is_rectified(topic), notes)
        self._tree = Sensors()
        self._transforms = ReadingStream(bag, transforms) if isinstance(sensor.pose, str) else None
        unit = bag.first(realsense.unit_topic(topic))
        self._unit = unit.data if unit and 0 < unit.data <= 1 else MILLIMETRE
        self._scale = np.float32(selection.truth_scale or 1)
        # A little over half a period: one match for each message of the slower topic.
        usual = min(0.6 * period(bag, topic), 0.6 * period(bag, lead), _MAX_GAP)
        self._max_gap = usual if selection.max_gap is None else selection.max_gap
        self._least_gap, self._usable, self._seen = math.inf, False, False

    def at(self, frame: Stamped, camera: Camera, view: Camera, guessed: bool) -> np.ndarray | None:
        """Return the ground truth of a frame that `camera` took, in the rectified `view`.

        `guessed` says that nobody knows the camera's field of view.
        """
        if self._transforms:
            hand_over(self._transforms.until(frame), self._tree)
        match = self._messages.nearest(frame)
        gap = abs(match.stamp - frame.stamp) / 1e9 if match else math.inf
        self._least_gap = min(self._least_gap, gap)
        if not match or gap > self._max_gap:
            return None
        try:
            pose = self._sensor.pose
            if isinstance(pose, str):
                sensor_frame = match.message.header.frame_id
                pose = self._tree.transforms.lookup(pose, sensor_frame, frame.stamp / 1e9)
            if self._sensor.kind == "Image":
                truth = self._image(match, pose, camera, view, guessed)
            elif guessed and self._sensor.kind == "PointCloud2":
                raise InputError(_UNCALIBRATED)
            else:
                truth = register_points(self._points(match.message) * self._scale, pose, view)
        except (InputError, TransformError) as error:
            self._notes.count(f"Unusable messages on {self._sensor.topic} were left out", error)
            return None
        self._usable = True
        self._seen = self._seen or bool((truth > 0).any())
        return truth

    def finish(self) -> None:
        """Say why, if the topic never gave any ground truth."""
        topic = self._sensor.topic
        if self._least_gap > self._max_gap:
            self._notes.add(
                f"No message on {topic} is stamped within {self._max_gap * 1000:.0f} ms of "
                f"a frame; the closest is {self._least_gap:.3g} s from one. Check that the "
                "sensors share a clock, or raise --max-gap."
            )
        elif not self._seen and self._usable:
            self._notes.add(
                f"{topic} measured nothing in the camera's view. Check where it points, and "
                "that the camera's frame is an optical one (z forward); or give --truth-pose."
            )

    def _image(
        self, match: Stamped, pose: Pose, camera: Camera, view: Camera, guessed: bool
    ) -> np.ndarray:
        depth = depth_of(match.message, self._unit)
        if self._scale != 1:
            depth = depth * self._scale
        size = depth.shape[1], depth.shape[0]
        lens = self._calibration.at(match, size)
        if lens is None:
            if self._sensor.info:
                raise InputError(
                    f"{self._sensor.info} does not describe them; calibrate the sensor"
                )
            lens = camera.fitted(size)
        elif guessed and (self._sensor.is_elsewhere or not is_same_view(lens, camera)):
            raise InputError(_UNCALIBRATED)
        if not self._sensor.is_elsewhere:  # From the camera's place, it looked through its port.
            lens = dataclasses.replace(lens, flat_port=camera.flat_port)
        return register_depth(depth, lens, pose, view)

    def _points(self, message: Any) -> np.ndarray:
        if self._sensor.kind == "PointCloud2":
            return cloud_points(message)
        # Sensors report a lost echo as zero, or as one of their limits.
        limit = message.max_range if message.max_range > 0 else math.inf
        is_echo = max(message.min_range, 0) < message.range < limit
        return np.array([[message.range if is_echo else 0.0, 0, 0]])
