"""A lifecycle node that explains its failures and survives wrong requests."""

from collections.abc import Callable

from rclpy.lifecycle import LifecycleNode, TransitionCallbackReturn

from mono_depth_ros.errors import InputError
from mono_depth_ros.nodes.support import internals


def explain(error: Exception) -> str:
    """An InputError's own words; any other is named, being a fault of ours or a library's."""
    return str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"


class SturdyLifecycleNode(LifecycleNode):
    """rclpy's own swallows a transition's exception, and dies of an invalid request by id."""

    def __init__(self, name: str):
        super().__init__(name)
        self.failure = ""
        internals.refuse_invalid_transitions(self)

    @property
    def state(self) -> str:
        return internals.lifecycle_state(self)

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
