"""ROS parameters from a settings declaration: validate, then apply."""

from array import array
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from rcl_interfaces.msg import (
    FloatingPointRange,
    IntegerRange,
    ParameterDescriptor,
    SetParametersResult,
)
from rclpy.node import Node
from rclpy.parameter import Parameter

from mono_depth_ros.errors import InputError
from mono_depth_ros.perception.declared import Declared, Spec

T = TypeVar("T", bound=Declared)


class Parameters(Generic[T]):
    """Declares a parameter for each `setting` of a dataclass, and keeps `values` current.

    `apply` sees each change before it is accepted, and may refuse it with an InputError.
    `locked` says why a setting that is not live cannot change now, or nothing if it can.
    """

    def __init__(
        self,
        node: Node,
        declaration: type[T],
        apply: Callable[[T], None] = lambda values: None,
        locked: Callable[[], str] = lambda: "restart the node with the new value",
    ):
        self._declaration = declaration
        self._logger = node.get_logger()
        self._apply = apply
        self._locked = locked
        self._specs = {spec.name: spec for spec in declaration.specs()}
        self.values = declaration(**{n: _declare(node, spec) for n, spec in self._specs.items()})
        node.add_on_set_parameters_callback(self._on_set)

    def _on_set(self, parameters: list[Parameter]) -> SetParametersResult:
        old = vars(self.values)
        changes = {p.name: _plain(p.value) for p in parameters if p.name in self._specs}
        try:
            values = self._declaration(**{**old, **changes})
            for name in changes:
                changed = getattr(values, name) != old[name]
                if changed and not self._specs[name].live and (remedy := self._locked()):
                    raise InputError(f"{name} cannot change now; {remedy}")
            if changes:
                self._apply(values)
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        self.values = values
        for name in changes:
            self._logger.info(f"{name} is now {getattr(values, name)!r}")
        return SetParametersResult(successful=True)


def _declare(node: Node, spec: Spec) -> Any:
    # The declaration checks types: ROS itself would refuse `max_rate: 10` for not being 10.0.
    descriptor = ParameterDescriptor(description=spec.description, dynamic_typing=True)
    if spec.choices:
        descriptor.additional_constraints = "One of: " + ", ".join(map(str, spec.choices))
    if spec.limits:
        kind = int if isinstance(spec.default, int) else float
        limits = {"from_value": kind(spec.limits[0]), "to_value": kind(spec.limits[1])}
        if kind is int:
            descriptor.integer_range = [IntegerRange(**limits)]
        else:
            descriptor.floating_point_range = [FloatingPointRange(**limits)]
    default = list(spec.default) if isinstance(spec.default, tuple) else spec.default
    return _plain(node.declare_parameter(spec.name, default, descriptor).value)


def _plain(value: Any) -> Any:
    return list(value) if isinstance(value, array) else value
