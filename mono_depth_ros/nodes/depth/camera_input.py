"""The camera as the depth node hears it: its frames, and what became of them."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from rclpy.node import Node
from sensor_msgs.msg import CompressedImage, Image

from mono_depth_ros.nodes.depth.settings import NodeSettings
from mono_depth_ros.nodes.support import cdr
from mono_depth_ros.nodes.support.diagnostics import ERROR, OK, WARN, Rate, Status
from mono_depth_ros.nodes.support.internals import NUMBERED
from mono_depth_ros.nodes.support.subscriptions import MatchedSubscription
from mono_depth_ros.perception.imaging.pixels import BitDepth, Picture

# With room for one frame only, DDS discards a large frame that it is still reassembling when the
# next one begins. Such frames arrive together: a quick node answers them all, a slow one the last.
QUEUE_DEPTH = 4
QUICK_SECONDS = 0.01
WARN_SECONDS = 5.0
JUMP_BACK, JUMP_AHEAD = 0.5, 5.0  # Seconds. A bag may play faster than it was recorded.


def image_topic(node: Node, transport: str) -> str:
    """Resolve the topic as image_transport does: remapping `image` moves `image/compressed` too."""
    if transport == "raw":
        return node.resolve_topic_name("image")
    topic = node.resolve_topic_name("image/compressed")
    remapped = topic != node.resolve_topic_name("image/compressed", only_expand=True)
    return (
        topic if remapped else image_topic(node, "raw").removesuffix("/compressed") + "/compressed"
    )


class CameraInput:
    """Gives the newest frame, still serialised, at up to `max_rate`."""

    def __init__(self, node: Node, settings: NodeSettings):
        self.settings = settings
        self._node = node
        self.subscription = self._subscription()
        self._bits = BitDepth()
        self._received = Rate()
        self._overtaken = self._skipped = self._bad = 0
        self._problem, self._problem_time = "", -float("inf")
        self._heard = self._working_since = self._work_seconds = 0.0
        self._max_rate = self._due = 0.0
        self._last: tuple[float, float] | None = None  # A frame's stamp, and when it came.
        self._jumps, self._jump, self._jump_time = 0, 0.0, -float("inf")

    def open(self, settings: NodeSettings) -> None:
        """Subscribe, or follow a change of `transport` or of the publishers."""
        moved = settings.transport != self.settings.transport
        self.settings = settings
        if moved:
            self.subscription.close()
            self.subscription = self._subscription()
        if not self.subscription.is_open:
            self._heard, self._bits = time.monotonic(), BitDepth()
        self.subscription.open()

    def take(self, max_rate: float) -> bytes | None:
        """The frame to answer next, if one has come and is due."""
        waiting = self.subscription.take()
        if (message := next(waiting, None)) is None:
            return None
        now = self._heard = time.monotonic()
        self._received.count += 1
        if max_rate != self._max_rate:
            self._max_rate, self._due = max_rate, 0.0
        if now < self._due:
            self._skipped += 1
            return None
        if self._work_seconds > QUICK_SECONDS:
            for newer in waiting:
                message = newer
                self._received.count += 1
                self._overtaken += 1
        if max_rate:
            # Half a period of slack, so that jitter does not cost a camera at that rate a frame.
            period = 1 / max_rate
            self._due = max(self._due, now - period / 2) + period
        return message

    @contextmanager
    def working(self) -> Iterator[None]:
        """Time the work on a frame."""
        self._working_since = time.monotonic()
        try:
            yield
        finally:
            self._work_seconds = time.monotonic() - self._working_since
            self._working_since = 0.0

    def decode(self, message: bytes) -> tuple[cdr.WireImage, Picture]:
        if self.settings.transport == "compressed":
            wire = cdr.read_compressed_image(message)
            return wire, Picture.from_compressed(wire.data, wire.encoding, bit_depth=self._bits)
        wire = cdr.read_image(message)
        layout = wire.encoding, wire.width, wire.height, wire.step, wire.is_bigendian
        return wire, Picture.from_raw(wire.data, *layout, bit_depth=self._bits)

    def follow_clock(self, stamp: float) -> None:
        """Note when the camera's stamps jump. Nothing is dropped for it."""
        now = time.monotonic()
        if self._last:
            step, waited = stamp - self._last[0], now - self._last[1]
            if not -JUMP_BACK < step < waited + JUMP_AHEAD:
                self._jumps, self._jump, self._jump_time = self._jumps + 1, step, now
        self._last = stamp, now

    def drop(self, problem: str) -> None:
        """Count a frame that could not be used."""
        self._bad += 1
        self._problem, self._problem_time = problem, time.monotonic()
        self._node.get_logger().warning(f"Dropped a frame: {problem}", throttle_duration_sec=5.0)

    def status(self) -> Status:
        now, topic = time.monotonic(), self.subscription.topic
        lost = self._overtaken + self.subscription.missed
        values = {
            "topic": topic,
            "reliability": self.subscription.reliability,
            "input rate (Hz)": f"{self._received.read():.1f}",
            "frames received": self._received.count,
            "frames dropped as bad": self._bad,
            "frames skipped by max_rate": self._skipped,
            "frames overtaken or lost": lost if NUMBERED else f"at least {lost}",
            "last bad frame": self._problem or "none",
            "clock jumps": self._jumps,
        }
        if not self.subscription.is_open:
            return Status("camera", OK, "idle: no output has a subscriber", values)
        if (since := self._working_since) and now - since > self.settings.camera_timeout:
            stuck = (
                f"one frame has taken {now - since:.0f} s so far; check the model and its device"
            )
            return Status("camera", ERROR, stuck, values)
        if now - self._heard > self.settings.camera_timeout:
            silence = f"silent: no frame on {topic} for {now - self._heard:.0f} s; {self._remedy()}"
            self._node.get_logger().warning(f"The camera is {silence}", throttle_duration_sec=30.0)
            return Status("camera", ERROR, silence, values)
        if now - self._problem_time < WARN_SECONDS:
            return Status("camera", WARN, f"dropping frames: {self._problem}", values)
        if now - self._jump_time < WARN_SECONDS:
            return Status("camera", WARN, f"its clock jumped by {self._jump:+.1f} s", values)
        return Status("camera", OK, f"listening on {topic}", values)

    def _subscription(self) -> MatchedSubscription:
        kind = Image if self.settings.transport == "raw" else CompressedImage
        topic = image_topic(self._node, self.settings.transport)
        return MatchedSubscription(self._node, kind, topic, QUEUE_DEPTH, raw=True)

    def _remedy(self) -> str:
        other = "compressed" if self.settings.transport == "raw" else "raw"
        if self.subscription.publishers:
            return "it has a publisher, so check the camera, the topic's type and the network"
        if self._node.count_publishers(image_topic(self._node, other)):
            return (
                f"only {image_topic(self._node, other)} is published, so set transport to {other}"
            )
        return "nothing publishes it, so start the camera or remap image"
