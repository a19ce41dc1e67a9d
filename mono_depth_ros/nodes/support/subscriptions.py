"""Subscriptions that suit whatever publishes, and never wake the executor."""

from collections.abc import Iterator
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from mono_depth_ros.nodes.support import internals


class Unwatched(ReentrantCallbackGroup):
    """Keeps its entities out of the executor's wait set, which rclpy rebuilds for each callback."""

    def can_execute(self, entity: object) -> bool:
        return False


class MatchedSubscription:
    """A subscription with the strongest QoS that all its publishers offer. For one thread's use.

    A best-effort one loses most large frames of a reliable camera, and a reliable one hears
    nothing of a best-effort camera. `latched` is instead always reliable and transient local.

    DDS stores up to `depth` messages until `take`. A callback for each would cost a turn of
    rclpy's executor, which takes as long as a small network. `raw` leaves them serialised.
    """

    def __init__(
        self,
        node: Node,
        message_type: type,
        topic: str,
        depth: int = 1,
        raw: bool = False,
        latched: bool = False,
    ):
        self.topic = topic
        self.publishers = 0
        self.missed = 0
        self._sequence: int | None = None
        self._raw = raw
        self._latched = latched
        self._node = node
        self._type = message_type
        self._depth = depth
        self._subscription: Any = None
        self._policies: tuple[bool, bool] | None = None

    @property
    def is_open(self) -> bool:
        return self._subscription is not None

    @property
    def reliability(self) -> str:
        if (policies := self._policies) is None:
            return "not subscribed"
        return "reliable" if policies[0] else "best effort"

    def open(self) -> None:
        """Subscribe, or subscribe again if the publishers now call for another QoS."""
        offers = [info.qos_profile for info in self._node.get_publishers_info_by_topic(self.topic)]
        reliable = all(offer.reliability != ReliabilityPolicy.BEST_EFFORT for offer in offers)
        latched = {offer.durability for offer in offers} == {DurabilityPolicy.TRANSIENT_LOCAL}
        policies = (True, True) if self._latched else (reliable, latched)
        if policies != self._policies:
            self.close()
            self._subscribe(*policies)
        self.publishers = len(offers)

    def _subscribe(self, reliable: bool, latched: bool) -> None:
        qos = QoSProfile(
            depth=self._depth,
            reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
            durability=DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
        )
        self._subscription = self._node.create_subscription(
            self._type,
            self.topic,
            lambda message: None,
            qos,
            callback_group=Unwatched(),
            raw=self._raw,
        )
        self._policies = reliable, latched

    def close(self) -> None:
        if self._subscription is not None:
            self._node.destroy_subscription(self._subscription)
        self._subscription = self._policies = self._sequence = None
        self.publishers = 0

    def take(self) -> Iterator[Any]:
        """Yield the messages that have come since the last call, oldest first."""
        for _ in range(self._depth if self.is_open else 0):
            if (taken := internals.take_message(self._subscription)) is None:
                return
            message, sequence = taken
            if sequence and self._sequence and self.publishers == 1:
                self.missed += max(sequence - self._sequence - 1, 0)
            self._sequence = sequence
            yield message

    def wait(self, seconds: float) -> bool:
        """Block until there is a message to take, or else return False."""
        return internals.wait_for_message(self._node, self._subscription, seconds)
