"""Works out each image's Placement from the readings around its stamp."""

import dataclasses
import math
from collections.abc import Sequence

import numpy as np

from mono_depth_ros.perception.geometry.history import CLOCK_JUMP, lateness
from mono_depth_ros.perception.geometry.pose import Pose
from mono_depth_ros.perception.geometry.transforms import TransformError
from mono_depth_ros.perception.scale.attitude import AttitudeError, angle_between, imu_up
from mono_depth_ros.perception.scale.mounting import PARAMETERS, TF, Mount, Mounting
from mono_depth_ros.perception.scale.odometry import Odometry
from mono_depth_ros.perception.scale.placement import Placement, Report
from mono_depth_ros.perception.scale.readings import Sensors
from mono_depth_ros.perception.scale.settings import PlacementSettings
from mono_depth_ros.perception.scale.sightings import Sightings

_TOPICS = {"imu": "imu", "range": "range", "points": "anchor_points", "odom": "odom"}
_UPSIDE_DOWN = math.cos(math.radians(100))
_MAX_UNPLACED_TILT = math.radians(60)  # Past this, axes that nothing vouches for are mixed up.
_NOTICE = 5.0  # Seconds for which diagnostics name a jump of the clock.


class Locator:
    """Follows one camera through a video."""

    def __init__(self, sensors: Sensors, settings: PlacementSettings) -> None:
        self._sensors = sensors
        self._mounting = Mounting(sensors.transforms, settings, ())
        self._epoch = -1
        self.reset()

    def reset(self) -> None:
        """Start another video."""
        self._epoch += 1
        self._last_stamp = -math.inf
        self._jumped = -math.inf  # The first stamp after the clock last went back.
        self._odometry: Odometry | None = None
        self._odometry_has_up: bool | None = None  # None until it has given a pose.

    def configure(self, settings: PlacementSettings) -> None:
        if settings != self._mounting.settings:
            self._mounting = Mounting(self._sensors.transforms, settings, self._mounting.names)

    def place(self, stamp: float | None, frame_id: str | Sequence[str] = "") -> Placement:
        """Without a stamp, only the camera's mount is known, and the vehicle is taken as level."""
        given = [frame_id] if isinstance(frame_id, str) else frame_id
        names = tuple(name.lstrip("/") for name in given if name)
        if names != self._mounting.names:
            self._mounting = Mounting(self._sensors.transforms, self._mounting.settings, names)
        report = Report()
        with self._sensors.lock:
            mount = self._mount(stamp, report)
            if stamp is None:
                placement = Placement(mount, _level(mount, report))
            else:
                placement = self._place_in_time(stamp, mount, report)
        return dataclasses.replace(
            placement,
            sources=report.sources,
            problems=tuple(dict.fromkeys(report.problems)),
            doubt=next(iter(report.doubts), ""),
            unused=tuple(report.unused),
        )

    def pose_at(self, stamp: float) -> Pose | None:
        """`Placement.pose` at any recent stamp, for the camera that was last placed."""
        if self._odometry is None:
            return None
        with self._sensors.lock:
            try:
                return self._odometry.pose(stamp, self._mounting.camera(stamp).pose)
            except TransformError:
                return None

    def _place_in_time(self, stamp: float, mount: Pose | None, report: Report) -> Placement:
        self._follow_clock(stamp, report)
        odometry = Odometry(self._sensors, self._mounting, stamp)
        pose = self._pose(odometry, stamp, mount, report)
        up = self._up(stamp, mount, pose, report)
        seen = Sightings(self._sensors, self._mounting, odometry, stamp, mount, pose, report)
        return Placement(mount, up, pose, self._epoch, seen.beams(), *seen.points())

    def _mount(self, stamp: float | None, report: Report) -> Pose | None:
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

    def _follow_clock(self, stamp: float, report: Report) -> None:
        if stamp < self._last_stamp - CLOCK_JUMP:
            self._epoch += 1
            self._jumped = stamp
        self._last_stamp = stamp
        if 0 <= stamp - self._jumped < _NOTICE:
            report.problems.append("the clock went back, as when a bag loops; the past is dropped")

    def _pose(
        self, odometry: Odometry, stamp: float, mount: Pose | None, report: Report
    ) -> Pose | None:
        report.sources["odometry"] = "none"
        if not odometry.source:
            return None
        if self._odometry and self._odometry.identity != odometry.identity:
            self._epoch += 1
            self._odometry_has_up = None
        self._odometry = odometry
        try:
            pose = odometry.pose(stamp, mount)
        except TransformError as error:
            report.problems.append(f"no odometry: {error}")
            return None
        report.sources["odometry"] = odometry.source
        # A vehicle's odometry has z up (REP 105). A camera's own often starts from its first image.
        if mount and self._odometry_has_up is not False:
            tilt = angle_between(pose.rotation[2], mount.rotation[2])
            self._odometry_has_up = not (odometry.is_the_cameras_own and tilt > _MAX_UNPLACED_TILT)
        return pose

    def _up(
        self, stamp: float, mount: Pose | None, pose: Pose | None, report: Report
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
            elif pose and self._odometry_has_up:
                up, source = pose.rotation[2], "odometry"
            else:
                if self._odometry_has_up:
                    report.doubt("the odometry stopped, so the vehicle is only assumed to be level")
                return _level(mount, report)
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

    def _imu_up(self, stamp: float, mount: Pose, report: Report) -> np.ndarray:
        history = self._sensors.imu
        index = history.index_nearest(stamp)
        then, reading = history.stamps[index], history.values[index]
        if abs(then - stamp) > self._mounting.settings.anchor_tolerance:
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


def _level(mount: Pose | None, report: Report) -> np.ndarray | None:
    report.sources["tilt"] = "assumed level" if mount else "unknown"
    return None if mount is None else mount.rotation[2]
