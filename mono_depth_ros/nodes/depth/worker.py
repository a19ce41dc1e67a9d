"""The one thread that takes the newest frame, runs the pipeline and publishes."""

import threading
import time
from collections.abc import Iterator

from builtin_interfaces.msg import Time
from rclpy.node import Node
from std_msgs.msg import Header

from mono_depth_ros.nodes.depth.calibration import Calibration
from mono_depth_ros.nodes.depth.camera_input import CameraInput
from mono_depth_ros.nodes.depth.meter import Meter, motion_status, obstacle_status
from mono_depth_ros.nodes.depth.mount import Mount
from mono_depth_ros.nodes.depth.outputs import Outputs, Products, needs_scan
from mono_depth_ros.nodes.depth.sensor_input import SensorInput
from mono_depth_ros.nodes.support.diagnostics import Status
from mono_depth_ros.nodes.support.lifecycle import explain
from mono_depth_ros.nodes.support.messages import DEFAULT_FRAME, seconds
from mono_depth_ros.perception.pipeline import Pipeline
from mono_depth_ros.perception.products.scan import Scan

WATCH_PERIOD = 0.2


class Worker:
    """Owns the inputs and the outputs, so that a slow model never holds up the executor.

    The executor's thread calls `start`, `stop` and `report`. All else runs on the worker's own.
    """

    def __init__(self, node: Node, mount: Mount):
        self._node, self._mount = node, mount
        self._outputs = Outputs(node)
        self._camera = CameraInput(node, mount.settings)
        self._calibration = Calibration(node)
        self._sensors = SensorInput(node)
        self._meter = Meter()
        self._answered = 0.0  # When a frame was last answered, or the camera taken.
        self._stopping = threading.Event()
        self._thread: threading.Thread | None = None

    def start(self, pipeline: Pipeline) -> None:
        self._stopping.clear()
        self._thread = threading.Thread(target=self._run, args=[pipeline], daemon=True)
        self._thread.start()

    def stop(self) -> None:
        """Return once the frame in hand is done, and the inputs are let go."""
        self._stopping.set()
        if self._thread:
            self._thread.join()
        self._thread = None

    def report(self, pipeline: Pipeline) -> Iterator[Status]:
        yield self._camera.status()
        yield self._calibration.status()
        yield self._sensors.pose_status(self._meter.placement)
        has_frame = self._meter.placement is not None
        yield self._sensors.scale_status(pipeline.sensors, self._meter.anchor, has_frame)
        yield motion_status(self._meter.motion, has_frame)
        yield self._meter.status(self._outputs.wanted())
        yield obstacle_status(self._outputs.scan, self._outputs.autopilot.problem)

    def _run(self, pipeline: Pipeline) -> None:
        watch_due = 0.0
        while not self._stopping.is_set() and self._node.context.ok():
            try:
                if time.monotonic() >= watch_due:
                    watch_due = time.monotonic() + WATCH_PERIOD
                    self._watch(pipeline)
                if self._camera.subscription.is_open:
                    self._answer_next(pipeline, watch_due - time.monotonic())
                else:
                    self._stopping.wait(watch_due - time.monotonic())
            except Exception as error:  # The next round may work, as after a change of QoS.
                if self._node.context.ok():
                    self._node.get_logger().error(explain(error), throttle_duration_sec=5.0)
                    self._stopping.wait(WATCH_PERIOD)
        if self._node.context.ok():
            self._release(pipeline)

    def _watch(self, pipeline: Pipeline) -> None:
        """Follow the subscribers of the outputs, and the QoS of the inputs' publishers."""
        if not (wanted := self._outputs.wanted()):
            self._release(pipeline)
            return
        if not self._camera.subscription.is_open:
            self._answered = time.monotonic()
        # The camera comes last, so that what goes with its first frame is not missed.
        self._sensors.open(pipeline.sensors)
        self._calibration.subscription.open()
        self._camera.open(self._mount.settings)
        self._outputs.autopilot.poll()
        self._admit_blindness(pipeline, wanted)

    def _admit_blindness(self, pipeline: Pipeline, wanted: list[str]) -> None:
        """Without frames, say that all is unknown, so that nobody steers by the last scan."""
        settings = self._mount.settings
        if time.monotonic() - self._answered > settings.camera_timeout:
            range_max = settings.scan_range(pipeline.limits)
            scan = Scan.unknown(range_max, "no usable frame within camera_timeout")
            header = Header(stamp=self._node.get_clock().now().to_msg())
            self._outputs.publish_obstacles(wanted, header, lambda: scan, settings)

    def _release(self, pipeline: Pipeline) -> None:
        self._outputs.scan = None
        if self._camera.subscription.is_open:
            pipeline.reset()
            self._meter.forget_frame()
        self._camera.subscription.close()
        self._calibration.subscription.close()
        self._sensors.close()

    def _answer_next(self, pipeline: Pipeline, timeout: float) -> None:
        if not self._camera.subscription.wait(timeout):
            return
        if message := self._camera.take(self._mount.settings.max_rate):
            try:
                with self._camera.working():
                    self._answer(pipeline, message)
            except Exception as error:  # No frame may end the node.
                self._camera.drop(explain(error))

    def _answer(self, pipeline: Pipeline, message: bytes) -> None:
        wire, image = self._camera.decode(message)
        topic = self._camera.subscription.topic
        camera = self._calibration.camera(image.size, self._mount.settings, topic)
        header = Header(stamp=Time(sec=wire.sec, nanosec=wire.nanosec))
        stamp = seconds(header.stamp) or self._node.get_clock().now().nanoseconds * 1e-9
        self._camera.follow_clock(stamp)
        self._sensors.feed(pipeline.sensors, stamp)

        start = time.perf_counter()
        image_frame = (wire.frame_id or self._calibration.frame_id).lstrip("/")
        settings = self._mount.follow(image_frame, pipeline.sensors.transforms)
        names = settings.frame_id, image_frame, self._calibration.frame_id
        frames = [name.lstrip("/") for name in names if name] or [DEFAULT_FRAME]
        header.frame_id = frames[0]
        wanted = self._outputs.wanted()
        guessed, with_scan = self._calibration.guessed, needs_scan(wanted, settings)
        products = Products(pipeline, image, camera, guessed, stamp, frames, with_scan)
        self._outputs.publish(wanted, header, products, settings)
        self._answered = time.monotonic()
        if products.processed:
            self._meter.add(products.processed, time.perf_counter() - start)
