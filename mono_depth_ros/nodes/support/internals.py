"""Every use of what rclpy does not make public. Check this file against a new distribution."""

from typing import Any

from lifecycle_msgs.srv import ChangeState
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.lifecycle import LifecycleNode
from rclpy.node import Node
from rclpy.subscription import Subscription

# Whether a message comes with its sequence number, which on Humble it does not.
NUMBERED = hasattr(Subscription, "CallbackType")


def take_message(subscription: Subscription) -> tuple[Any, int | None] | None:
    """The oldest waiting message and its sequence number, without the executor."""
    with subscription.handle:
        taken = subscription.handle.take_message(subscription.msg_type, subscription.raw)
    if taken is None:
        return None
    message, info = taken
    return message, info.get("publication_sequence_number")


def wait_for_message(node: Node, subscription: Subscription, seconds: float) -> bool:
    """Block until there is a message to take, or else return False. Other threads run meanwhile."""
    with node.context.handle, subscription.handle:
        ready = rclpy_implementation.WaitSet(1, 0, 0, 0, 0, 0, node.context.handle)
        index = ready.add_subscription(subscription.handle)
        ready.wait(int(max(seconds, 0) * 1e9))  # A negative time would mean for ever.
        return ready.is_ready("subscription", index)


def lifecycle_state(node: LifecycleNode) -> str:
    return node._state_machine.current_state[1]


def refuse_invalid_transitions(node: LifecycleNode) -> None:
    """Make change_state answer "no" to an invalid id, of which rclpy's own node dies."""
    service = next(service for service in node.services if service.srv_type is ChangeState)
    change_state = service.callback

    def guarded(request: Any, response: Any) -> Any:
        try:
            return change_state(request, response)
        except rclpy_implementation.RCLError:
            node.get_logger().warning(
                f"Refused transition {request.transition.id}, which does not start from "
                f"{lifecycle_state(node)}; `ros2 lifecycle list` shows those that do"
            )
            response.success = False
            return response

    service.callback = guarded
