"""Measurements from the vehicle's own sensors: ranges, anchor points and the camera's height."""

import dataclasses
import math

import numpy as np

from mono_depth_ros.perception.camera import Camera
from mono_depth_ros.perception.geometry.pose import Pose
from mono_depth_ros.perception.scale import ranging
from mono_depth_ros.perception.scale.measurement import Measurement
from mono_depth_ros.perception.scale.placement import Beam, Placement

# Standard deviations of log depth. The ground in view is seldom quite level with that below.
_RANGE_SIGMA, _GROUND_SIGMA, _POINT_SIGMA = 0.03, 0.08, 0.04
_REDUNDANT_POINTS = 4  # So many points that the caller measured for this very image are believed.
# A range is stuck if it stays the same while the sensor travels this far along its beam.
_STUCK_METRES, _STUCK_SHARE = 0.3, 0.2
_ALONG_BEAM = math.cos(math.radians(15))


@dataclasses.dataclass(frozen=True)
class AnchorStatus:
    """Where a frame's scale came from."""

    source: str = ""  # points, range, ground, height or motion; empty for the network's own scale.
    age: float = math.inf  # Seconds between the frame and the measurement.
    scale: float = 1.0  # What the network's depth was multiplied by.
    note: str = ""  # Why a reading was not used, or not believed.
    sigma: float = math.inf  # The standard deviation of the log of `scale`.
    measured: bool = False  # The scale is current, and nothing casts doubt on it.

    @property
    def anchored(self) -> bool:
        return bool(self.source)


class Anchors:
    """Says what each fresh reading of a Placement implies for the network's depth."""

    def __init__(self) -> None:
        # For each range sensor: its epoch and last value, and where it first read that value.
        self._unchanged: dict[str, tuple[int, float, Pose]] = {}

    def measure(
        self,
        log_depth: np.ndarray,
        camera: Camera,
        placement: Placement,
        stamp: float,
        camera_height: float = 0.0,
        pixels: np.ndarray | None = None,
    ) -> tuple[list[Measurement], list[str]]:
        """The measurements, and why other readings gave none.

        `pixels` are N x (u, v, depth) that came with the image, in the pixels of `camera`.
        """
        results = [self._from_beam(log_depth, camera, placement, beam) for beam in placement.beams]
        self._unchanged = {
            beam.frame_id: self._unchanged[beam.frame_id]
            for beam in placement.beams
            if beam.frame_id in self._unchanged
        }
        if camera_height:
            results.append(_from_height(log_depth, camera, placement.up, stamp, camera_height))
        if pixels is not None:
            results.append(_from_pixels(pixels, stamp, len(pixels) >= _REDUNDANT_POINTS))
        elif placement.points is not None:
            x, y, z = placement.points[placement.points[:, 2] > 1e-3].T
            pixels = np.column_stack([*camera.project(x / z, y / z), z])
            results.append(_from_pixels(pixels, placement.points_stamp))
        notes = [*placement.unused, *(each for each in results if isinstance(each, str))]
        return [each for each in results if isinstance(each, Measurement)], notes

    def _from_beam(
        self, log_depth: np.ndarray, camera: Camera, placement: Placement, beam: Beam
    ) -> Measurement | str:
        up, hit = placement.up, beam.hit
        if beam.too_near:
            return "something is nearer than the range sensor can measure"
        if self._is_stuck(beam, placement):
            return f"the range is stuck at {beam.metres:.3g} m while the vehicle moves along it"
        if ranging.in_view(camera, hit):
            source, sigma = "range", _RANGE_SIGMA
            radius = beam.metres * math.tan(beam.width / 2)
            log_scale = ranging.beam_scale(log_depth, camera, hit, radius)
            problem = "the image shows no surface in the range sensor's beam"
        elif up is None:
            return placement.doubt
        elif -beam.direction @ up < math.cos(ranging.MAX_BEAM_TILT):
            return "the range sensor points neither into the image nor down"
        else:
            source, sigma = "ground", _GROUND_SIGMA
            log_scale = ranging.ground_scale(log_depth, camera, -float(up @ hit), up)
            problem = "no level ground is in view; if it is, check the camera's pitch"
        if log_scale is None:
            return problem
        sensor = f"range {beam.frame_id}"
        return Measurement(source, beam.stamp, log_scale=log_scale, sigma=sigma, sensor=sensor)

    def _is_stuck(self, beam: Beam, placement: Placement) -> bool:
        if placement.pose is None:
            return False
        first = self._unchanged.get(beam.frame_id)
        if first is None or first[:2] != (placement.epoch, beam.metres):
            self._unchanged[beam.frame_id] = placement.epoch, beam.metres, placement.pose
            return False
        travel = (placement.pose.inverse() @ first[2]).translation
        along = abs(float(travel @ beam.direction))
        far_enough = along > max(_STUCK_METRES, _STUCK_SHARE * beam.metres)
        return far_enough and along > _ALONG_BEAM * math.hypot(*travel)


def _from_height(
    log_depth: np.ndarray, camera: Camera, up: np.ndarray | None, stamp: float, height: float
) -> Measurement | str:
    log_scale = None if up is None else ranging.ground_scale(log_depth, camera, height, up)
    if log_scale is None:
        return "camera_height needs level floor in view"
    return Measurement("height", stamp, log_scale=log_scale, sigma=_GROUND_SIGMA)


def _from_pixels(pixels: np.ndarray, stamp: float, redundant: bool = False) -> Measurement:
    points = np.column_stack([pixels, np.full(len(pixels), _POINT_SIGMA)])
    return Measurement("points", stamp, points, redundant=redundant)
