"""A bag, video, folder or data set, played as a camera."""

import dataclasses
import itertools
import re
import time
from collections.abc import Generator

from rclpy.node import Node
from sensor_msgs.msg import Image

from mono_depth_ros.errors import InputError
from mono_depth_ros.evaluation.opening import open_source
from mono_depth_ros.nodes.playback import TOPICS, frame_messages
from mono_depth_ros.nodes.support.diagnostics import steady_timer
from mono_depth_ros.nodes.support.messages import DEFAULT_FRAME
from mono_depth_ros.nodes.support.parameters import Parameters
from mono_depth_ros.perception.settings import Declared, Settings, setting
from mono_depth_ros.sources.source import Frame

SENSORS = {"range": "range", "imu": "imu", "points": "anchor_points"}
STILL_SECONDS = 1.0
LONGEST_GAP = 5.0
SETTLE_SECONDS = 0.3  # For a new reader's other topics to connect.


@dataclasses.dataclass(frozen=True)
class ReplaySettings(Declared):
    source: str = setting("", "A bag, video, picture, folder or data set", live=False)
    rate: float = setting(
        0.0, "Frames a second; 0 is the source's own pace, or 1 for stills", limits=(0, 1000)
    )
    loop: bool = setting(False, "Start again at the end, instead of exiting")
    max_frames: int = setting(0, "Play only so many; 0 is all", limits=(0, 2**31), live=False)
    frame_id: str = setting(DEFAULT_FRAME, "The camera's optical frame")
    horizontal_fov_deg: float = setting(
        Settings.horizontal_fov_deg, "For pictures with no calibration", limits=(5, 170), live=False
    )
    split: str = setting("test", "A data set's train or test split, or all", live=False)
    image_topic: str = setting("", "A bag's camera, if it has several", live=False)
    truth_topic: str = setting("", "A bag's true depth, if it has several, or none", live=False)
    range_topic: str = setting("", "A bag's range sensor, if it has several, or none", live=False)
    imu_topic: str = setting("", "A bag's IMU, if it has several, or none", live=False)
    points_topic: str = setting("", "A bag's anchor points, or none", live=False)
    anchor_frame: str = setting("", "As for depth_node", live=False)


class ReplayNode(Node):
    """Plays while `image` has a reader, stamping each frame with the present time."""

    def __init__(self) -> None:
        super().__init__("replay")
        self._settings = Parameters(self, ReplaySettings)
        self._absent: set[str] = set()
        self._frames = self._read()
        try:
            self._next: Frame | None = next(self._frames)
        except InputError as error:
            raise InputError(_in_our_words(str(error))) from None
        self._outputs = {
            topic: self.create_publisher(kind, topic, 5 if kind is Image else 128)
            for topic, kind in TOPICS.items()
            if topic not in self._absent  # The depth node would warn of a sensor that says nothing.
        }
        self._due: float | None = None
        self._timer = steady_timer(self, 0.05, self._tick)

    def destroy_node(self) -> None:
        self._frames.close()
        super().destroy_node()

    def _read(self) -> Generator[Frame, None, None]:
        values = self._settings.values
        if not values.source:
            raise InputError("source is not set; give a bag, video, picture, folder or data set")
        topics = {name: value for name, value in vars(values).items() if name.endswith("_topic")}
        assumed = Settings(
            horizontal_fov_deg=values.horizontal_fov_deg, anchor_frame=values.anchor_frame
        )
        with open_source(
            values.source, split=values.split, sensors=True, settings=assumed, **topics
        ) as source:
            self._absent = {topic for role, topic in SENSORS.items() if role not in source.parts}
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
        frame, now, values = self._next, time.monotonic(), self._settings.values
        if frame is None:
            raise SystemExit(0)
        if not self._outputs["image"].get_subscription_count():
            self._due = None
            self._sleep(0.05)
        elif self._due is None:
            self._due = now + SETTLE_SECONDS
            self._sleep(SETTLE_SECONDS)
        else:
            stamp = self.get_clock().now().nanoseconds * 1e-9
            for topic, message in frame_messages(
                frame, stamp, values.frame_id, values.anchor_frame
            ):
                self._outputs[topic].publish(message)
            self._next = next(self._frames, None)
            gap = self._gap(frame, self._next)
            self._due = max(self._due, now - gap / 2) + gap
            self._sleep(self._due - time.monotonic())

    def _gap(self, frame: Frame, following: Frame | None) -> float:
        if following is None:
            return STILL_SECONDS
        if self._settings.values.rate:
            return 1 / self._settings.values.rate
        if frame.stamp is None or following.stamp is None or following.stamp < frame.stamp:
            return STILL_SECONDS
        return min(following.stamp - frame.stamp, LONGEST_GAP)

    def _sleep(self, seconds: float) -> None:
        self._timer.timer_period_ns = int(max(seconds, 1e-4) * 1e9)
        self._timer.reset()


def _in_our_words(text: str) -> str:
    """The readers name `mono_depth evaluate`'s options, which are parameters here."""
    return re.sub(r"--(\w+)-topic", r"\1_topic", text).replace("--fov", "horizontal_fov_deg")
