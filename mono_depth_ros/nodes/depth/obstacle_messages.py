"""A level scan in the conventions of Nav2, of MAVROS, and of a range sensor."""

import math
from array import array

import numpy as np
from sensor_msgs.msg import LaserScan, PointCloud2, Range
from std_msgs.msg import Header

from mono_depth_ros.nodes.depth.settings import NodeSettings
from mono_depth_ros.nodes.support import messages
from mono_depth_ros.perception.products.scan import RANGE_MIN, Scan

AUTOPILOT_FRAME = "base_link_frd"  # MAVROS's name for forward, right, down.


def for_costmap(header: Header, scan: Scan, settings: NodeSettings) -> LaserScan:
    """Anticlockwise (REP 103), with +Inf for clear."""
    header, scan = _in_scan_frame(header, scan, settings)
    return _ring(header, scan, scan.ranges)


def cloud(header: Header, scan: Scan, settings: NodeSettings) -> PointCloud2:
    """A point where each beam ends: at range_max if it is clear, and NaN if it is unknown."""
    header, scan = _in_scan_frame(header, scan, settings)
    points = np.zeros((1, len(scan.ranges), 4), np.float32)
    points[0, :, :2] = scan.ends
    points[0, np.isnan(scan.ranges), :3] = np.nan  # Nav2 drops a point by its height alone.
    return messages.cloud(header, points)


def for_autopilot(header: Header, scan: Scan, settings: NodeSettings) -> LaserScan:
    """Clockwise, and from the camera: autopilots measure their margins from the sensor."""
    return _ring(Header(stamp=header.stamp, frame_id=AUTOPILOT_FRAME), scan, scan.autopilot_sectors)


def nearest(header: Header, scan: Scan, settings: NodeSettings) -> Range:
    header, scan = _in_scan_frame(header, scan, settings)
    metres = scan.nearest
    if settings.finite_far and not math.isfinite(metres):
        metres = 0.0 if math.isnan(metres) else scan.beyond
    return Range(
        header=header,
        radiation_type=Range.INFRARED,
        field_of_view=scan.field_of_view,
        min_range=RANGE_MIN,
        max_range=scan.range_max,
        range=metres,
    )


def _in_scan_frame(header: Header, scan: Scan, settings: NodeSettings) -> tuple[Header, Scan]:
    """Any `scan_frame` but the vehicle's own is taken to be at the camera."""
    at_base = settings.scan_frame.lstrip("/") == settings.base_frame.lstrip("/")
    header = Header(stamp=header.stamp, frame_id=settings.scan_frame)
    return header, scan.from_base() if at_base else scan


def _ring(header: Header, scan: Scan, ranges: np.ndarray) -> LaserScan:
    step = math.tau / len(ranges)
    return LaserScan(
        header=header,
        angle_min=-math.pi,
        angle_max=math.pi - step,
        angle_increment=step,
        range_min=RANGE_MIN,
        range_max=scan.range_max,
        ranges=array("f", ranges.astype(np.float32).tobytes()),
    )
