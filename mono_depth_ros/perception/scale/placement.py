"""Where the camera was for one image, and what the other sensors saw from there."""

import dataclasses
import math
from collections.abc import Sequence

import numpy as np

from mono_depth_ros.perception.geometry.history import CLOCK_JUMP, lateness
from mono_depth_ros.perception.geometry.pose import IDENTITY, OPTICAL, Pose
from mono_depth_ros.perception.geometry.transforms import NotConnected, TransformError
from mono_depth_ros.perception.scale.attitude import AttitudeError, angle_between, imu_up
from mono_depth_ros.perception.scale.mounting import DISAGREEMENT, PARAMETERS, TF, Mount, Mounting
from mono_depth_ros.perception.scale.readings import MAX_RANGE, Cloud, Echo, Sensors
from mono_depth_ros.perception.scale.settings import PlacementSettings

CAMERA_ITSELF = "<camera>"  # The child frame of a pose that is given with its image.
_TOPICS = {"imu": "imu", "range": "range", "points": "anchor_points", "odom": "odom"}
_UPSIDE_DOWN = math.cos(math.radians(100))
_MAX_UNPLACED_TILT = math.radians(60)  # Past this, axes that nothing vouches for are mixed up.
_SIMULTANEOUS = 0.02  # Seconds within which the vehicle's motion is not worth allowing for.
_ODOMETRY_SILENCE = 3.0  # Seconds without `odom` after which TF's odom_frame takes over.
_NOTICE = 5.0  # Seconds for which diagnostics name a jump of the clock.


@dataclasses.dataclass(frozen=True, eq=False)
class Beam:
    """A range reading, in the optical frame."""

    origin: np.ndarray
    direction: np.ndarray  # A unit vector.
    metres: float
    width: float  # Radians.
    stamp: float
    too_near: bool = False  # Something is nearer than `metres`, the least that it can measure.
    frame_id: str = ""

    @property
    def hit(self) -> np.ndarray:
        """Where the beam's axis ends."""
        return self.origin + self.metres * self.direction


@dataclasses.dataclass(frozen=True, eq=False)
class Placement:
    """None always means unknown."""

    mount: Pose | None = OPTICAL  # The optical frame in the vehicle's frame.
    up: np.ndarray | None = None  # A unit vector in the optical frame.
    pose: Pose | None = None  # The optical frame in the odometry's frame.
    epoch: int = 0  # Stamps and poses of different epochs cannot be compared.
    beams: tuple[Beam, ...] = ()  # One for each range sensor with a fresh reading.
    points: np.ndarray | None = None  # Fresh anchor points, N x 3 in the optical frame.
    points_stamp: float = 0.0
    sources: dict[str, str] = dataclasses.field(default_factory=dict)  # What placed each part.
    problems: tuple[str, ...] = ()  # What is wrong with the poses.
    doubt: str = ""  # The problem, if any, that makes the camera's direction unsure.
    unused: tuple[str, ...] = ()  # Why a range or a cloud is missing here.


@dataclasses.dataclass
class _Report:
    """What the steps of `Locator.place` have to say."""

    sources: dict[str, str] = dataclasses.field(default_factory=dict)
    problems: list[str] = dataclasses.field(default_factory=list)
    doubts: list[str] = dataclasses.field(default_factory=list)
    unused: list[str] = dataclasses.field(default_factory=list)

    def doubt(self, problem: str) -> None:
        self.problems.append(problem)
        self.doubts.append(problem)


class Locator:
    """Turns the readings around an image's stamp into its Placement."""

    def __init__(self, sensors: Sensors, settings: PlacementSettings) -> None:
        self._sensors, self._settings = sensors, settings
        self._mounting = Mounting(sensors.transforms, settings, ())
        self._last_stamp = -math.inf
        self._jumped = -math.inf  # The first stamp after the clock last went back.
        self._world: tuple[object, ...] = ()  # Tells one odometry from another.
        self._epoch = 0
        self._by_messages = False  # Odometry comes from `odom`, and not from TF.
        self._world_is_tilted = False

    def reset(self) -> None:
        """Start another video."""
        self._last_stamp = self._jumped = -math.inf
        self._world, self._world_is_tilted = (), False
        self._epoch += 1

    def configure(self, settings: PlacementSettings) -> None:
        if settings != self._settings:
            self._settings = settings
            self._mounting = Mounting(self._sensors.transforms, settings, self._mounting.names)

    def place(self, stamp: float | None, frame_id: str | Sequence[str] = "") -> Placement:
        """Without a stamp, only the camera's mount is known, and the vehicle is taken as level."""
        given = [frame_id] if isinstance(frame_id, str) else frame_id
        names = tuple(name.lstrip("/") for name in given if name)
        if names != self._mounting.names:
            self._mounting = Mounting(self._sensors.transforms, self._settings, names)
        report = _Report()
        with self._sensors.lock:
            mount = self._mount(stamp, report)
            if stamp is None:
                placement = Placement(mount, self._level(mount, report))
            else:
                self._follow_clock(stamp, report)
                pose = self._odometry(stamp, mount, report)
                up = self._up(stamp, mount, pose, report)
                beams = self._beams(stamp, mount, pose, report)
                points, points_stamp = self._points(stamp, mount, pose, report)
                placement = Placement(mount, up, pose, self._epoch, beams, points, points_stamp)
        return dataclasses.replace(
            placement,
            sources=report.sources,
            problems=tuple(dict.fromkeys(report.problems)),
            doubt=next(iter(report.doubts), ""),
            unused=tuple(report.unused),
        )

    def pose_at(self, stamp: float) -> Pose | None:
        """`Placement.pose` at any recent stamp, for the camera that was last placed."""
        with self._sensors.lock:
            try:
                return self._pose(stamp, self._mounting.camera(stamp).pose)
            except TransformError:
                return None

    def _mount(self, stamp: float | None, report: _Report) -> Pose | None:
        mount = self._mounting.camera(stamp)
        silent = set(self._sensors.expected) - self._sensors.heard
        if "tf_static" in silent and mount.source == PARAMETERS:
            mount = Mount(None, TF, "waiting for /tf_static to place the camera", doubtful=True)
        report.sources["camera"] = mount.source if mount.pose else "unknown"
        if mount.problem:
            (report.doubt if mount.doubtful else report.problems.append)(mount.problem)
        for kind in sorted(silent & _TOPICS.keys()):
            problem = f"`{_TOPICS[kind]}` has a publisher but no messages; check its stream rate"
            (report.doubt if kind == "imu" else report.problems.append)(problem)
        return mount.pose

    def _follow_clock(self, stamp: float, report: _Report) -> None:
        if stamp < self._last_stamp - CLOCK_JUMP:
            self._epoch += 1
            self._jumped = stamp
        self._last_stamp = stamp
        if 0 <= stamp - self._jumped < _NOTICE:
            report.problems.append("the clock went back, as when a bag loops; the past is dropped")

    def _odometry(self, stamp: float, mount: Pose | None, report: _Report) -> Pose | None:
        sensors, fixed = self._sensors, self._settings.odom_frame
        in_tf, message = sensors.transforms.knows(fixed), sensors.odometry.nearest(stamp)
        self._by_messages = message is not None and (
            not in_tf or abs(message[0] - stamp) < _ODOMETRY_SILENCE
        )
        report.sources["odometry"] = "none"
        if not (self._by_messages or in_tf):
            return None
        world: tuple[object, ...] = (fixed,)
        if self._by_messages:
            world = sensors.odometry_frames, sensors.odometry.restarts
        if world != self._world:
            self._epoch += bool(self._world)
            self._world, self._world_is_tilted = world, False
        try:
            pose = self._pose(stamp, mount)
        except TransformError as error:
            report.problems.append(f"no odometry: {error}")
            return None
        report.sources["odometry"] = "odom" if self._by_messages else TF
        return pose

    def _pose(self, stamp: float, mount: Pose | None) -> Pose:
        """The optical frame in the odometry's frame. Raises TransformError."""
        if not self._by_messages:
            return self._placed(self._settings.odom_frame.lstrip("/"), stamp, mount).inverse()
        odometry, child = self._sensors.odometry, self._sensors.odometry_frames[1]
        if not odometry:
            raise TransformError("`odom` has no messages")
        try:
            child_pose = odometry.at(stamp, self._settings.anchor_tolerance)
        except TransformError as error:
            raise TransformError(f"`odom` is {error}") from None
        if child == CAMERA_ITSELF:
            return child_pose
        return child_pose @ self._placed(child or self._mounting.base, stamp, mount).inverse()

    def _placed(self, frame: str, stamp: float, mount: Pose | None) -> Pose:
        if (pose := self._mounting.sensor(frame, stamp, mount)) is None:
            raise NotConnected(f"nothing joins '{frame}' to the camera; check TF and base_frame")
        return pose

    def _up(
        self, stamp: float, mount: Pose | None, pose: Pose | None, report: _Report
    ) -> np.ndarray | None:
        """By the IMU if there is one, else by odometry, else as if the vehicle were level."""
        report.sources["tilt"] = "unknown"
        if mount is None:
            return None
        try:
            if self._sensors.imu:
                up, source = self._imu_up(stamp, mount, report), "imu"
            elif "imu" in self._sensors.heard or "imu" in self._sensors.expected:
                raise AttitudeError("the IMU gives no usable attitude, so the tilt is unknown")
            elif pose is not None and self._odometry_knows_up(mount, pose):
                up, source = pose.rotation[2], "odometry"
            elif pose is None and self._world and not self._world_is_tilted:
                report.doubt("the odometry stopped, so the vehicle is only assumed to be level")
                return self._level(mount, report)
            else:
                return self._level(mount, report)
            if (mount.rotation @ up)[2] < _UPSIDE_DOWN:
                raise AttitudeError(
                    f"the {'IMU' if source == 'imu' else source} has the vehicle upside down, so "
                    "the tilt is unknown; its axes must follow REP 103, or be placed by TF"
                )
        except (AttitudeError, TransformError) as error:
            report.doubt(str(error))
            return None
        report.sources["tilt"] = source
        return up

    def _level(self, mount: Pose | None, report: _Report) -> np.ndarray | None:
        report.sources["tilt"] = "assumed level" if mount else "unknown"
        return None if mount is None else mount.rotation[2]

    def _odometry_knows_up(self, mount: Pose, pose: Pose) -> bool:
        """A vehicle's odometry has z up (REP 105). A camera's own often starts from its image."""
        child = self._sensors.odometry_frames[1]
        if self._by_messages and child in (CAMERA_ITSELF, *self._mounting.names):
            tilt = angle_between(pose.rotation[2], mount.rotation[2])
            self._world_is_tilted |= tilt > _MAX_UNPLACED_TILT
        return not self._world_is_tilted

    def _imu_up(self, stamp: float, mount: Pose, report: _Report) -> np.ndarray:
        history = self._sensors.imu
        index = history.index_nearest(stamp)
        then, reading = history.stamps[index], history.values[index]
        if abs(then - stamp) > self._settings.anchor_tolerance:
            raise AttitudeError(
                f"the IMU is silent, so the tilt is unknown: it is {lateness(then, stamp)}"
            )
        up, warning = imu_up(history, stamp)
        if warning:
            report.problems.append(warning)
        frame = reading.frame_id
        if frame != self._mounting.base and (pose := self._mounting.sensor(frame, stamp, mount)):
            return pose.rotation @ up
        # The IMU is taken to have the vehicle's axes. Only an orientation may stand it on its nose.
        by_gravity = reading.up is None or reading.unset
        sideways = math.hypot(up[0], up[1]) if by_gravity else abs(up[1])
        if "optical" in frame or sideways > math.sin(_MAX_UNPLACED_TILT):
            raise AttitudeError(
                f"the IMU's frame '{frame}' does not have the vehicle's axes, so the tilt is "
                "unknown; place that frame in TF"
            )
        return up @ mount.rotation

    def _beams(
        self, stamp: float, mount: Pose | None, pose: Pose | None, report: _Report
    ) -> tuple[Beam, ...]:
        beams = []
        for frame, history in self._sensors.ranges.items():
            reading = history.nearest(stamp)
            if reading and self._is_fresh("range", reading[0], stamp, report):
                then, echo = reading
                try:
                    sensor = self._range_sensor(frame, stamp, mount, report)
                except TransformError as error:
                    report.problems.append(f"the range sensor's pose is unknown: {error}")
                    continue
                sensor = self._moved(then, stamp, mount, pose) @ sensor
                beams.append(self._beam(sensor, echo, then, frame))
        return tuple(beams)

    def _beam(self, sensor: Pose, echo: Echo, stamp: float, frame: str) -> Beam:
        width = math.radians(self._settings.range_beam_deg) or echo.width
        axis = sensor.rotation[:, 0]
        return Beam(sensor.translation, axis, echo.metres, width, stamp, echo.too_near, frame)

    def _range_sensor(self, frame: str, stamp: float, mount: Pose | None, report: _Report) -> Pose:
        """Its pose in the optical frame, with the beam along x. Raises TransformError."""
        settings = self._settings
        angles = 0.0, settings.range_pitch_deg, settings.range_yaw_deg
        # Drivers name the vehicle's frame when they do not know the sensor's.
        pose = None if frame == self._mounting.base else self._mounting.sensor(frame, stamp, mount)
        report.sources["range"] = TF if pose else PARAMETERS
        if pose is None:
            return _from_camera(mount, angles, settings.range_position)
        if pose is IDENTITY or "optical" in frame:
            pose = pose @ OPTICAL.inverse()
        if mount and angles != (0, PlacementSettings.range_pitch_deg, 0):
            given = _from_camera(mount, angles, settings.range_position)
            if angle_between(given.rotation[:, 0], pose.rotation[:, 0]) > DISAGREEMENT:
                report.problems.append(
                    f"TF places '{frame}' otherwise than range_pitch_deg and range_yaw_deg, and "
                    "wins; correct TF, or remove them"
                )
        return pose

    def _points(
        self, stamp: float, mount: Pose | None, pose: Pose | None, report: _Report
    ) -> tuple[np.ndarray | None, float]:
        if (reading := self._sensors.clouds.nearest(stamp)) is None:
            return None, stamp
        then, cloud = reading
        if not self._is_fresh("anchor cloud", then, stamp, report):
            return None, stamp
        try:
            xyz = self._cloud_pose(cloud, then, stamp, mount, pose, report).apply(cloud.xyz)
        except TransformError as error:
            report.problems.append(str(error))
            report.unused.append(str(error))
            return None, stamp
        return xyz[(np.abs(xyz) < MAX_RANGE).all(axis=1)], then

    def _cloud_pose(
        self,
        cloud: Cloud,
        then: float,
        stamp: float,
        mount: Pose | None,
        pose: Pose | None,
        report: _Report,
    ) -> Pose:
        """What takes the cloud's points to the optical frame at `stamp`. Raises TransformError."""
        frame, settings = cloud.frame_id, self._settings
        report.sources["points"] = TF
        if pose is not None and (in_world := self._in_world(frame, stamp)):
            report.sources["points"] = report.sources["odometry"]
            return pose.inverse() @ in_world
        sensor = self._mounting.sensor(frame, stamp, mount) if frame else IDENTITY
        if (
            sensor in (None, IDENTITY)
            and frame
            and frame in (settings.anchor_frame.lstrip("/"), "?")
        ):
            report.sources["points"] = PARAMETERS
            sensor = _from_camera(mount, settings.anchor_rpy_deg, settings.anchor_position)
        if sensor is None:
            report.sources["points"] = "unknown"
            raise NotConnected(
                f"anchor points came in the frame '{frame}', which TF does not join to the camera; "
                "publish it, or set anchor_frame, anchor_position and anchor_rpy_deg"
            )
        if sensor is IDENTITY:
            report.sources["points"] = "camera"
        return self._moved(then, stamp, mount, pose) @ sensor

    def _in_world(self, frame: str, stamp: float) -> Pose | None:
        """The pose of `frame` in the odometry's frame, if it does not move with the vehicle."""
        tree = self._sensors.transforms
        world = self._sensors.odometry_frames[0] if self._by_messages else self._settings.odom_frame
        if not frame or frame not in tree.ancestry(world):
            return None
        return tree.lookup(world, frame)  # The newest: a map's correction changes slowly.

    def _moved(self, then: float, stamp: float, mount: Pose | None, pose: Pose | None) -> Pose:
        """Where the vehicle's motion has left the optical frame of `then`, in that of `stamp`."""
        if pose is None or abs(then - stamp) < _SIMULTANEOUS:
            return IDENTITY
        try:
            return pose.inverse() @ self._pose(then, mount)
        except TransformError:
            return IDENTITY

    def _is_fresh(self, what: str, then: float, stamp: float, report: _Report) -> bool:
        fresh = abs(stamp - then) <= self._settings.anchor_tolerance
        if not fresh:
            report.unused.append(f"the nearest valid {what} is {lateness(then, stamp)}")
        return fresh


def _from_camera(mount: Pose | None, angles: Sequence[float], offset: Sequence[float]) -> Pose:
    """In the optical frame, a sensor that the settings place in the vehicle's axes."""
    if mount is None:
        raise TransformError("the camera's own pose is unknown")
    roll, pitch, yaw = angles
    return Pose(mount.rotation.T, np.zeros(3)) @ Pose.from_degrees(roll, pitch, yaw, offset)
