"""A lifecycle node that explains its failures and survives wrong requests."""

from collections.abc import Callable
from typing import Any

from lifecycle_msgs.srv import ChangeState
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.lifecycle import LifecycleNode, TransitionCallbackReturn

from mono_depth_ros.errors import InputError


def explain(error: Exception) -> str:
    """An InputError's own words; any other is named, being a fault of ours or a library's."""
    return str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"


class SturdyLifecycleNode(LifecycleNode):
    """rclpy's own swallows a transition's exception, and dies of an invalid request by id."""

    def __init__(self, name: str):
        super().__init__(name)
        self.failure = ""
        service = next(service for service in self.services if service.srv_type is ChangeState)
        self._change_state, service.callback = service.callback, self._on_change_state

    @property
    def state(self) -> str:
        return self._state_machine.current_state[1]

    def attempt(self, transition: str, action: Callable[[], None]) -> TransitionCallbackReturn:
        """Run a transition's work. After a failure the state is unchanged, so it can be retried."""
        try:
            action()
        except Exception as error:
            self.failure = f"Could not {transition}: {explain(error)}"
            self.get_logger().error(self.failure)
            return TransitionCallbackReturn.FAILURE
        self.failure = ""
        return TransitionCallbackReturn.SUCCESS

    def start(self) -> None:
        """Configure and activate, or end the process."""
        for trigger in (self.trigger_configure, self.trigger_activate):
            if trigger() != TransitionCallbackReturn.SUCCESS:
                raise SystemExit(1)

    def _on_change_state(self, request: Any, response: Any) -> Any:
        try:
            return self._change_state(request, response)
        except rclpy_implementation.RCLError:
            self.get_logger().warning(
                f"Refused transition {request.transition.id}, which does not start from "
                f"{self.state}; `ros2 lifecycle list` shows those that do"
            )
            response.success = False
            return response
