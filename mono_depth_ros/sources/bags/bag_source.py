"""A bag as a stream of frames."""

import dataclasses
from collections import deque
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np

from mono_depth_ros.errors import InputError
from mono_depth_ros.perception.camera import Camera, Size
from mono_depth_ros.perception.geometry.pose import IDENTITY
from mono_depth_ros.perception.imaging.pixels import BitDepth, Picture
from mono_depth_ros.sensor_messages import is_rectified
from mono_depth_ros.series import Histogram
from mono_depth_ros.sources.bags.energy import energy_of
from mono_depth_ros.sources.bags.images import depth_of, picture_of
from mono_depth_ros.sources.bags.matching import Calibration, Follower
from mono_depth_ros.sources.bags.reader import Bag, Stamped
from mono_depth_ros.sources.bags.readings import ReadingStream, has_frame
from mono_depth_ros.sources.bags.recorded_node import recorded_node
from mono_depth_ros.sources.bags.roles import assign_roles, lacking, unless_ambiguous
from mono_depth_ros.sources.bags.timing import Timing, latency, node_counts
from mono_depth_ros.sources.bags.topics import Topics, is_node_recording, node_namespace
from mono_depth_ros.sources.bags.truth import TruthStream
from mono_depth_ros.sources.health import EnergyUse, Health
from mono_depth_ros.sources.registration import register_depth
from mono_depth_ros.sources.source import Frame, Notes, Selection, Source

SAME_STAMP = 1e-4  # Seconds. The node copies the image's stamp.
_SAMPLED_FRAMES = 50


class BagSource(Source):
    """`parts` names the topic in each role: image, depth, truth, and each kind of reading."""

    kind = "bag"

    def __init__(self, path: Path, selection: Selection) -> None:
        super().__init__(path, selection)
        self.bag = Bag(path, self.notes)
        try:
            self.topics = Topics(self.bag, selection)
            self.roles = assign_roles(self.bag, self.topics, selection, self.notes)
        except InputError:
            self.close()
            raise
        self.parts = self.roles.parts
        self.count = self.bag.counts[self.parts.get("image") or self.parts["depth"]]
        namespace = node_namespace(self.parts.get("depth") or self.parts["image"])
        self.node = recorded_node(self.topics.statuses(), namespace)
        self.recorded_model = self.node.model

    def close(self) -> None:
        self.bag.close()

    def frames(self) -> Iterator[Frame]:
        """Yield a frame for each camera image."""
        if not self.roles.image:
            raise lacking("camera picture to run a model on", self.bag, self.topics)
        return self._frames("image")

    def recorded_frames(self) -> Iterator[Frame]:
        self.count = self.bag.counts[self.parts["depth"]]
        return self._frames("depth")

    def truths(self, split: str) -> Iterator[np.ndarray]:
        if split == "all" and self.roles.truth:
            frames = _Pass(self, "image" if self.roles.image else "depth").frames()
            yield from (f.truth for f in islice(frames, _SAMPLED_FRAMES) if f.truth is not None)

    def has_odometry(self) -> bool:
        tf = self.roles.readings.get("tf", [])
        return "odom" in self.parts or has_frame(self.bag, tf, self.settings.odom_frame)

    def health(self) -> Health:
        seen = self._pass
        timings = {role: timing for role, timing in seen.timings.items() if timing.count}
        paired = len(timings) == 2
        return Health(
            streams={role: timing.summary() for role, timing in timings.items()},
            nodes=node_counts(self.bag, self.topics.of_type("DiagnosticArray")),
            pictures_without_depth=max(timings["image"].count - seen.pairs, 0) if paired else None,
            picture_to_depth_ms=latency(seen.delays) if paired else None,
            energy=self._energy(timings.get("depth") or timings["image"]),
        )

    def _energy(self, frames: Timing) -> EnergyUse | None:
        if not (topic := unless_ambiguous(self.topics.power, self.notes)):
            return None
        energy = energy_of(self.bag, topic, frames)
        if energy.joules > 0:
            return energy
        self.notes.add(
            f"{topic} shows no power drawn. Expected a voltage, and a current that is "
            "negative while discharging. Check the sensor and its direction."
        )
        return None

    def _frames(self, role: str) -> Iterator[Frame]:
        self._pass = _Pass(self, role)
        return self._pass.frames()


class _Pass:
    """One reading of the bag: frames come from the topic in `role`, and the others follow it."""

    def __init__(self, source: BagSource, role: str) -> None:
        self._source, self._by_depth = source, role == "depth"
        bag, parts, roles, notes = source.bag, source.parts, source.roles, source.notes
        self.timings = {"image": Timing(), "depth": Timing()}
        self.pairs, self.delays = 0, Histogram()
        streams = {name: t.watch(bag.read(parts.get(name))) for name, t in self.timings.items()}
        self._lead, (self._rest,) = streams.pop(role), streams.values()
        self._other = Follower(self._rest)
        self._cameras, self._bit_depth = _Cameras(source), BitDepth()
        self._frame_id = bag.frame_of(roles.image or roles.depth)
        self._readings = ReadingStream(bag, roles.readings)
        self._truth = roles.truth and TruthStream(
            bag, roles.truth, parts[role], roles.transforms, source.selection, notes
        )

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
        size = None if recorded is None else (recorded.shape[1], recorded.shape[0])
        picture = picture_of(image.message, self._bit_depth) if image else _absent(size or (1, 1))
        camera, output, calibrated = self._cameras.at(item, picture.size, bool(image), size)

        lens = dataclasses.replace(camera, flat_port=self._source.settings.flat_port)
        guessed = not (calibrated or self._source.selection.knows_fov)
        view = output.resized(camera.size) if output and self._by_depth else lens.pinhole
        if recorded is not None and output and not self._by_depth:
            recorded = register_depth(recorded, output, IDENTITY, view)
        return Frame(
            name,
            item.stamp / 1e9,
            picture,
            camera,
            truth=self._truth.at(item, lens, view, guessed) if self._truth else None,
            recorded=recorded,
            readings=self._readings.until(item),
            frame_id=self._frame_id,
            frame_names=self._source.roles.camera_frames,
            calibrated=calibrated,
        )


class _Cameras:
    """The calibration of each frame, told apart from a field of view that the node guessed."""

    def __init__(self, source: BagSource) -> None:
        self._source, image, info = source, source.roles.image, source.topics.info
        # The node records its guess as a CameraInfo with no calibration, which is no fault.
        self._from_node = bool(image and is_node_recording(image) and info(image))
        notes = Notes() if self._from_node else source.notes
        rectified = source.settings.rectified or is_rectified(image or "")
        self._input = Calibration(source.bag, info(image), rectified, notes)
        self._output = Calibration(source.bag, info(source.roles.depth), True, source.notes)

    def at(
        self, item: Stamped, size: Size, has_image: bool, depth_size: Size | None
    ) -> tuple[Camera, Camera | None, bool]:
        """Return the image's camera, the recorded depth's, and whether the first is calibrated."""
        source = self._source
        camera = self._input.at(item, size if has_image else None)
        output = self._output.at(item, depth_size) if depth_size else None
        # Under a flat port, the outputs' camera is narrower than the image's.
        of_node = output.resized(size) if output and not source.settings.flat_port else None
        if self._from_node and source.node.guessed_fov and camera and _is_ideal(camera):
            of_node, camera = camera, None
        node_guessed = not camera if self._from_node else source.node.guessed_fov
        if node_guessed:
            output = None  # The recorded depth lies on the image's pixels, whatever the guess.
        if camera := camera or (None if node_guessed else of_node):
            return camera, output, True
        fov = of_node.horizontal_fov_deg if of_node and not source.selection.knows_fov else None
        return source.assumed_camera(size, fov), output, source.selection.camera is not None


def _is_ideal(camera: Camera) -> bool:
    """Whether it could come from a field of view alone."""
    centre = (camera.width - 1) / 2, (camera.height - 1) / 2
    return camera.is_pinhole and np.allclose((camera.cx, camera.cy), centre, atol=1e-3)


def _absent(size: Size) -> Picture:
    return Picture(*size, lambda asked: np.full((asked[1], asked[0], 3), 128, np.uint8))
