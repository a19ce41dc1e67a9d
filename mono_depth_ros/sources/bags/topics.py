"""Finds which topic of a bag plays which role."""

import os
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from mono_depth_ros.errors import InputError
from mono_depth_ros.sources.bags.images import content_of
from mono_depth_ros.sources.bags.reader import Bag
from mono_depth_ros.sources.source import Selection

_TRANSPORTS = ("", "/compressedDepth", "/compressed")  # Of one image topic, the best first.
_TRANSPORT = re.compile(r"/compressed(Depth)?$")
_NODE_DEPTH = re.compile(r"(^|.*/)depth/image(_raw)?$")
_NODE_VIEWS = re.compile(r"(^|.*/)(depth/(rgb|preview|uncertainty)|restored/image)(/compressed)?$")
_NODE_RECORDING = re.compile(r"(^|.*/)recording/image(/compressed)?$")
_NODE_RANGE = re.compile(r"(^|.*/)nearest$")
_NODE_CLOUDS = re.compile(r"(^|.*/)(anchor_points|obstacle/points|motion/points)$|/?depth/points$")
_DIAGNOSTICS_READ = 200  # Messages of each topic.


class Ambiguous(InputError):
    """Several topics fit a role."""


class Topics:
    """Each role's method returns the topic that the user named, the only candidate, or None."""

    def __init__(self, bag: Bag, selection: Selection) -> None:
        self._bag, self._selection = bag, selection
        firsts = {t: bag.first(t) for t in self.of_type("Image") + self.of_type("CompressedImage")}
        contents = {topic: content_of(topic, first) for topic, first in firsts.items() if first}
        self._depths = [topic for topic, content in contents.items() if content == "depth"]
        of_depth = {_TRANSPORT.sub("", topic) for topic in self._depths}
        self._images = [
            topic
            for topic, content in contents.items()
            if content == "image" and _TRANSPORT.sub("", topic) not in of_depth
        ]
        usable = {_TRANSPORT.sub("", topic) for topic in self._images} | of_depth
        self.lossy = [topic for topic in contents if _TRANSPORT.sub("", topic) not in usable]
        """Depth that the bag holds in 8 bits only, which is no measurement."""
        self._recorded = [topic for topic in self._depths if self._is_recorded(topic)]

    def of_type(self, name: str) -> list[str]:
        ending = f"/msg/{name}".lower()  # ROS 1 has both TFMessage and tfMessage.
        return [topic for topic, kind in self._bag.types.items() if kind.lower().endswith(ending)]

    def image(self) -> str | None:
        cameras = _once(t for t in self._images if not _NODE_VIEWS.match(t))
        recordings = [topic for topic in cameras if is_node_recording(topic)]
        return self._choose("image", self._images, recordings or cameras)

    def recorded(self, image: str | None) -> str | None:
        """The depth node's output; of two cameras' nodes, the one named most like `image`."""
        asked = "/" + self._selection.truth_topic.lstrip("/")
        found = [t for t in self._recorded if "/" + t.lstrip("/") != asked]
        found = [t for t in found if not (t.endswith("_raw") and t[:-4] in found)]
        return self._choose("depth", self._depths, _closest(found, image or ""))

    def truth(self, recorded: str | None, anchors: Iterable[str | None]) -> str | None:
        """A depth image if there is one, else a cloud, else a range; none of the `anchors`."""
        clouds, ranges = self.of_type("PointCloud2"), self.of_type("Range")
        taken = {recorded, *self._recorded}
        taken |= {match[1] + "depth/points" for t in taken if (match := _NODE_DEPTH.match(t or ""))}
        taken |= set(anchors)
        depths = _once(t for t in self._depths if t not in taken and not _NODE_VIEWS.match(t))
        lidars = [t for t in clouds if t not in taken and not _NODE_CLOUDS.match(t)]
        beams = [t for t in ranges if t not in taken and not _NODE_RANGE.match(t)]
        topic = self._choose("truth", self._depths + clouds + ranges, depths or lidars or beams)
        if topic and topic == recorded:
            raise InputError(f"{topic} cannot be its own truth. Name two different topics.")
        return topic

    def range(self) -> str | None:
        ranges = self.of_type("Range")
        sensors = [topic for topic in ranges if not _NODE_RANGE.match(topic)]
        return self._choose("range", ranges, _named(sensors, "range") or sensors)

    def points(self) -> str | None:
        clouds = self.of_type("PointCloud2")
        return self._choose("points", clouds, _named(clouds, "anchor_points"))

    def imu(self) -> str | None:
        imus = self.of_type("Imu")
        tilting = [topic for topic in imus if "gyro" not in topic.lower()]
        found = _named(tilting, "imu") or _named(tilting, "data") or tilting
        return self._choose("imu", imus, found)

    def odom(self, lead: str) -> str | None:
        """The topic that a node in the namespace of `lead` reads by default, else any."""
        odometries = self.of_type("Odometry")
        named = _named(odometries, "odom")
        return self._choose("odom", odometries, _closest(_above(named, lead), lead) or odometries)

    def transforms(self, name: str, lead: str) -> list[str]:
        """The `tf` or `tf_static` topics. Those of another robot's namespace are left out."""
        topics = _named(self.of_type("TFMessage"), name)
        return _above(topics, lead) or topics

    def power(self) -> str | None:
        batteries = self.of_type("BatteryState")
        return self._choose("power", batteries, _named(batteries, "power") or batteries)

    def info(self, image: str | None) -> str | None:
        """The CameraInfo beside an image topic, else the only other one that can be its own."""
        if image is None:
            return None
        for beside in (_beside(image), f"{image}/camera_info"):
            if beside in self.of_type("CameraInfo"):
                return beside
        stray = self.stray_infos(image)
        return stray[0] if len(stray) == 1 else None

    def stray_infos(self, image: str) -> list[str]:
        """The CameraInfos that are beside no image, and that name and frame leave to this one."""
        images = self._images + self._depths
        taken = {info for topic in images for info in (_beside(topic), f"{topic}/camera_info")}
        return [
            topic
            for topic in self.of_type("CameraInfo")
            if topic not in taken and self._bag.frame_of(topic) in ("", self._bag.frame_of(image))
            if image in _closest(self._sharing_a_frame(image), topic)
        ]

    def statuses(self) -> Iterator[Any]:
        """Yield the DiagnosticStatus messages at the start of the bag."""
        for topic in self.of_type("DiagnosticArray"):
            for item in islice(self._bag.read(topic), _DIAGNOSTICS_READ):
                yield from item.message.status

    def listing(self, topics: list[str]) -> str:
        bag = self._bag
        return "".join(f"\n  {t} ({bag.types[t]}, {bag.counts[t]} messages)" for t in topics)

    def _sharing_a_frame(self, image: str) -> list[str]:
        frame = self._bag.frame_of(image)
        return [t for t in self._images + self._depths if self._bag.frame_of(t) == frame]

    def _is_recorded(self, topic: str) -> bool:
        """Depth cameras use the node's topic names too, so look for other signs of the node."""
        if not (match := _NODE_DEPTH.match(topic)):
            return False
        namespace = match[1].strip("/")
        signs = [_NODE_VIEWS.match(t) or _NODE_RECORDING.match(t) for t in self._bag.types]
        frames = set(map(self._bag.frame_of, self._images))
        alike = not frames or self._bag.frame_of(topic) in frames
        if "mono_depth" in namespace or (alike and not namespace):
            return True
        if any(sign and sign[1].strip("/") == namespace for sign in signs):
            return True
        node = f"{namespace}/mono_depth: ".lstrip("/")
        return any(status.name.startswith(node) for status in self.statuses())

    def _choose(self, role: str, usable: list[str], found: list[str]) -> str | None:
        option, asked = f"--{role}-topic", getattr(self._selection, f"{role}_topic")
        if asked == "none":
            return None
        if asked:
            found = [topic for topic in usable if topic.lstrip("/") == asked.lstrip("/")]
            if not found:
                raise InputError(
                    f"{option} {asked}: the bag has no such topic of a usable type. "
                    f"The usable ones are:{self.listing(usable) or ' none'}"
                )
        if len(found) > 1:
            raise Ambiguous(
                f"The bag has several candidates for the {role}. Choose one with {option}:"
                + self.listing(found)
            )
        return found[0] if found else None


def is_node_recording(topic: str) -> bool:
    """Whether this is the copy of the camera's image that the depth node makes for a bag."""
    return bool(_NODE_RECORDING.match(topic))


def node_namespace(topic: str) -> str:
    """The namespace of the depth node that published a topic, without slashes at its ends."""
    match = _NODE_DEPTH.match(topic) or _NODE_RECORDING.match(topic)
    return match[1].strip("/") if match else ""


def _beside(image: str) -> str:
    return re.sub(r"[^/]*$", "camera_info", _TRANSPORT.sub("", image), count=1)


def _named(topics: list[str], name: str) -> list[str]:
    return [topic for topic in topics if topic.rpartition("/")[2] == name]


def _above(topics: list[str], other: str) -> list[str]:
    """The topics whose namespace holds `other` too."""
    return [t for t in topics if f"/{other.lstrip('/')}".startswith(_namespace(t))]


def _namespace(topic: str) -> str:
    return f"/{topic.lstrip('/')}".rpartition("/")[0] + "/"


def _closest(topics: list[str], other: str) -> list[str]:
    """The topics that share the longest namespace with `other`."""
    shared = {t: len(os.path.commonprefix([t.split("/"), other.split("/")])) for t in topics}
    return [topic for topic in topics if shared[topic] == max(shared.values())]


def _once(topics: Iterable[str]) -> list[str]:
    """Keep the best transport of each image topic."""
    listed = list(topics)
    stems = dict.fromkeys(_TRANSPORT.sub("", topic) for topic in listed)
    return [next(stem + end for end in _TRANSPORTS if stem + end in listed) for stem in stems]
