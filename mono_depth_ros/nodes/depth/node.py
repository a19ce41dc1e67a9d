"""Camera in, depth out."""

import time
from collections.abc import Iterator

from builtin_interfaces.msg import Time
from rclpy.lifecycle import LifecycleState, TransitionCallbackReturn
from std_msgs.msg import Header

from mono_depth_ros.nodes.depth.anchor_input import Anchors
from mono_depth_ros.nodes.depth.calibration import Calibration
from mono_depth_ros.nodes.depth.camera_input import Frames
from mono_depth_ros.nodes.depth.meter import Meter, obstacle_status
from mono_depth_ros.nodes.depth.outputs import Outputs, Products
from mono_depth_ros.nodes.depth.settings import NodeSettings
from mono_depth_ros.nodes.support.diagnostics import (
    ERROR,
    OK,
    WARN,
    Diagnostics,
    Status,
    steady_timer,
)
from mono_depth_ros.nodes.support.lifecycle import SturdyLifecycleNode, explain
from mono_depth_ros.nodes.support.messages import DEFAULT_FRAME, seconds
from mono_depth_ros.nodes.support.parameters import Parameters
from mono_depth_ros.nodes.support.transport import enlarge_receive_buffers
from mono_depth_ros.perception.pipeline import Pipeline
from mono_depth_ros.perception.products.scan import Scan
from mono_depth_ros.perception.scale.anchoring import AnchorStatus

WATCH_PERIOD = 0.2


class DepthNode(SturdyLifecycleNode):
    """Configure loads the model; while active, the node holds the camera only if it has readers."""

    def __init__(self) -> None:
        super().__init__("mono_depth")
        enlarge_receive_buffers()
        self._pipeline: Pipeline | None = None
        self._outputs = Outputs(self)
        self._settings = Parameters(self, NodeSettings, self._apply, self._locked)
        self._frames = Frames(self, self._settings.values, self._on_frame)
        self._calibration = Calibration(self)
        self._anchors = Anchors(self)
        self._meter = Meter()
        self._answered = 0.0  # When a frame was last answered, or the camera taken.
        self._watcher = steady_timer(self, WATCH_PERIOD, self._watch)
        self._watcher.cancel()
        Diagnostics(self, self._report, hardware_id=self.resolve_topic_name("image"))
        if self._settings.values.autostart:
            self.start()

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self.attempt("configure", self._load)

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self.attempt("activate", self._resume)

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self.attempt("deactivate", self._pause)

    def on_cleanup(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self.attempt("clean up", self._unload)

    def on_shutdown(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self.attempt("shut down", self._unload)

    def _load(self) -> None:
        self._pipeline = Pipeline(self._settings.values)
        model = self._pipeline.model
        self.get_logger().info(f"Loaded {model.name} on {model.backend}")

    def _resume(self) -> None:
        self._watch()
        self._watcher.reset()
        self.get_logger().info(f"Active: reading {self._frames.subscription.topic} on demand")

    def _pause(self) -> None:
        self._watcher.cancel()
        self._release()

    def _unload(self) -> None:
        self._pause()
        self._pipeline = None

    def _apply(self, settings: NodeSettings) -> None:
        if self._pipeline:
            self._pipeline.update(settings)
        self._frames.update(settings)

    def _locked(self) -> str:
        return "deactivate and clean up the node, then configure it" if self._pipeline else ""

    def _watch(self) -> None:
        """Follow the readers of the outputs, and the QoS of the inputs' publishers."""
        if not self._outputs.wanted():
            self._release()
            return
        if not self._frames.subscription.is_open:
            self._answered = time.monotonic()
        # The camera comes last, so that what goes with its first frame is not missed.
        for subscription in (self._calibration.subscription, *self._anchors.subscriptions):
            subscription.open()
        self._frames.open()
        self._admit_blindness()

    def _admit_blindness(self) -> None:
        """Without frames, say that all is unknown, so that nobody steers by the last scan."""
        settings = self._settings.values
        if self._pipeline and time.monotonic() - self._answered > settings.camera_timeout:
            range_max = settings.scan_range(self._pipeline.limits)
            scan = Scan.unknown(range_max, "no usable frame within camera_timeout")
            header = Header(stamp=self.get_clock().now().to_msg())
            self._outputs.publish_obstacles(header, lambda: scan, settings)

    def _release(self) -> None:
        self._outputs.scan = None
        if self._pipeline and self._frames.subscription.is_open:
            self._pipeline.reset()
            self._meter.anchor = AnchorStatus()
        camera = self._frames.subscription, self._calibration.subscription
        for subscription in (*camera, *self._anchors.subscriptions):
            subscription.close()

    def _on_frame(self, message: bytes) -> None:
        if self._pipeline is None:
            return
        try:
            self._answer(self._pipeline, message)
        except Exception as error:  # No frame may end the node.
            self._frames.drop(explain(error))

    def _answer(self, pipeline: Pipeline, message: bytes) -> None:
        settings = self._settings.values
        wire, picture = self._frames.decode(message)
        camera = self._calibration.camera(picture.size, settings, self._frames.subscription.topic)
        start = time.perf_counter()
        names = settings.frame_id, wire.frame_id, self._calibration.frame_id
        frames = [name.lstrip("/") for name in names if name] or [DEFAULT_FRAME]
        header = Header(stamp=Time(sec=wire.sec, nanosec=wire.nanosec), frame_id=frames[0])
        stamp = seconds(header.stamp) or self.get_clock().now().nanoseconds * 1e-9
        self._frames.follow_clock(stamp)
        self._anchors.feed(pipeline, stamp, set(frames))
        products = Products(pipeline, picture, camera, stamp)
        self._outputs.publish(header, products, settings)
        self._answered = time.monotonic()
        if products.processed:
            self._meter.add(products.processed, time.perf_counter() - start)

    def _report(self) -> Iterator[Status]:
        yield self._model_status()
        if self._pipeline and self.state == "active":
            yield self._frames.status()
            yield self._calibration.status()
            yield self._anchors.status(self._pipeline, self._meter.anchor)
            yield self._meter.status(self._outputs.wanted())
            yield obstacle_status(self._outputs.scan)

    def _model_status(self) -> Status:
        values: dict[str, object] = {"state": self.state, "model": self._settings.values.model}
        if self.failure:
            return Status("model", ERROR, self.failure, values)
        if self._pipeline is None:
            return Status("model", WARN, f"{self.state}: no model is loaded", values)
        model = self._pipeline.model
        values |= {
            "file": model.path,
            "interpreter": model.backend,
            "input size": "x".join(map(str, model.input_size)),
            "depth range (m)": "{:g} to {:g}".format(*self._pipeline.limits),
        }
        if model.fallback:
            values["why no Edge TPU"] = model.fallback
        level = OK if self.state == "active" else WARN
        return Status("model", level, f"{self.state}: {model.name} on {model.backend}", values)
