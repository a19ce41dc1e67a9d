"""Camera in, depth out: the lifecycle, the parameters and the diagnostics."""

from collections.abc import Iterator

from rclpy.lifecycle import LifecycleState, TransitionCallbackReturn

from mono_depth_ros.nodes.depth.camera_input import image_topic
from mono_depth_ros.nodes.depth.mount import Mount, with_frames
from mono_depth_ros.nodes.depth.settings import NodeSettings
from mono_depth_ros.nodes.depth.worker import Worker
from mono_depth_ros.nodes.support import tf, transport
from mono_depth_ros.nodes.support.diagnostics import ERROR, OK, WARN, Diagnostics, Status
from mono_depth_ros.nodes.support.lifecycle import SturdyLifecycleNode
from mono_depth_ros.nodes.support.parameters import Parameters
from mono_depth_ros.perception.pipeline import Pipeline


class DepthNode(SturdyLifecycleNode):
    """Configure loads the model, and activate starts the worker that runs it."""

    def __init__(self) -> None:
        super().__init__("mono_depth")
        if change := transport.enlarge_receive_buffers():
            self.get_logger().info(change)
        if not tf.AVAILABLE:
            self.get_logger().warning(f"{tf.MISSING}: parameters place the sensors")
        self._pipeline: Pipeline | None = None
        self._settings = Parameters(self, NodeSettings, self._apply, self._locked)
        self._mount = Mount(self, self._settings.values)
        self._worker = Worker(self, self._mount)
        Diagnostics(self, self._report, hardware_id=self.resolve_topic_name("image"))
        if self._settings.values.autostart:
            self.start()

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self.attempt("configure", self._load)

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self.attempt("activate", self._resume)

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self.attempt("deactivate", self._worker.stop)

    def on_cleanup(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self.attempt("clean up", self._unload)

    def on_shutdown(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self.attempt("shut down", self._unload)

    def destroy_node(self) -> None:
        self._worker.stop()
        super().destroy_node()

    def _load(self) -> None:
        self._pipeline = Pipeline(with_frames(self._settings.values))
        model = self._pipeline.model
        self.get_logger().info(f"Loaded {model.name} on {model.backend}")

    def _resume(self) -> None:
        assert self._pipeline, "only a configured node can be activated"
        self._worker.start(self._pipeline)
        topic = image_topic(self, self._settings.values.transport)
        self.get_logger().info(f"Active: reading {topic} on demand")

    def _unload(self) -> None:
        self._worker.stop()
        self._pipeline = None

    def _apply(self, settings: NodeSettings) -> None:
        if self._pipeline:
            self._pipeline.update(with_frames(settings))
        self._mount.update(settings)

    def _locked(self) -> str:
        return "deactivate and clean up the node, then configure it" if self._pipeline else ""

    def _report(self) -> Iterator[Status]:
        yield self._model_status()
        if self._pipeline and self.state == "active":
            yield from self._worker.report(self._pipeline)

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
