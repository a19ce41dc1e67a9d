# Parameters of power_node, at their defaults. docs/power.md describes them.
/**:
  ros__parameters:
    # Required. Read it off the large resistor on the sensor's board: R002 is 0.002.
    # shunt_ohms: 0.002

    source: i2c  # or hwmon, if the kernel's ina2xx driver holds the chip
    i2c_bus: 1
    i2c_address: 0x40
    hwmon_root: /sys/class/hwmon
    rate: 10.0

    # WARN below these volts, and above these amperes. 0 leaves a limit unset.
    min_voltage: 0.0
    max_current: 0.0

    depth_node: mono_depth
    frame_id: ""
