"""When an autopilot must hear nothing: it takes any message as proof of a healthy sensor."""

import math
import time

import numpy as np
from rcl_interfaces.srv import GetParameters
from rclpy.client import Client
from rclpy.node import Node
from rclpy.task import Future

from mono_depth_ros.perception.products.scan import Scan

SECTORS_TOPIC, NEAREST_TOPIC = "obstacle/send", "nearest"
BODY_FRAME = "BODY_FRD"
_OBSTACLE_PLUGIN, _DISTANCE_PLUGIN = "obstacle", "distance_sensor"  # MAVROS's node names.
_POLL_PERIOD = 1.0


class AutopilotLink:
    """Decides which obstacle messages go out."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._plugins: dict[str, _MavFrame] = {}
        self._nearest_goes_to_mavros = False
        self._told_blind: set[str] = set()
        self._polled = -math.inf

    @property
    def problem(self) -> str:
        """Why `obstacle/send` is held back, or an empty string."""
        for name, plugin in list(self._plugins.items()):
            if plugin.value not in ("", BODY_FRAME):
                return (
                    f"nothing is sent on {SECTORS_TOPIC}: MAVROS's mav_frame is {plugin.value}, "
                    f"which would turn the sectors; run `ros2 param set {name} mav_frame "
                    f"{BODY_FRAME}`"
                )
        return ""

    def poll(self) -> None:
        """Look for MAVROS among the subscribers, and read its `mav_frame` back. Never waits."""
        if time.monotonic() - self._polled < _POLL_PERIOD:
            return
        self._polled = time.monotonic()
        for name in self._subscribers(SECTORS_TOPIC, _OBSTACLE_PLUGIN) - self._plugins.keys():
            client = self._node.create_client(GetParameters, f"{name}/get_parameters")
            self._plugins[name] = _MavFrame(client)
        for plugin in self._plugins.values():
            plugin.ask()
        self._nearest_goes_to_mavros = bool(self._subscribers(NEAREST_TOPIC, _DISTANCE_PLUGIN))

    def admits(self, topic: str, scan: Scan, finite_far: bool) -> bool:
        """A blind node says "unknown" to an autopilot once, and then lets its timeout run."""
        if topic == SECTORS_TOPIC and self.problem:
            return False
        to_mavros = finite_far or self._nearest_goes_to_mavros
        to_autopilot = topic == SECTORS_TOPIC or (topic == NEAREST_TOPIC and to_mavros)
        if not (to_autopilot and scan.blind and np.isnan(scan.ranges).all()):
            self._told_blind.discard(topic)
            return True
        first = topic not in self._told_blind
        self._told_blind.add(topic)
        return first

    def _subscribers(self, topic: str, plugin: str) -> set[str]:
        """The full names of the nodes of that MAVROS plugin which subscribe to `topic`."""
        found = self._node.get_subscriptions_info_by_topic(self._node.resolve_topic_name(topic))
        return {f"{s.node_namespace.rstrip('/')}/{plugin}" for s in found if s.node_name == plugin}


class _MavFrame:
    """The parameter of one obstacle plugin. `value` is empty while it is not known."""

    def __init__(self, client: Client) -> None:
        self.value = ""
        self._client = client
        self._pending: Future | None = None

    def ask(self) -> None:
        if self._pending is not None and not self._pending.done():
            self._client.remove_pending_request(self._pending)
        self._pending = None
        if not self._client.service_is_ready():
            self.value = ""
            return
        self._pending = self._client.call_async(GetParameters.Request(names=["mav_frame"]))
        self._pending.add_done_callback(self._answered)

    def _answered(self, future: Future) -> None:
        if (response := future.result()) is not None:
            self.value = response.values[0].string_value if response.values else ""
