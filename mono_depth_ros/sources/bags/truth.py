"""A bag's truth topic, matched to frames by stamp and registered to the camera."""

import dataclasses
from typing import TYPE_CHECKING, Any

import numpy as np

from mono_depth_ros.errors import InputError
from mono_depth_ros.perception.camera import Camera
from mono_depth_ros.perception.scale.readings import Sensors, body_to_optical, rotation
from mono_depth_ros.sensor_messages import add_range, cloud_points, is_rectified
from mono_depth_ros.sources.bags.images import depth_of
from mono_depth_ros.sources.bags.matching import Calibration, Follower, period
from mono_depth_ros.sources.bags.reader import Stamped
from mono_depth_ros.sources.registration import register_depth, register_points

if TYPE_CHECKING:
    from mono_depth_ros.sources.bags.bag_source import BagSource

_MAX_GAP = 0.05


def truth_pose(source: "BagSource", topic: str) -> np.ndarray:
    """Return the matrix from a truth topic's frame to the camera's optical frame."""
    pose, settings = np.eye(4), source.settings
    frame = source.frame_of(topic)
    is_range, is_image = (source.bag.types[topic].endswith(kind) for kind in ("Range", "Image"))
    # The node's frame_id may differ from the picture's, and mean the same place.
    same_place = frame in ("", source.optical_frame, source.picture_frame if is_image else "")
    if given := source.selection.truth_pose:
        pose[:3, 3], pose[:3, :3] = given[:3], rotation(*given[3:])
    elif same_place and is_range:
        pose[:3, :3] = rotation(0, -90, 0)  # A beam runs along x, and the camera looks along z.
    elif same_place:
        return pose
    elif (found := source.transforms.find(source.optical_frame, frame)) is not None:
        pose = found
    elif is_range:
        turn = body_to_optical(settings)
        pose[:3, :3] = turn @ rotation(0, settings.range_pitch_deg, settings.range_yaw_deg)
        pose[:3, 3] = turn @ settings.range_position
    else:
        raise InputError(
            f"{topic} cannot serve as truth: no static transform leads from its frame {frame!r} to "
            f"the camera's {source.optical_frame!r}. Record /tf_static, or give --truth-pose "
            "(six zeros if it is already in the camera's frame)."
        )
    return pose


class TruthStream:
    """One pass over the truth topic, beside the topic `lead` that frames come from."""

    def __init__(self, source: "BagSource", topic: str, lead: str) -> None:
        bag = source.bag
        self._topic, self._kind, self._notes = topic, bag.types[topic], source.notes
        self._messages, self._pose = Follower(bag.read(topic)), truth_pose(source, topic)
        info = source.topics.info(topic) if self._kind.endswith("Image") else None
        self._calibration = Calibration(bag, info, is_rectified(topic), source.notes)
        # A little over half a period: one match for each message of the slower topic.
        usual = min(0.6 * period(bag, topic), 0.6 * period(bag, lead), _MAX_GAP)
        self._max_gap = usual if source.selection.max_gap is None else source.selection.max_gap
        self._matched = self._seen = False

    def at(self, frame: Stamped, camera: Camera, view: Camera) -> np.ndarray | None:
        """Return the truth of a frame that `camera` took, in the rectified `view`."""
        if not (match := self._messages.nearest(frame, self._max_gap)):
            return None
        self._matched = True
        try:
            if self._kind.endswith("Image"):
                truth = self._image(match, camera, view)
            else:
                truth = register_points(self._points(match.message), self._pose, view)
        except InputError as error:
            self._notes.count(f"Unusable messages on {self._topic} were left out", error)
            return None
        self._seen = self._seen or bool((truth > 0).any())
        return truth

    def finish(self) -> None:
        """Say why, if the topic never gave any truth."""
        if not self._matched:
            self._notes.add(
                f"No message on {self._topic} is stamped within {self._max_gap * 1000:.0f} ms of "
                "a frame. Check that the sensors share a clock, or raise --max-gap."
            )
        elif not self._seen:
            self._notes.add(
                f"{self._topic} measured nothing in the camera's view. Check where it points, and "
                "that the camera's frame is an optical one (z forward); or give --truth-pose."
            )

    def _image(self, match: Stamped, camera: Camera, view: Camera) -> np.ndarray:
        depth = depth_of(match.message)
        size = depth.shape[1], depth.shape[0]
        lens, elsewhere = self._calibration.at(match, size), (self._pose != np.eye(4)).any()
        if lens is None:
            if elsewhere:
                raise InputError("it is from another camera and has no CameraInfo; record that")
            lens = camera.fitted(size)
        if not elsewhere:  # From the camera's own place, it looked through the camera's port.
            lens = dataclasses.replace(lens, flat_port=camera.flat_port)
        return register_depth(depth, lens, self._pose, view)

    def _points(self, message: Any) -> np.ndarray:
        if self._kind.endswith("PointCloud2"):
            return cloud_points(message)
        sensors = Sensors()  # It knows how sensors report a lost echo.
        add_range(sensors, 0, message)
        return np.array([[0.0 if sensors.rejected else message.range, 0, 0]])
