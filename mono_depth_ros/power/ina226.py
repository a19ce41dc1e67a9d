"""An INA226 on an I2C bus.

Current comes from the shunt voltage, so the chip's calibration register, which overflows for
small shunts and is lost on a reset, is never used.
"""

import errno
import fcntl
import math
import time
from itertools import combinations_with_replacement

from smbus2 import SMBus

from mono_depth_ros.power.sensor import AVERAGES, CLOCK_TOLERANCE, Sample, SensorError

_CONFIGURATION, _SHUNT, _BUS, _FLAGS, _MAKER, _DIE = 0x00, 0x01, 0x02, 0x06, 0xFE, 0xFF
_TEXAS_INSTRUMENTS, _INA226 = 0x5449, 0x226
_CONTINUOUS = 0x4007
_CONVERSION_READY = 0x0008
_CONVERSION_MICROSECONDS = (140, 204, 332, 588, 1100, 2116, 4156, 8244)
_SHUNT_VOLTS_PER_BIT, _BUS_VOLTS_PER_BIT = 2.5e-6, 1.25e-3
_FULL_SCALE = 0x7FFF
_RECHECK_SECONDS = 1.0


def configuration_for(rate: float) -> tuple[int, float]:
    """The configuration word and its period: the longest average that still keeps up `rate`.

    The chip then watches the load all the time, and little falls between two samples.
    """
    choices = [
        (
            count * (bus_time + shunt_time) * 1e-6,
            _CONTINUOUS | averages << 9 | bus << 6 | shunt << 3,
        )
        for averages, count in enumerate(AVERAGES)
        for (bus, bus_time), (shunt, shunt_time) in combinations_with_replacement(
            enumerate(_CONVERSION_MICROSECONDS), 2
        )
    ]
    period, word = max((c for c in choices if c[0] <= 1 / rate), default=min(choices))
    return word, period


class Ina226:
    def __init__(self, bus: int, address: int, shunt_ohms: float, rate: float) -> None:
        self._number, self._address, self._shunt_ohms = bus, address, shunt_ohms
        self._device = f"/dev/i2c-{bus}"
        self._bus = SMBus()
        self._configuration, self.period = configuration_for(rate)
        self._checked = self._converted = 0.0
        self._possible_repeat: int | None = None
        self.hardware_id = f"INA226 at {address:#04x} on {self._device}"

    def open(self) -> None:
        try:
            self._bus.open(self._device)
            self._claim()
            maker, die = self._register(_MAKER), self._register(_DIE)
            if (maker, die >> 4) != (_TEXAS_INSTRUMENTS, _INA226):
                raise SensorError(
                    f"The chip at {self._address:#04x} on {self._device} has the IDs "
                    f"{maker:#06x} and {die:#06x}; an INA226 has 0x5449 and 0x2260. "
                    "Check i2c_address and the marking on the chip."
                )
            word = list(self._configuration.to_bytes(2, "big"))
            self._bus.write_i2c_block_data(self._address, _CONFIGURATION, word)
        except OSError as error:
            raise self._explain(error) from error
        self._checked = self._converted = time.monotonic()
        self._possible_repeat = None

    def read(self) -> Sample | None:
        try:
            self._recheck()
            asked = time.monotonic()
            if not self._register(_FLAGS) & _CONVERSION_READY:
                self._possible_repeat = None
                if asked - self._converted > _RECHECK_SECONDS + 2 * self.period:
                    raise SensorError(
                        f"The {self.hardware_id} finishes no conversions. Check its supply, "
                        "and stop other programs that read it."
                    )
                return None
            bus, now, shunt = self._conversion()
            # A conversion that ends between the flag's read and the data's is read early, and
            # raises the flag again. Where there is time, a second look at the flag settles that.
            settled = time.monotonic() - asked < self.period / 2
            if settled and self._register(_FLAGS) & _CONVERSION_READY:
                bus, now, shunt = self._conversion()
                settled = time.monotonic() - asked < self.period / CLOCK_TOLERANCE
        except OSError as error:
            raise self._explain(error) from error
        if bus >= _FULL_SCALE:
            raise SensorError(
                f"The {self.hardware_id} gives the bus voltage {bus:#06x}, past its range. "
                "Check the I2C wires, and that VBUS has at most 36 V."
            )
        # If it is not settled, only a lowered flag, a new value or a whole period rules it out.
        if shunt == self._possible_repeat and now - self._converted < self.period * CLOCK_TOLERANCE:
            return None
        self._possible_repeat, self._converted = None if settled else shunt, time.monotonic()
        bits = shunt - 0x10000 if shunt & 0x8000 else shunt
        amperes = bits * _SHUNT_VOLTS_PER_BIT / self._shunt_ohms
        return Sample(
            now, bus * _BUS_VOLTS_PER_BIT, amperes if abs(bits) < _FULL_SCALE else math.nan
        )

    def close(self) -> None:
        self._bus.close()
        self._bus = SMBus()  # Old smbus2 releases remember the selected address after a close.

    def _conversion(self) -> tuple[int, float, int]:
        """The bus register, the time, and the shunt register."""
        return self._register(_BUS), time.monotonic(), self._register(_SHUNT)

    def _register(self, register: int) -> int:
        high, low = self._bus.read_i2c_block_data(self._address, register, 2)
        return high << 8 | low

    def _claim(self) -> None:
        """Lock this address: two readers would take each other's conversions."""
        assert self._bus.fd is not None
        try:
            fcntl.lockf(self._bus.fd, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, self._address)
        except (BlockingIOError, PermissionError):
            raise SensorError(
                f"Another power_node or energy command is reading the {self.hardware_id}. "
                "Stop that one first."
            ) from None

    def _recheck(self) -> None:
        now = time.monotonic()
        if now - self._checked < _RECHECK_SECONDS:
            return
        self._checked = now
        if (found := self._register(_CONFIGURATION)) != self._configuration:
            raise SensorError(
                f"The {self.hardware_id} lost its settings ({found:#06x}, not "
                f"{self._configuration:#06x}). Check its supply, and stop other programs that "
                "write to it."
            )

    def _explain(self, error: OSError) -> SensorError:
        if error.errno == errno.ENOENT:
            return SensorError(
                f"{self._device} does not exist. Enable I2C (raspi-config, or modprobe i2c-dev), "
                "or set i2c_bus to one that 'i2cdetect -l' lists."
            )
        if error.errno in (errno.EACCES, errno.EPERM):
            return SensorError(
                f"No permission to open {self._device}. Run 'sudo usermod -aG i2c $USER' and "
                "log in again."
            )
        if error.errno == errno.EBUSY:
            return SensorError(
                f"A kernel driver holds {self._address:#04x} on {self._device}. "
                "Set source to hwmon."
            )
        return SensorError(
            f"No answer from {self._address:#04x} on {self._device} ({error.strerror}). Check the "
            f"sensor's wires and supply, and its address with 'i2cdetect -y {self._number}'."
        )
