"""The settings of the sensor and of the power node, declared once."""

from dataclasses import dataclass

from mono_depth_ros.errors import InputError
from mono_depth_ros.perception.declared import Declared, setting


@dataclass(frozen=True)
class SensorSettings(Declared):
    source: str = setting(
        "i2c",
        "i2c reads the chip itself; hwmon reads the kernel's ina2xx driver",
        choices=("i2c", "hwmon"),
        live=False,
    )
    i2c_bus: int = setting(1, "The N of /dev/i2c-N", limits=(0, 65535), live=False)
    i2c_address: int = setting(0x40, "0x40 to 0x4F", limits=(0x40, 0x4F), live=False)
    shunt_ohms: float = setting(
        0.0, "The shunt's resistance; required. R002 is 0.002", limits=(0, 100), live=False
    )
    hwmon_root: str = setting("/sys/class/hwmon", "Where hwmon devices are listed", live=False)
    rate: float = setting(2000.0, "Samples a second", limits=(1, 3500), live=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.shunt_ohms < 1e-6:
            raise InputError(
                "shunt_ohms is required, because every current depends on it. Read it off the "
                "large resistor on the sensor's board: R100 is 0.1, R010 is 0.01, R002 is 0.002."
            )


@dataclass(frozen=True)
class PowerSettings(SensorSettings):
    rate: float = setting(
        10.0, "Samples, and messages on power, a second", limits=(1, 200), live=False
    )
    min_voltage: float = setting(0.0, "WARN below this many volts; 0 is unset", limits=(0, 36))
    max_current: float = setting(
        0.0, "WARN above this many amperes, either way; 0 is unset", limits=(0, 10000)
    )
    depth_node: str = setting(
        "mono_depth", "The node whose frames are counted; a leading / leaves this namespace"
    )
    frame_id: str = setting("", "The frame_id of the messages on power")
