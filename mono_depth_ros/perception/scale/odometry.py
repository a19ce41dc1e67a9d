"""The camera's pose in a fixed frame, from `odom` messages or else from TF's `odom_frame`."""

from mono_depth_ros.perception.geometry.pose import Pose
from mono_depth_ros.perception.geometry.transforms import NotConnected, TransformError
from mono_depth_ros.perception.scale.mounting import TF, Mounting
from mono_depth_ros.perception.scale.readings import Sensors

CAMERA_ITSELF = "<camera>"  # The child frame of a pose that is given with its image.
_SILENCE = 3.0  # Seconds without `odom` after which TF takes over.


class Odometry:
    """The odometry that is in force around one stamp. Hold the sensors' lock while using it."""

    def __init__(self, sensors: Sensors, mounting: Mounting, stamp: float) -> None:
        self._sensors, self._mounting = sensors, mounting
        self._world, self._child = mounting.settings.odom_frame.lstrip("/"), ""
        in_tf, message = sensors.transforms.knows(self._world), sensors.odometry.nearest(stamp)
        self.source = TF if in_tf else ""  # Empty if there is no odometry.
        self.identity: tuple[object, ...] = (TF, self._world)  # Poses compare while it is the same.
        if message and (not in_tf or abs(message[0] - stamp) < _SILENCE):
            self.source, (self._world, self._child) = "odom", sensors.odometry_frames
            self.identity = self._world, self._child, sensors.odometry.restarts

    @property
    def is_the_cameras_own(self) -> bool:
        return self._child in (CAMERA_ITSELF, *self._mounting.names)

    def pose(self, stamp: float, mount: Pose | None) -> Pose:
        """The optical frame in the fixed frame. Raises TransformError."""
        if self.source != "odom":
            return self._placed(self._world, stamp, mount).inverse()
        messages = self._sensors.odometry
        if not messages or self._sensors.odometry_frames != (self._world, self._child):
            raise TransformError("`odom` has changed its frames")
        try:
            child = messages.at(stamp, self._mounting.settings.anchor_tolerance)
        except TransformError as error:
            raise TransformError(f"`odom` is {error}") from None
        if self._child == CAMERA_ITSELF:
            return child
        return child @ self._placed(self._child or self._mounting.base, stamp, mount).inverse()

    def fixed_frame(self, frame: str) -> Pose | None:
        """The pose in the fixed frame of itself, or of one above it such as `map`; else None."""
        tree = self._sensors.transforms
        if not frame or frame not in tree.ancestry(self._world):
            return None
        return tree.lookup(self._world, frame)  # The newest: a map's correction changes slowly.

    def _placed(self, frame: str, stamp: float, mount: Pose | None) -> Pose:
        if (pose := self._mounting.sensor(frame, stamp, mount)) is None:
            raise NotConnected(f"nothing joins '{frame}' to the camera; check TF and base_frame")
        return pose
