"""What a vehicle's other sensors said, as sources hand it on."""

from collections.abc import Iterable
from types import SimpleNamespace
from typing import Any, NamedTuple

from mono_depth_ros.perception.scale.readings import Sensors
from mono_depth_ros.sensor_messages import add_message


class Reading(NamedTuple):
    """One message of a sensor, for `sensor_messages.add_message`."""

    kind: str
    """One of `sensor_messages.KINDS`: range, imu, points, odom, tf or tf_static."""
    stamp: float
    """Seconds. The time of arrival, where the message has no stamp of its own."""
    message: Any
    """It has the fields of the ROS message, and so names its own frame."""


def hand_over(readings: Iterable[Reading], sensors: Sensors) -> None:
    """Raises InputError for a malformed cloud."""
    for reading in readings:
        add_message(sensors, reading.kind, reading.message, reading.stamp)


def range_reading(stamp: float, metres: float, frame_id: str = "") -> Reading:
    """A simulated Range, with no beam width and no limits."""
    seconds, nanoseconds = divmod(round(stamp * 1e9), 10**9)
    time = SimpleNamespace(sec=seconds, nanosec=nanoseconds)
    message = SimpleNamespace(
        header=SimpleNamespace(stamp=time, frame_id=frame_id),
        radiation_type=0,
        field_of_view=0.0,
        min_range=0.0,
        max_range=0.0,
        range=float(metres),
    )
    return Reading("range", stamp, message)
