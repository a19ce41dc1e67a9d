"""REP 107 statuses on /diagnostics."""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.timer import Timer

OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR


@dataclass(frozen=True)
class Status:
    """The state of one part of a node."""

    part: str
    level: bytes
    message: str
    values: dict[str, object] = field(default_factory=dict)


class Rate:
    """A running count, and how fast it has grown since it was last read."""

    def __init__(self) -> None:
        self.count = 0
        self._read = 0, time.monotonic()

    def read(self) -> float:
        (count, then), self._read = self._read, (self.count, time.monotonic())
        return (self.count - count) / max(self._read[1] - then, 1e-9)


def steady_timer(node: Node, period: float, callback: Callable[[], None]) -> Timer:
    """Return a timer that neither stalls nor jumps with simulated or system time."""
    return node.create_timer(period, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))


class Diagnostics:
    """Publishes what `report` returns once a second, named `namespace/node: part`."""

    def __init__(self, node: Node, report: Callable[[], Iterable[Status]], hardware_id: str):
        self.hardware_id = hardware_id
        self._node = node
        self._report = report
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        steady_timer(node, 1.0, self.publish)

    def publish(self) -> None:
        name = self._node.get_fully_qualified_name().lstrip("/")
        array = DiagnosticArray()
        array.header.stamp = self._node.get_clock().now().to_msg()
        array.status = [
            DiagnosticStatus(
                name=f"{name}: {status.part}",
                level=status.level,
                message=status.message,
                hardware_id=self.hardware_id,
                values=[KeyValue(key=k, value=str(v)) for k, v in status.values.items()],
            )
            for status in self._report()
        ]
        self._publisher.publish(array)
