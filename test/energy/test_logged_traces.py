import json

import pytest

from mono_depth_ros.energy.logged import read_logged_trace
from mono_depth_ros.energy.report import write_report
from mono_depth_ros.errors import InputError


def log(tmp_path, header, row):
    path = tmp_path / "log.csv"
    path.write_text("\n".join([header, *map(row, range(5))]))
    return path


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("time,volts,amperes", lambda n: f"{n / 2},5,0.4"),
        (
            "Time (ms);Bus Voltage [V];Shunt voltage (mV);Current (mA)",
            lambda n: f"{n * 500};5,0;4;400",
        ),
        ("current_mA,voltage_mV,millis,power_mW", lambda n: f"-400,5000,{n * 500},2000"),
        ("timestamp,voltage,current", lambda n: f"2024-05-01 13:02:0{n // 2}.{n % 2 * 5},5,0.4"),
        ("t [\N{MICRO SIGN}s]\tV\tA", lambda n: f"{n * 500000}\t5\t0.4"),
    ],
)
def test_a_loggers_columns_and_units(tmp_path, header, row):
    energy = read_logged_trace(log(tmp_path, header, row))[0].energy()
    assert (energy.joules, energy.seconds) == pytest.approx((4, 2))


def test_the_report_takes_it_for_a_trace_and_says_what_it_assumed(tmp_path):
    path = log(tmp_path, "time,volts,amperes", lambda n: f"{n / 2},5,{'' if n == 4 else 0.4}")
    assert "'time' has no unit" in write_report(path, tmp_path / "out")
    trace = json.loads((tmp_path / "out/metrics.json").read_text())["trace"]
    assert (trace["joules"], trace["saturated_samples"]) == (pytest.approx(3), 0)


@pytest.mark.parametrize(
    ("header", "row", "message"),
    [
        ("time,volts,amperes", lambda n: f"{n * 100},5,0.4", r"time \(ms\)"),
        ("time,volts,amperes", lambda n: f"{45413.5 + n / 86400},5,0.4", r"time \(s\)"),
        ("time,volts,amperes", lambda n: f"01/05/2024 13:02:0{n},5,0.4", "like 2024-05-01"),
        ("seconds,volts,current", lambda n: f"{n},5,400", r"current \(mA\)"),
        ("seconds,volts,amperes", lambda n: f"{n % 3},5,0.4", "line 5: the time goes back"),
        ("seconds,volts,amperes", lambda n: f"{n // 4},5,0.4", "same time"),
        ("when,volts,amperes", lambda n: f"{n},5,0.4", "model,watts.*logger's trace"),
    ],
)
def test_what_is_unclear_is_named(tmp_path, header, row, message):
    with pytest.raises(InputError, match=message):
        write_report(log(tmp_path, header, row), tmp_path / "out")
