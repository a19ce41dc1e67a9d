"""Keeps a sensor connected through faults."""

import math
import time
from pathlib import Path

from mono_depth_ros.power.hwmon import Hwmon
from mono_depth_ros.power.ina226 import Ina226
from mono_depth_ros.power.integral import longest_step
from mono_depth_ros.power.sensor import Sample, Sensor, SensorError
from mono_depth_ros.power.settings import SensorSettings

RETRY_SECONDS = 0.5
_SLOW_READS = 2  # In a row. One may be this computer stalling.


class Probe:
    """Gives each conversion once, and one all-NaN sample for each failed attempt."""

    def __init__(self, settings: SensorSettings) -> None:
        self.settings = settings
        chip = (settings.i2c_bus, settings.i2c_address, settings.shunt_ohms, settings.rate)
        self.sensor: Sensor = (
            Hwmon(Path(settings.hwmon_root), *chip) if settings.source == "hwmon" else Ina226(*chip)
        )
        self.fault: str | None = None
        """Cause and remedy, from a failure until the next good reading."""
        self._connected = False
        self._retry_at = 0.0
        self._slow_reads = 0

    def connect(self) -> None:
        """Open the sensor now, or raise SensorError."""
        try:
            self.sensor.open()
        except SensorError:
            self.close()
            raise
        self._connected = True

    def poll(self) -> Sample | None:
        try:
            if not self._connected:
                if time.monotonic() < self._retry_at:
                    return None
                self.connect()
            sample = self._timed_read()
        except SensorError as error:
            self.close()
            self.fault = str(error)
            now = time.monotonic()
            self._retry_at = now + RETRY_SECONDS
            return Sample(now, math.nan, math.nan)
        if sample is not None:
            self.fault = None
        return sample

    def close(self) -> None:
        self.sensor.close()
        self._connected = False

    def _timed_read(self) -> Sample | None:
        """Samples that come too far apart count for no energy, so slow reading is a fault."""
        start = time.monotonic()
        if (sample := self.sensor.read()) is None:
            return None
        seconds = time.monotonic() - start
        limit = longest_step(max(self.sensor.period, 1 / self.settings.rate)) / 2
        self._slow_reads = self._slow_reads + 1 if seconds > limit else 0
        if self._slow_reads >= _SLOW_READS:
            raise SensorError(
                f"Reading the {self.sensor.hardware_id} takes over {limit:.2g} s, too slow to "
                "count energy. Check the I2C wires, the pull-up resistors and the other devices "
                "on the bus, or lower rate."
            )
        return sample
