"""Publishes an INA226's readings as BatteryState and as diagnostics."""

import math
import posixpath
import time

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import BatteryState

from mono_depth_ros.nodes.support.diagnostics import (
    ERROR,
    OK,
    WARN,
    Diagnostics,
    Status,
    steady_timer,
)
from mono_depth_ros.nodes.support.keys import FRAMES_PROCESSED
from mono_depth_ros.nodes.support.parameters import Parameters
from mono_depth_ros.power.integral import longest_step
from mono_depth_ros.power.meter import Interval, Meter
from mono_depth_ros.power.probe import Probe
from mono_depth_ros.power.sensor import Sample, saturation_advice
from mono_depth_ros.power.settings import PowerSettings

FLOATING_VOLTS = 0.5


class PowerNode(Node):
    def __init__(self) -> None:
        super().__init__("power_monitor")
        self._parameter_set = Parameters(self, PowerSettings)
        self._probe = Probe(self._settings)
        self._meter = Meter(time.monotonic())
        self._latest: Sample | None = None  # None while there is no reading.
        self._passed_fault: str | None = None  # Even a short fault is reported once.
        self._logged = ""
        self._publisher = self.create_publisher(BatteryState, "power", 10)
        self._diagnostics = Diagnostics(self, self._report, self._probe.sensor.hardware_id)
        # Depth's frame count comes from its diagnostics, as reading a depth topic would keep an
        # otherwise idle depth node busy.
        any_publisher = QoSProfile(depth=50, reliability=ReliabilityPolicy.BEST_EFFORT)
        self.create_subscription(DiagnosticArray, "/diagnostics", self._on_statuses, any_publisher)
        steady_timer(self, 1 / self._settings.rate, self._poll)
        self._poll()

    def destroy_node(self) -> None:
        self._probe.close()
        super().destroy_node()

    @property
    def _settings(self) -> PowerSettings:
        return self._parameter_set.values

    def _poll(self) -> None:
        sample = self._probe.poll()
        if sample is None:
            return
        self._meter.add(sample)
        fault = self._probe.fault
        if not fault or self._latest:  # One message of NaN marks where the readings stop.
            self._publish(sample)
        self._latest = None if fault else sample
        self._passed_fault = fault or self._passed_fault
        if fault and fault != self._logged:
            self.get_logger().error(fault)
        elif self._logged and not fault:
            self.get_logger().info("The sensor is back.")
        self._logged = fault or ""

    def _publish(self, sample: Sample) -> None:
        message = BatteryState(
            voltage=sample.volts,
            current=0.0 - sample.amperes,  # ROS counts discharge as negative.
            temperature=math.nan,
            charge=math.nan,
            capacity=math.nan,
            design_capacity=math.nan,
            percentage=math.nan,
            present=not math.isnan(sample.volts),
        )
        if sample.amperes > 0:
            message.power_supply_status = BatteryState.POWER_SUPPLY_STATUS_DISCHARGING
        elif sample.amperes < 0:
            message.power_supply_status = BatteryState.POWER_SUPPLY_STATUS_CHARGING
        message.header.stamp = self.get_clock().now().to_msg()
        message.header.frame_id = self._settings.frame_id
        self._publisher.publish(message)

    def _on_statuses(self, message: DiagnosticArray) -> None:
        depth = posixpath.join(self.get_namespace(), self._settings.depth_node).lstrip("/")
        for status in message.status:
            if status.name.startswith(f"{depth}: "):
                for pair in status.values:
                    if pair.key == FRAMES_PROCESSED and pair.value.isdecimal():
                        self._meter.count_frames(time.monotonic(), int(pair.value))

    def _report(self) -> list[Status]:
        now, meter, sensor = time.monotonic(), self._meter, self._probe.sensor
        interval = meter.summarise(now, longest_step(max(sensor.period, 1 / self._settings.rate)))
        latest = self._latest or Sample(now, math.nan, math.nan)
        values = {
            "voltage (V)": latest.volts,
            "current (A)": latest.amperes,
            "power (W)": latest.watts,
            "mean power (W)": meter.total.mean_watts,
            "peak power (W)": meter.peak_watts,
            "energy (J)": meter.total.joules,
            "measured time (s)": meter.total.seconds,
            "sample rate (Hz)": interval.sample_rate,
            "energy per frame (J)": meter.joules_per_frame(now) if self._latest else None,
        }
        known = {k: f"{v:.4f}" for k, v in values.items() if v is not None and not math.isnan(v)}
        level, message = self._judge(interval)
        self._passed_fault = None
        self._diagnostics.hardware_id = sensor.hardware_id
        return [Status("supply", level, message, dict(known))]

    def _judge(self, interval: Interval) -> tuple[bytes, str]:
        """The state over the whole interval, so that a short dip or surge is not missed."""
        settings = self._settings
        if self._probe.fault:
            return ERROR, self._probe.fault
        if self._latest is None:
            return WARN, "Waiting for the first conversion"
        readings = interval.readings or [self._latest]
        if any(sample.saturated for sample in readings):
            return ERROR, saturation_advice(settings.shunt_ohms)
        if self._passed_fault:
            return ERROR, f"Reading again after a gap. {self._passed_fault}"
        volts = min(sample.volts for sample in readings)
        amperes = max(abs(sample.amperes) for sample in readings)
        problems = []
        if volts < settings.min_voltage:
            problems.append(f"Low voltage: {volts:.2f} V, below {settings.min_voltage:g} V")
        elif volts < FLOATING_VOLTS:
            problems.append(f"Only {volts:.2f} V: connect the sensor's VBUS pin to the supply")
        if 0 < settings.max_current < amperes:
            problems.append(f"High current: {amperes:.2f} A, above {settings.max_current:g} A")
        if problems:
            return WARN, "; ".join(problems)
        return OK, f"{self._latest.watts:.2f} W at {self._latest.volts:.2f} V"
