"""A bag, video, folder or data set, played as a camera."""

import dataclasses
import itertools
import re
import time
from collections.abc import Generator
from typing import Any

from rclpy.node import Node

from mono_depth_ros.errors import InputError
from mono_depth_ros.nodes.depth import sensor_input
from mono_depth_ros.nodes.playback import TOPICS, frame_messages
from mono_depth_ros.nodes.support import tf
from mono_depth_ros.nodes.support.diagnostics import steady_timer
from mono_depth_ros.nodes.support.messages import DEFAULT_FRAME
from mono_depth_ros.nodes.support.parameters import Parameters
from mono_depth_ros.perception.declared import Declared, setting
from mono_depth_ros.perception.settings import Settings
from mono_depth_ros.sources.opening import open_frames
from mono_depth_ros.sources.source import Frame

IMAGE_QUEUE_DEPTH = 5
STILL_SECONDS = 1.0
LONGEST_GAP = 5.0
SETTLE_SECONDS = 0.3  # For a new subscriber's other topics to connect.
LONGEST_LAG = 0.5  # Seconds by which a stamp may trail the present before it catches up.


@dataclasses.dataclass(frozen=True)
class ReplaySettings(Declared):
    source: str = setting("", "A bag, video, image, folder or data set", live=False)
    rate: float = setting(
        0.0, "Frames a second; 0 is the source's own pace, or 1 for stills", limits=(0, 1000)
    )
    loop: bool = setting(False, "Start again at the end, instead of exiting")
    max_frames: int = setting(0, "Play only so many; 0 is all", limits=(0, 2**31), live=False)
    frame_id: str = setting(
        "", f"The camera's optical frame; empty is the bag's, or {DEFAULT_FRAME}"
    )
    horizontal_fov_deg: float = setting(
        Settings.horizontal_fov_deg, "For images with no calibration", limits=(5, 170), live=False
    )
    publish_guess: bool = setting(
        True, "Publish that field of view as a calibration; false leaves depth_node to guess"
    )
    split: str = setting("test", "A data set's train or test split, or all", live=False)
    image_topic: str = setting("", "A bag's camera, if it has several", live=False)
    truth_topic: str = setting("", "A bag's true depth, if it has several, or none", live=False)
    range_topic: str = setting("", "A bag's range sensor, if it has several, or none", live=False)
    imu_topic: str = setting("", "A bag's IMU, if it has several, or none", live=False)
    points_topic: str = setting("", "A bag's anchor points, or none", live=False)
    odom_topic: str = setting("", "A bag's odometry, if it has several, or none", live=False)
    poses: str = setting(
        "", "A file of camera poses, as for predict; empty is a data set's own, or none", live=False
    )


@dataclasses.dataclass(frozen=True)
class Timeline:
    """Turns the source's stamps around one frame into the present's.

    Time runs evenly from each frame to the next, so that poses stay true to the images at any rate.
    """

    source: float  # The frame's own stamp.
    present: float  # The one that it is played with.
    before: float  # Seconds played for each second of the source, before the frame.
    after: float

    def __call__(self, stamp: float) -> float:
        stretch = self.before if stamp < self.source else self.after
        return max(self.present + (stamp - self.source) * stretch, 0.0)


class ReplayNode(Node):
    """Plays while `image` has a subscriber, stamping each frame with the present time."""

    def __init__(self) -> None:
        super().__init__("replay")
        self._settings = Parameters(self, ReplaySettings)
        self._kinds: set[str] = set()  # Of the readings that the source holds.
        self._frames = self._read()
        try:
            self._next: Frame | None = next(self._frames)
        except InputError as error:
            raise InputError(_in_our_words(str(error))) from None
        # The depth node would warn of a sensor that has a publisher and says nothing.
        absent = {
            topic for kind, (_, topic) in sensor_input.TOPICS.items() if kind not in self._kinds
        }
        self._outputs: dict[str, Any] = {}
        for topic in TOPICS.keys() - absent - {"/tf_static"}:
            self._publisher(topic)
        self._static = None
        if self._kinds & {"tf", "tf_static"} and not tf.AVAILABLE:
            self.get_logger().warning(tf.MISSING)
        elif "tf_static" in self._kinds:
            self._static = tf.StaticBroadcaster(self)
        self._due: float | None = None
        self._stamp = 0.0  # The next frame's, if it is played on time.
        self._stretch: float | None = None  # Since the last frame, unless there was a cut.
        self._timer = steady_timer(self, 0.05, self._tick)

    def destroy_node(self) -> None:
        self._frames.close()
        super().destroy_node()

    def _read(self) -> Generator[Frame, None, None]:
        values = self._settings.values
        if not values.source:
            raise InputError("source is not set; give a bag, video, image, folder or data set")
        topics = {name: value for name, value in vars(values).items() if name.endswith("_topic")}
        assumed = Settings(horizontal_fov_deg=values.horizontal_fov_deg)
        choices = {"split": values.split, "poses": values.poses, "settings": assumed} | topics
        with open_frames(values.source, truth=True, sensors=True, **choices) as source:
            self._kinds = {"odom" if part == "poses" else part for part in source.parts}
            for lap in itertools.count():
                count = 0
                for frame in itertools.islice(source.frames(), values.max_frames or None):
                    try:
                        frame.picture.rgb()
                    except InputError as error:
                        source.notes.count("Unreadable frames were left out", error)
                        continue
                    count += 1
                    yield frame
                if not count:
                    raise InputError(
                        f"{values.source} has no frame to play. {' '.join(source.notes)}"
                    )
                if lap == 0:
                    for note in source.notes:
                        self.get_logger().warning(_in_our_words(note))
                if not self._settings.values.loop:
                    self.get_logger().info(f"Played {count} frames of {values.source}")
                    return

    def _tick(self) -> None:
        frame, now = self._next, time.monotonic()
        if frame is None:
            raise SystemExit(0)
        if not self._outputs["image"].get_subscription_count():
            self._due = None
            self._sleep(0.05)
        elif self._due is None:
            self._due = now + SETTLE_SECONDS
            self._sleep(SETTLE_SECONDS)
        else:
            self._next = next(self._frames, None)
            gap = self._play(frame, self._next)
            self._due = max(self._due, now - gap / 2) + gap
            self._sleep(self._due - time.monotonic())

    def _play(self, frame: Frame, following: Frame | None) -> float:
        """Publish a frame and its readings, and return the seconds until the following one."""
        values = self._settings.values
        present = self.get_clock().now().nanoseconds * 1e-9
        if abs(present - self._stamp) > LONGEST_LAG:
            self._stamp = present
        interval = _interval(frame, following)
        gap = min(interval, LONGEST_GAP) if interval else STILL_SECONDS
        if values.rate and following:
            gap = 1 / values.rate
        stretch = gap / interval if interval else None
        before, after = self._stretch or stretch or 1.0, stretch or self._stretch or 1.0
        timeline = Timeline(frame.stamp or 0.0, self._stamp, before, after)

        calibrated = frame.calibrated or values.publish_guess
        for topic, message in frame_messages(frame, timeline, values.frame_id, calibrated):
            if topic == "/tf_static" and self._static:
                self._static.send(message.transforms)
            else:
                self._publisher(topic).publish(message)
        self._stamp, self._stretch = self._stamp + gap, stretch
        return gap

    def _publisher(self, topic: str) -> Any:
        if topic not in self._outputs:
            depth = IMAGE_QUEUE_DEPTH if topic.endswith("image") else sensor_input.QUEUE_DEPTH
            self._outputs[topic] = self.create_publisher(TOPICS[topic], topic, depth)
        return self._outputs[topic]

    def _sleep(self, seconds: float) -> None:
        self._timer.timer_period_ns = int(max(seconds, 1e-4) * 1e9)
        self._timer.reset()


def _interval(frame: Frame, following: Frame | None) -> float | None:
    """The source's seconds between two frames; None for stills, a cut, or the end of a lap."""
    if following is None or frame.stamp is None or following.stamp is None:
        return None
    continues = following.stamp > frame.stamp and following.scene == frame.scene
    return following.stamp - frame.stamp if continues else None


def _in_our_words(text: str) -> str:
    """The readers name `mono_depth evaluate`'s options, which are parameters here."""
    text = re.sub(r"--(\w+)-topic", r"\1_topic", text)
    return text.replace("--fov", "horizontal_fov_deg").replace("--poses", "poses")
