"""The driver and unmodified smbus2, in a child process, against the simulated chip."""

import errno
import json
import math
import subprocess

import pytest
from power_rig import simulated_chip

from mono_depth_ros.power.ina226 import configuration_for

# Evaluates each line that it is sent, and prints the result as JSON.
READER = """
import json, sys, time
from mono_depth_ros.power.probe import Probe
from mono_depth_ros.power.settings import SensorSettings

probe = None

def use(**settings):
    global probe
    if probe:
        probe.close()
    probe = Probe(SensorSettings(**{"shunt_ohms": 0.002, "rate": 500, **settings}))

def poll():
    while (sample := probe.poll()) is None:
        time.sleep(0.001)
    return {**sample._asdict(), "saturated": sample.saturated, "fault": probe.fault}

def until_fault():
    while not (sample := poll())["fault"]:
        pass
    return sample

for line in sys.stdin:
    print(json.dumps(eval(line)), flush=True)
"""


@pytest.fixture
def chip():
    with simulated_chip() as chip:
        yield chip


@pytest.fixture
def start_reader(chip):
    children = []

    def start():
        child = chip.python("-c", READER, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        children.append(child)

        def ask(expression):
            print(expression, file=child.stdin, flush=True)
            return json.loads(child.stdout.readline())

        return ask

    yield start
    for child in children:
        child.kill()
        child.communicate()


@pytest.fixture
def ask(start_reader):
    return start_reader()


def test_register_values(chip, ask):
    for shunt, ohms, amperes in [
        (0xFF38, 0.002, -0.25),
        (4000, 0.002, 5.0),  # A calibration word for 5 A would overflow its 15 bits.
        (0x7FFE, 0.1, 0.81915),
        (0, 0.1, 0),
    ]:
        chip.set(shunt=shunt, bus=0x2580, die=0x2261)
        sample = ask(f"use(shunt_ohms={ohms}) or poll()")
        assert (sample["volts"], sample["amperes"]) == pytest.approx((12.0, amperes))
    for shunt in (0x7FFF, 0x8000):
        chip.set(shunt=shunt)
        sample = ask("use(shunt_ohms=0.1) or poll()")
        assert sample["saturated"] and math.isnan(sample["amperes"]) and sample["volts"] == 12


def test_the_chip_is_set_to_suit_the_rate(chip, ask):
    for rate in (10, 2000):
        ask(f"use(rate={rate}) or poll()")
        assert 0.9 / rate < chip.set()["period"] <= 1 / rate


def test_every_rate_has_a_near_period():
    for rate in range(1, 3500, 13):
        word, period = configuration_for(rate)
        assert 0.6 / rate < period <= 1 / rate
        assert word & 0xF007 == 0x4007


@pytest.mark.parametrize(("rate", "delay"), [(2000, 0), (200, 0.001)])
def test_no_conversion_is_read_twice(chip, ask, rate, delay):
    chip.set(numbered=True, delay=delay)
    samples = ask(f"use(shunt_ohms=2.5e-6, rate={rate}) or [poll() for _ in range(150)]")
    for key in ("amperes", "seconds"):
        values = [sample[key] for sample in samples]
        assert values == sorted(set(values))


def test_a_conversion_that_ends_in_mid_read_is_not_read_again(chip, ask):
    chip.set(numbered=True, race=True)
    samples = ask("use(shunt_ohms=2.5e-6, rate=10) or [poll() for _ in range(4)]")
    numbers = [sample["amperes"] for sample in samples]
    assert numbers == sorted(set(numbers))


def test_faults_name_their_remedy_and_give_no_reading(chip, ask):
    healthy = {key: chip.set()[key] for key in ("errno", "busy", "maker", "die", "bus")}
    for changes, settings, remedy in [
        ({}, "i2c_bus=60000", "Enable I2C"),
        ({}, "i2c_address=0x41", "i2cdetect -y 1"),
        ({"errno": errno.EACCES}, "", "usermod -aG i2c"),
        ({"errno": errno.EREMOTEIO}, "", "wires"),
        ({"busy": True}, "", "Set source to hwmon"),
        ({"die": 0x2270}, "", "0x2270"),
        ({"maker": 0x399F}, "", "marking on the chip"),
        ({"bus": 0xFFFF}, "", "past its range"),
    ]:
        chip.set(**healthy | changes)
        sample = ask(f"use({settings}) or poll()")
        assert remedy in sample["fault"]
        assert math.isnan(sample["volts"]) and math.isnan(sample["amperes"])


def test_a_wrong_chip_is_not_written_to(chip, ask):
    chip.set(die=0x2270)
    ask("use() or poll()")
    assert chip.set()["configuration"] == 0x4127


def test_recovery_from_a_reset_and_from_a_stall(chip, ask):
    ask("use() or poll()")
    wanted = chip.set()["configuration"]
    chip.set(configuration=0x4127)
    assert "lost its settings" in ask("until_fault()")["fault"]
    assert ask("poll()")["fault"] is None
    assert chip.set(stalled=True)["configuration"] == wanted
    assert "no conversions" in ask("until_fault()")["fault"]
    chip.set(stalled=False)
    assert ask("poll()")["volts"] == 12


def test_a_second_reader_waits_for_the_first(ask, start_reader):
    second = start_reader()
    ask("use() or poll()")
    assert "Stop that one first" in second("use() or poll()")["fault"]
    ask("probe.close()")
    assert second("poll()")["volts"] == 12


def test_a_steady_load_gives_a_sample_at_each_poll(ask):
    polls = "[time.sleep(0.1) or probe.poll() is not None for _ in range(10)]"
    assert sum(ask(f"use(rate=10) or poll() and {polls}")) >= 8


def test_a_bus_too_slow_to_count_energy_is_a_fault_until_it_recovers(chip, ask):
    ask("use(rate=10) or poll()")
    chip.set(delay=0.1)
    assert "too slow" in ask("poll() and poll()")["fault"]
    assert "too slow" in ask("poll()")["fault"]
    chip.set(delay=0)
    assert ask("poll()")["fault"] is None
