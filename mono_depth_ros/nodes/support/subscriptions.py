"""Subscriptions that suit whatever publishes, and cost nothing between frames."""

from collections.abc import Callable, Iterator
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription

# Whether a message comes with its sequence number, which on Humble it does not.
NUMBERED = hasattr(Subscription, "CallbackType")


class Unwatched(ReentrantCallbackGroup):
    """Keeps its entities out of the wait set, which rclpy rebuilds for each callback."""

    def can_execute(self, entity: object) -> bool:
        return False


class MatchedSubscription:
    """A subscription with the strongest QoS that all its publishers offer.

    A best-effort one loses most large frames of a reliable camera, and a reliable one hears
    nothing of a best-effort camera. Without a callback, its messages wait for `take`, so that
    a 200 Hz sensor does not wake the node 200 times. `raw` leaves them serialised.
    """

    def __init__(
        self,
        node: Node,
        message_type: type,
        topic: str,
        depth: int = 1,
        callback: Callable[[Any], None] | None = None,
        raw: bool = False,
    ):
        self.topic = topic
        self.publishers = 0
        self.missed = 0
        self._sequence: int | None = None
        self._raw = raw
        self._node = node
        self._type = message_type
        self._depth = depth
        self._callback = callback
        self._subscription: Any = None
        self._policies: tuple[bool, bool] | None = None

    @property
    def is_open(self) -> bool:
        return self._subscription is not None

    @property
    def reliability(self) -> str:
        if self._policies is None:
            return "not subscribed"
        return "reliable" if self._policies[0] else "best effort"

    def open(self) -> None:
        """Subscribe, or subscribe again if the publishers now call for another QoS."""
        offers = [info.qos_profile for info in self._node.get_publishers_info_by_topic(self.topic)]
        reliable = all(offer.reliability != ReliabilityPolicy.BEST_EFFORT for offer in offers)
        latched = {offer.durability for offer in offers} == {DurabilityPolicy.TRANSIENT_LOCAL}
        if (reliable, latched) != self._policies:
            self.close()
            self._subscribe(reliable, latched)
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
            self._deliver_numbered if NUMBERED else self._deliver,
            qos,
            callback_group=None if self._callback else Unwatched(),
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
            with self._subscription.handle:
                taken = self._subscription.handle.take_message(self._type, self._raw)
            if taken is None:
                return
            self._count(taken[1])
            yield taken[0]

    def wait(self, seconds: float) -> bool:
        """Block until there is a message to take, or else return False."""
        with self._node.context.handle, self._subscription.handle:
            ready = rclpy_implementation.WaitSet(1, 0, 0, 0, 0, 0, self._node.context.handle)
            index = ready.add_subscription(self._subscription.handle)
            ready.wait(int(seconds * 1e9))
            return ready.is_ready("subscription", index)

    def _deliver(self, message: Any) -> None:
        if self._callback:
            self._callback(message)

    def _deliver_numbered(self, message: Any, info: dict[str, Any]) -> None:
        self._count(info)
        self._deliver(message)

    def _count(self, info: dict[str, Any]) -> None:
        previous, self._sequence = self._sequence, info.get("publication_sequence_number")
        if previous and self._sequence and self.publishers == 1:
            self.missed += max(self._sequence - previous - 1, 0)
