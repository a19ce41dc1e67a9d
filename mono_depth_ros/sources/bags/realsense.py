"""Bags from the recorder of the RealSense SDK, which do not follow ROS's conventions.

Every stream has the frame_id `0`, so its topics' prefix serves as its frame here. The streams'
poses and the unit of depth are topics of their own.
"""

import re
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from rosbags.serde import SerdeError

from mono_depth_ros.perception.geometry.pose import Pose
from mono_depth_ros.perception.geometry.transforms import to_sample

_EXTRA_IMAGE_BYTES = 4  # Newer releases add a float32 to sensor_msgs/Image.
_TOPIC = re.compile(
    r"/(?P<stream>(?P<sensor>(?P<device>device_\d+)/sensor_\d+)/[A-Za-z]+_\d+)/(?P<rest>.+)"
)
_LENSES = {
    "None": "plumb_bob",
    "Brown Conrady": "plumb_bob",
    "Modified Brown Conrady": "plumb_bob",
    "Inverse Brown Conrady": "plumb_bob",
    "Kannala Brandt4": "equidistant",
}


def is_stream(topic: str) -> bool:
    return bool(_TOPIC.fullmatch(topic))


def decode(topic: str, data: bytes, deserialise: Callable[[bytes], Any]) -> Any:
    """Return a stream's message, in its own frame and with ROS's name for its lens."""
    try:
        message = deserialise(data)
    except (SerdeError, AssertionError):
        message = deserialise(data[:-_EXTRA_IMAGE_BYTES])
    if (match := _TOPIC.fullmatch(topic)) and hasattr(message, "header"):
        message.header.frame_id = match["stream"]
    if lens := getattr(message, "distortion_model", ""):
        message.distortion_model = _LENSES.get(lens, lens)
    return message


def unit_topic(depth_topic: str) -> str | None:
    """The topic that says how many metres one step of this depth image is."""
    match = _TOPIC.fullmatch(depth_topic)
    return f"/{match['sensor']}/option/Depth Units/value" if match else None


def as_tf(topic: str, transform: Any) -> Any:
    """Return a stream's `tf/N` Transform as a TFMessage, or None if the topic is another.

    It takes points from the reference stream of group N into this stream, the reverse of TF.
    """
    match = _TOPIC.fullmatch(topic)
    if not (match and transform and match["rest"].startswith("tf/")):
        return None
    t, q = transform.translation, transform.rotation
    if not (sample := to_sample((t.x, t.y, t.z), (q.x, q.y, q.z, q.w))):
        return None
    pose = Pose.from_quaternion(sample[3:], sample[:3]).inverse()
    link = SimpleNamespace(
        header=SimpleNamespace(
            stamp=SimpleNamespace(sec=0, nanosec=0), frame_id=f"{match['device']}/{match['rest']}"
        ),
        child_frame_id=match["stream"],
        transform=SimpleNamespace(
            translation=SimpleNamespace(**dict(zip("xyz", pose.translation.tolist(), strict=True))),
            rotation=SimpleNamespace(**dict(zip("xyzw", pose.quaternion, strict=True))),
        ),
    )
    return SimpleNamespace(transforms=[link])
