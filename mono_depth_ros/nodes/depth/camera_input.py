"""The camera as the depth node hears it: its frames, and what became of them."""

import time
from collections.abc import Callable

from rclpy.node import Node
from sensor_msgs.msg import CompressedImage, Image

from mono_depth_ros.nodes.depth.settings import NodeSettings
from mono_depth_ros.nodes.support import cdr
from mono_depth_ros.nodes.support.diagnostics import ERROR, OK, WARN, Rate, Status
from mono_depth_ros.nodes.support.subscriptions import NUMBERED, MatchedSubscription
from mono_depth_ros.perception.imaging.pixels import Picture

# With room for one frame only, DDS discards a large frame that it is still mending when the next
# one begins. Mended frames arrive together: a quick node answers them all, a slow one the last.
QUEUE_DEPTH = 4
QUICK_SECONDS = 0.01
STREAM_SECONDS = 0.1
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


class Frames:
    """Calls `on_frame` with the newest frame, still serialised, at up to `max_rate`."""

    def __init__(self, node: Node, settings: NodeSettings, on_frame: Callable[[bytes], None]):
        self.settings = settings
        self._node, self._on_frame = node, on_frame
        self.subscription = self._subscription()
        self._received = Rate()
        self._overtaken = self._skipped = self._bad = 0
        self._problem, self._problem_time = "", -float("inf")
        self._heard = self._due = self._busy = 0.0
        self._last: tuple[float, float] | None = None  # A frame's stamp, and when it came.
        self._jumps, self._jump, self._jump_time = 0, 0.0, -float("inf")

    def update(self, settings: NodeSettings) -> None:
        moved = settings.transport != self.settings.transport
        self.settings, self._due = settings, 0.0
        if moved:
            self.subscription.close()
            self.subscription = self._subscription()

    def open(self) -> None:
        if not self.subscription.is_open:
            self._heard = time.monotonic()
        self.subscription.open()

    def decode(self, message: bytes) -> tuple[cdr.WireImage, Picture]:
        if self.settings.transport == "compressed":
            wire = cdr.read_compressed_image(message)
            return wire, Picture.from_compressed(wire.data)
        wire = cdr.read_image(message)
        layout = wire.encoding, wire.width, wire.height, wire.step, wire.is_bigendian
        return wire, Picture.from_raw(wire.data, *layout)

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
            return Status("camera", OK, "idle: nobody reads an output", values)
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
        return MatchedSubscription(self._node, kind, topic, QUEUE_DEPTH, self._stream, raw=True)

    def _stream(self, message: bytes) -> None:
        """Take the next few frames too: a turn of rclpy's executor costs as much as the network."""
        end = time.monotonic() + STREAM_SECONDS
        self._receive(message)
        while time.monotonic() < end and self.subscription.wait(STREAM_SECONDS):
            if following := next(self.subscription.take(), None):
                self._receive(following)
            del following  # Or it would lie in memory beside the next one.

    def _receive(self, message: bytes) -> None:
        now = self._heard = time.monotonic()
        self._received.count += 1
        if now < self._due:
            self._skipped += 1
            return
        if self._busy > QUICK_SECONDS:
            for newer in self.subscription.take():
                message = newer
                self._received.count += 1
                self._overtaken += 1
        if self.settings.max_rate:
            # Half a period of slack, so that jitter does not cost a camera at that rate a frame.
            period = 1 / self.settings.max_rate
            self._due = max(self._due, now - period / 2) + period
        self._on_frame(message)
        self._busy = time.monotonic() - now

    def _remedy(self) -> str:
        other = "compressed" if self.settings.transport == "raw" else "raw"
        if self.subscription.publishers:
            return "it has a publisher, so check the camera, the topic's type and the network"
        if self._node.count_publishers(image_topic(self._node, other)):
            return (
                f"only {image_topic(self._node, other)} is published, so set transport to {other}"
            )
        return "nothing publishes it, so start the camera or remap image"
