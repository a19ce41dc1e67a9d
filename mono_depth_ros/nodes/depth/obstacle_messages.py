"""A level scan in the conventions of Nav2, of MAVROS, and of a range sensor."""

import math
from array import array

import numpy as np
from sensor_msgs.msg import LaserScan, Range
from std_msgs.msg import Header

from mono_depth_ros.nodes.depth.settings import NodeSettings
from mono_depth_ros.perception.products.scan import RANGE_MIN, Scan

AUTOPILOT_FRAME = "base_link_frd"  # MAVROS's name for forward, right, down.


def for_costmap(header: Header, scan: Scan, settings: NodeSettings) -> LaserScan:
    """Anticlockwise (REP 103), with +Inf for clear."""
    return _ring(Header(stamp=header.stamp, frame_id=settings.scan_frame), scan, scan.ranges)


def for_autopilot(header: Header, scan: Scan, settings: NodeSettings) -> LaserScan:
    """Clockwise. MAVROS would send +Inf as unknown."""
    sectors = scan.sectors
    sectors[np.isinf(sectors)] = scan.beyond
    return _ring(Header(stamp=header.stamp, frame_id=AUTOPILOT_FRAME), scan, sectors)


def nearest(header: Header, scan: Scan, settings: NodeSettings) -> Range:
    metres = scan.nearest
    if settings.finite_far and not math.isfinite(metres):
        metres = 0.0 if math.isnan(metres) else scan.beyond
    return Range(
        header=Header(stamp=header.stamp, frame_id=settings.scan_frame),
        radiation_type=Range.INFRARED,
        field_of_view=scan.field_of_view,
        min_range=RANGE_MIN,
        max_range=scan.range_max,
        range=metres,
    )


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
