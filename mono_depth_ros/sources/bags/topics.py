"""Finds which topic of a bag plays which role."""

import os
import re
from collections.abc import Iterable
from itertools import islice

from mono_depth_ros.errors import InputError
from mono_depth_ros.sources.bags.images import holds_depth
from mono_depth_ros.sources.bags.reader import Bag
from mono_depth_ros.sources.source import Selection

_TRANSPORT = re.compile(r"/compressed(Depth)?$")
_NODE_DEPTH = re.compile(r"(^|.*/)depth/image(_raw)?$")
_NODE_VIEWS = re.compile(r"(^|.*/)(depth/(rgb|preview|uncertainty)|restored/image)(/compressed)?$")
_NODE_RECORDING = re.compile(r"(^|.*/)recording/image(/compressed)?$")
_NODE_SENSING = re.compile(r"(^|.*/)nearest$")


class Topics:
    """Each method returns the topic that the user named, the only candidate, or None."""

    def __init__(self, bag: Bag, selection: Selection) -> None:
        self._bag, self._selection = bag, selection
        images = {t: bag.first(t) for t in self.of_type("Image") + self.of_type("CompressedImage")}
        self._pictures = [t for t, m in images.items() if m and not holds_depth(t, m)]
        self._depths = [t for t, m in images.items() if m and holds_depth(t, m)]
        self._recorded = [t for t in self._depths if self._is_recorded(t)]

    def of_type(self, name: str) -> list[str]:
        return [topic for topic, kind in self._bag.types.items() if kind.endswith(f"/msg/{name}")]

    def image(self) -> str | None:
        cameras = _once(t for t in self._pictures if not _NODE_VIEWS.match(t))
        recordings = [topic for topic in cameras if _NODE_RECORDING.match(topic)]
        return self._choose("image", self._pictures, recordings or cameras)

    def recorded(self, image: str | None) -> str | None:
        """The depth node's output; of two cameras' nodes, the one named most like `image`."""
        asked = "/" + self._selection.truth_topic.lstrip("/")
        found = [t for t in self._recorded if "/" + t.lstrip("/") != asked]
        found = [t for t in found if not (t.endswith("_raw") and t[:-4] in found)]
        shared = {
            t: len(os.path.commonprefix([t.split("/"), (image or "").split("/")])) for t in found
        }
        closest = [topic for topic in found if shared[topic] == max(shared.values())]
        return self._choose("depth", self._depths, closest)

    def truth(self, recorded: str | None) -> str | None:
        """A depth image if there is one, else a cloud, else a range."""
        clouds, ranges = self.of_type("PointCloud2"), self.of_type("Range")
        ours = {recorded, *self._recorded}
        ours |= {match[1] + "depth/points" for t in ours if (match := _NODE_DEPTH.match(t or ""))}
        depths = _once(t for t in self._depths if t not in ours and not _NODE_VIEWS.match(t))
        lidars = [t for t in clouds if t not in ours and not t.endswith("anchor_points")]
        lidars = [t for t in lidars if t.lstrip("/") != "depth/points"]
        found = depths or lidars or [t for t in ranges if not _NODE_SENSING.match(t)]
        topic = self._choose("truth", self._depths + clouds + ranges, found)
        if topic and topic == recorded:
            raise InputError(f"{topic} cannot be its own truth. Name two different topics.")
        return topic

    def range(self) -> str | None:
        ranges = self.of_type("Range")
        sensors = [topic for topic in ranges if not _NODE_SENSING.match(topic)]
        return self._choose("range", ranges, _named(sensors, "range") or sensors)

    def points(self) -> str | None:
        clouds = self.of_type("PointCloud2")
        return self._choose("points", clouds, _named(clouds, "anchor_points"))

    def imu(self) -> str | None:
        imus = self.of_type("Imu")
        return self._choose("imu", imus, _named(imus, "imu") or _named(imus, "data") or imus)

    def power(self) -> str | None:
        batteries = self.of_type("BatteryState")
        return self._choose("power", batteries, _named(batteries, "power") or batteries)

    def info(self, image: str | None) -> str | None:
        """The CameraInfo beside an image topic, else the only one that is beside no other."""
        infos = self.of_type("CameraInfo")
        if image is None:
            return None
        for beside in (_beside(image), f"{image}/camera_info"):
            if beside in infos:
                return beside
        taken = {_beside(topic) for topic in self._pictures + self._depths}
        frame = self._bag.first(image).header.frame_id
        free = [
            t
            for t in infos
            if t not in taken and (info := self._bag.first(t)) and info.header.frame_id == frame
        ]
        return free[0] if len(free) == 1 else None

    def _is_recorded(self, topic: str) -> bool:
        """Depth cameras use the node's topic names too, so look for other signs of the node."""
        if not (match := _NODE_DEPTH.match(topic)):
            return False
        namespace = match[1].strip("/")
        signs = [_NODE_VIEWS.match(t) or _NODE_RECORDING.match(t) for t in self._bag.types]
        frames = {self._bag.first(picture).header.frame_id for picture in self._pictures}
        alike = not frames or self._bag.first(topic).header.frame_id in frames
        if "mono_depth" in namespace or (alike and not namespace):
            return True
        if any(sign and sign[1].strip("/") == namespace for sign in signs):
            return True
        return any(
            status.name.startswith(f"{namespace}/mono_depth: ".lstrip("/"))
            for diagnostics in self.of_type("DiagnosticArray")
            for item in islice(self._bag.read(diagnostics), 200)
            for status in item.message.status
        )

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
            raise InputError(
                f"The bag has several candidates for the {role}. Choose one with {option}:"
                + self.listing(found)
            )
        return found[0] if found else None

    def listing(self, topics: list[str]) -> str:
        bag = self._bag
        return "".join(f"\n  {t} ({bag.types[t]}, {bag.counts[t]} messages)" for t in topics)


def _beside(image: str) -> str:
    return re.sub(r"[^/]*$", "camera_info", _TRANSPORT.sub("", image), count=1)


def _named(topics: list[str], name: str) -> list[str]:
    return [topic for topic in topics if topic.rpartition("/")[2] == name]


def _once(topics: Iterable[str]) -> list[str]:
    """Drop the compressed copies of topics that are there raw."""
    listed = list(topics)
    return [t for t in listed if not _TRANSPORT.search(t) or _TRANSPORT.sub("", t) not in listed]
