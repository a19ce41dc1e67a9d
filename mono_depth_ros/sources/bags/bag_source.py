"""A bag as a stream of frames."""

import dataclasses
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from mono_depth_ros.errors import InputError
from mono_depth_ros.perception.camera import Size
from mono_depth_ros.perception.imaging.pixels import Picture
from mono_depth_ros.sensor_messages import is_rectified
from mono_depth_ros.series import Histogram
from mono_depth_ros.sources.bags.energy import energy_of
from mono_depth_ros.sources.bags.images import depth_of, picture_of
from mono_depth_ros.sources.bags.matching import Calibration, Follower
from mono_depth_ros.sources.bags.reader import Bag, Stamped
from mono_depth_ros.sources.bags.readings import KINDS, ReadingStream, with_range_pose
from mono_depth_ros.sources.bags.timing import Timing, latency, node_counts
from mono_depth_ros.sources.bags.topics import Topics
from mono_depth_ros.sources.bags.transforms import Transforms
from mono_depth_ros.sources.bags.truth import TruthStream, truth_pose
from mono_depth_ros.sources.registration import register_depth
from mono_depth_ros.sources.source import Frame, Selection, Source

SAME_STAMP = 1e-4  # Seconds. The node copies the picture's stamp.


class BagSource(Source):
    """`parts` names the topic in each role: image, depth, truth, range, points and imu."""

    kind = "bag"

    def __init__(self, path: Path, selection: Selection) -> None:
        super().__init__(path, selection)
        self.bag = Bag(path, self.notes)
        try:
            self.topics, self.transforms = Topics(self.bag, selection), Transforms(self.bag)
            self._assign_topics()
        except InputError:
            self.close()
            raise

    def close(self) -> None:
        self.bag.close()

    def frame_of(self, topic: str) -> str:
        """Return the frame_id of a topic."""
        message = self.bag.first(topic)
        return message.header.frame_id.lstrip("/") if message else ""

    def frames(self) -> Iterator[Frame]:
        """Yield a frame for each picture."""
        if "image" not in self.parts:
            raise self._lacks("camera picture to run a model on")
        return self._frames("image")

    def recorded_frames(self) -> Iterator[Frame]:
        self.count = self.bag.counts[self.parts["depth"]]
        return self._frames("depth")

    def _assign_topics(self) -> None:
        image = self.topics.image()
        depth = self.topics.recorded(image)
        if not (lead := image or depth):
            raise self._lacks("camera picture and no depth of the node")
        self.picture_frame, self.optical_frame = self.frame_of(lead), self.frame_of(depth or lead)
        self.count = self.bag.counts[lead]
        chosen = {"image": image, "depth": depth, "truth": self.topics.truth(depth)}
        if self.selection.sensors:
            chosen |= {kind: getattr(self.topics, kind)() for kind in KINDS}
        if echo := chosen.get("range"):
            pose = self.transforms.find(self.optical_frame, self.frame_of(echo))
            if self.frame_of(echo) != self.optical_frame:
                self.settings = with_range_pose(self.settings, pose)
        try:
            if truth := chosen["truth"]:
                truth_pose(self, truth)
        except InputError as error:
            if self.selection.truth_topic:
                raise
            chosen["truth"] = None
            self.notes.add(str(error))
        if depth and chosen["truth"] in self.topics.of_type("Range"):
            self.notes.add(f"If the node anchored on {truth}, it is no fair truth for {depth}.")
        self.parts = {role: topic for role, topic in chosen.items() if topic}

    def _lacks(self, what: str) -> InputError:
        return InputError(
            f"{self.path} has no {what}. Record the camera's topic, or choose with --image-topic "
            f"or --depth-topic. The bag holds:{self.topics.listing(list(self.bag.types))}"
        )

    def health(self) -> dict[str, Any]:
        seen = self._pass
        timings = {role: timing for role, timing in seen.timings.items() if timing.count}
        found: dict[str, Any] = {"streams": {role: t.summary() for role, t in timings.items()}}
        found["nodes"] = node_counts(self.bag, self.topics.of_type("DiagnosticArray"))
        if len(timings) == 2:
            found["pictures_without_depth"] = max(timings["image"].count - seen.pairs, 0)
            found["picture_to_depth_ms"] = latency(seen.delays)
        try:
            power = self.topics.power()
        except InputError as error:
            if self.selection.power_topic:
                raise
            power = None
            self.notes.add(str(error))
        if power:
            energy = energy_of(self.bag, power, timings.get("depth") or timings["image"])
            if energy["joules"] > 0:
                found["energy"] = energy
            else:
                self.notes.add(
                    f"{power} shows no power drawn. Expected a voltage, and a current that is "
                    "negative while discharging. Check the sensor and its direction."
                )
        return found

    def _frames(self, role: str) -> Iterator[Frame]:
        self._pass = _Pass(self, role)
        return self._pass.frames()


class _Pass:
    """One reading of the bag: frames come from the topic in `role`, and the others follow it."""

    def __init__(self, source: BagSource, role: str) -> None:
        self._source, self._by_depth = source, role == "depth"
        bag, parts, info = source.bag, source.parts, source.topics.info
        self.timings = {"image": Timing(), "depth": Timing()}
        self.pairs, self.delays = 0, Histogram()
        streams = {name: t.watch(bag.read(parts.get(name))) for name, t in self.timings.items()}
        self._lead, (self._rest,) = streams.pop(role), streams.values()
        self._other = Follower(self._rest)
        rectified = source.settings.rectified or is_rectified(parts.get("image", ""))
        self._camera = Calibration(bag, info(parts.get("image")), rectified, source.notes)
        self._output = Calibration(bag, info(parts.get("depth")), True, source.notes)
        self._readings = ReadingStream(source)
        self._truth = TruthStream(source, parts["truth"], parts[role]) if "truth" in parts else None

    def frames(self) -> Iterator[Frame]:
        for index, item in enumerate(self._lead):
            try:
                yield self._frame(f"{index:06d}", item)
            except InputError as error:
                self._source.notes.count("Unreadable frames were left out", error)
        deque(self._rest, maxlen=0)  # Its timing counts every message.
        if self._truth:
            self._truth.finish()

    def _frame(self, name: str, item: Stamped) -> Frame:
        other = self._other.nearest(item, SAME_STAMP)
        image, depth = (other, item) if self._by_depth else (item, other)
        if image and depth:
            self.pairs += 1
            self.delays.add((depth.arrival - image.arrival) / 1e6)
        recorded = depth_of(depth.message) if depth else None
        size = (1, 1) if recorded is None else (recorded.shape[1], recorded.shape[0])
        output = self._output.at(item, size) if depth else None
        picture = picture_of(image.message) if image else _absent(size)
        camera = self._camera.at(item, picture.size if image else None)
        flat_port = self._source.settings.flat_port
        if not camera and output and not flat_port:  # What the node took the camera to be.
            camera = output.resized(picture.size)
        camera = camera or self._source.assumed_camera(picture.size)
        lens = dataclasses.replace(camera, flat_port=True) if flat_port else camera
        view = output.resized(camera.size) if output and self._by_depth else lens.pinhole
        if recorded is not None and output and not self._by_depth:
            recorded = register_depth(recorded, output, np.eye(4), view)
        truth = self._truth.at(item, lens, view) if self._truth else None
        readings = self._readings.until(item)
        return Frame(name, item.stamp / 1e9, picture, camera, truth, "", recorded, readings)


def _absent(size: Size) -> Picture:
    return Picture(*size, lambda asked: np.full((asked[1], asked[0], 3), 128, np.uint8))
