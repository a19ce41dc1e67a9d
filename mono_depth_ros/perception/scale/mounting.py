"""Where the camera and the other sensors sit on the vehicle: by TF, or else by the settings."""

import dataclasses
import math

from mono_depth_ros.perception.geometry.pose import IDENTITY, OPTICAL, Pose
from mono_depth_ros.perception.geometry.transforms import (
    NotConnected,
    TransformError,
    TransformTree,
)
from mono_depth_ros.perception.scale.settings import PlacementSettings

TF, PARAMETERS = "TF", "parameters"
DISAGREEMENT = math.radians(3)
_UPRIGHT = math.cos(math.radians(60))
_HORIZONTAL = math.sin(math.radians(20))
_VEHICLE_WORDS = "base", "body"
_CAMERA_WORDS = "cam", "optical"
_SEARCH_PERIOD = 1.0  # Seconds between two searches of TF for the camera under another name.


@dataclasses.dataclass(frozen=True)
class Mount:
    """The camera's optical frame in the vehicle's frame."""

    pose: Pose | None  # None if it is unknown.
    source: str
    problem: str = ""
    doubtful: bool = False  # Because of the problem, the pose may be wrong.


class Mounting:
    """`names` are those of the image's frame, the best first. They may be none."""

    def __init__(
        self, tree: TransformTree, settings: PlacementSettings, names: tuple[str, ...]
    ) -> None:
        self.names, self.base = names, settings.base_frame.lstrip("/")
        self._tree, self.settings, self._given = tree, settings, settings.mount
        angles = settings.camera_roll_deg, settings.camera_pitch_deg, settings.camera_yaw_deg
        self._has_angles = any(angles)
        self._link_frames: set[str] = set()  # Image frames found to be forward, left, up.
        self._searched, self._other_camera = -math.inf, ""

    def camera(self, stamp: float | None) -> Mount:
        frame = self._camera_frame()
        if not frame:
            return self._not_in_tf(stamp)
        try:
            pose = self._lookup(self.base, frame, stamp)
        except NotConnected:
            return self._outside_the_vehicles_tree(frame)
        except TransformError as error:
            if self._has_angles:
                return Mount(self._given, PARAMETERS, str(error))
            return Mount(None, TF, f"the camera's pose is unknown: {error}", doubtful=True)
        return self._with_settings(self._as_optical(frame, pose))

    def sensor(self, frame: str, stamp: float | None, mount: Pose | None) -> Pose | None:
        """The pose of `frame` in the optical frame; None if TF does not place it.

        Raises TransformError if TF should place it, but is late or broken.
        """
        camera = self._camera_frame()
        if frame == self.base:
            return mount and mount.inverse()
        if not self._tree.knows(frame):
            return IDENTITY if frame in self.names else None
        try:
            if camera and self._rides_with(camera, frame):
                pose = self._lookup(camera, frame, stamp)
                return OPTICAL.inverse() @ pose if camera in self._link_frames else pose
            on_vehicle = self._lookup(self.base, frame, stamp)
        except NotConnected:
            return None
        return mount and mount.inverse() @ on_vehicle

    def _lookup(self, target: str, source: str, stamp: float | None) -> Pose:
        return self._tree.lookup(target, source, stamp, self.settings.anchor_tolerance)

    def _camera_frame(self) -> str:
        """The name under which TF knows the camera, if it does."""
        known = (name for name in self.names if name != self.base and self._tree.knows(name))
        return next(known, "")

    def _not_in_tf(self, stamp: float | None) -> Mount:
        """A driver's frame_id often differs from the URDF's, and the camera is then misplaced."""
        if not self.names:
            return Mount(self._given, PARAMETERS)
        has_settings = self._has_angles or self._given.translation.any()
        if not has_settings and (other := self._turned_camera(stamp)):
            problem = (
                f"TF has a camera '{other}' that does not look straight ahead, and the image's "
                f"frame is '{self.names[0]}'; set frame_id to its optical frame in TF, or set "
                "camera_position if this is another camera"
            )
            return Mount(self._given, PARAMETERS, problem, doubtful=True)
        misnamed = self.names[0] == self.base
        return Mount(self._given, PARAMETERS, _not_optical(self.base) if misnamed else "")

    def _turned_camera(self, stamp: float | None) -> str:
        """A frame on the vehicle that is named like a camera, and does not face forward."""
        if stamp is None or abs(stamp - self._searched) > _SEARCH_PERIOD:
            self._searched = -math.inf if stamp is None else stamp
            self._other_camera = next(filter(self._is_turned_camera, self._tree.frames), "")
        return self._other_camera

    def _is_turned_camera(self, frame: str) -> bool:
        if not any(word in frame.lower() for word in _CAMERA_WORDS):
            return False
        try:
            if self.base not in self._tree.ancestry(frame):
                return False
            pose = self._lookup(self.base, frame, None)
        except TransformError:
            return False
        return min(pose.angle, (OPTICAL.inverse() @ pose).angle) > DISAGREEMENT

    def _rides_with(self, camera: str, frame: str) -> bool:
        """Whether TF joins a frame to the camera without passing through the vehicle's frame."""
        branch = set(self._tree.ancestry(camera)) - set(self._tree.ancestry(self.base))
        return not branch.isdisjoint(self._tree.ancestry(frame))

    def _as_optical(self, frame: str, pose: Pose) -> Mount:
        """Drivers often stamp images with a link frame, whose y axis is level and z axis up."""
        _, y_rise, z_rise = pose.rotation[2]
        level_y = abs(y_rise) < _HORIZONTAL
        like_a_link = level_y and z_rise > _UPRIGHT
        if "optical" in frame:
            if not like_a_link:
                return Mount(pose, TF)
            problem = f"TF has '{frame}' looking straight up; if it does not, it is not optical"
            return Mount(pose, TF, problem, doubtful=True)
        if like_a_link:
            self._link_frames.add(frame)  # Remembered, since a servo may tilt it further.
        if frame in self._link_frames:
            return Mount(pose @ OPTICAL, TF, _not_optical(frame), doubtful=True)
        if level_y and z_rise > -_HORIZONTAL:  # A link that looks down, or a camera on its side.
            return Mount(None, TF, _not_optical(frame), doubtful=True)
        # A link that is rolled over would pass for an optical frame that looks down or sideways.
        upright_ahead = y_rise < -_HORIZONTAL and abs(pose.rotation[0, 0]) < _UPRIGHT
        if frame.endswith("_link") and not upright_ahead:
            return Mount(None, TF, _not_optical(frame), doubtful=True)
        return Mount(pose, TF)

    def _with_settings(self, by_tf: Mount) -> Mount:
        """Angles or a position that are not zero win over TF's."""
        if by_tf.pose is None:
            return Mount(self._given, PARAMETERS, by_tf.problem) if self._has_angles else by_tf
        has_position = self._given.translation.any()
        position = (self._given if has_position else by_tf.pose).translation
        if not self._has_angles:
            return dataclasses.replace(by_tf, pose=Pose(by_tf.pose.rotation, position))
        problem = by_tf.problem
        if (apart := (self._given.inverse() @ by_tf.pose).angle) > DISAGREEMENT:
            problem = (
                f"the camera's angles are {math.degrees(apart):.0f} degrees from TF's, and win; "
                "set camera_roll_deg, camera_pitch_deg and camera_yaw_deg to 0 to follow TF"
            )
        return Mount(Pose(self._given.rotation, position), PARAMETERS, problem)

    def _outside_the_vehicles_tree(self, frame: str) -> Mount:
        """A camera driver's own small tree is normal. One that should reach the vehicle is not."""
        if frame.endswith("_link") and "optical" not in frame:
            self._link_frames.add(frame)
        if self._has_angles:
            return Mount(self._given, PARAMETERS)
        problem = ""
        above = self._tree.ancestry(frame)[1:]
        vehicles = [name for name in above if any(word in name for word in _VEHICLE_WORDS)]
        if self._tree.knows(self.base):
            problem = (
                f"TF has '{frame}' and '{self.base}' in separate trees; publish the transform "
                "that joins them, or set parent_frame"
            )
        elif vehicles:
            problem = f"TF has the camera on '{vehicles[0]}', not '{self.base}'; set base_frame"
        return Mount(self._given, PARAMETERS, problem, doubtful=bool(problem))


def _not_optical(frame: str) -> str:
    return (
        f"the image's frame '{frame}' is not optical (z forward, y down); set frame_id to one "
        "that is, with 'optical' in its name"
    )
