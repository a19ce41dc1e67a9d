"""Another logger's CSV file of time, volts and amperes, as a trace."""

import math
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np

from mono_depth_ros.energy.trace import Trace
from mono_depth_ros.errors import InputError
from mono_depth_ros.tables import Row, plain_heading, read_table

# Each column's usual names, and the units that may follow them, as multiples of the column's own.
_NAMES = {
    "seconds": ("time", "t", "timestamp", "stamp", "elapsed", "elapsed time", "date time"),
    "volts": ("voltage", "bus voltage", "bus", "vbus", "v bus", "u"),
    "amperes": ("current", "i"),
}
_UNITS = {
    "seconds": {
        **dict.fromkeys(("s", "sec", "secs", "seconds"), 1.0),
        **dict.fromkeys(("ms", "millis", "milliseconds"), 1e-3),
        **dict.fromkeys(("us", "\N{MICRO SIGN}s", "micros", "microseconds"), 1e-6),
        "ns": 1e-9,
    },
    "volts": {**dict.fromkeys(("v", "volt", "volts"), 1.0), "mv": 1e-3},
    "amperes": {
        **dict.fromkeys(("a", "amp", "amps", "ampere", "amperes"), 1.0),
        **dict.fromkeys(("ma", "milliamps"), 1e-3),
        **dict.fromkeys(("ua", "\N{MICRO SIGN}a"), 1e-6),
    },
}
# Each heading's column, and its unit if it names one.
_HEADINGS: dict[str, tuple[str, float | None]] = {
    plain_heading(f"{name} {unit}"): (column, factor)
    for column, names in _NAMES.items()
    for name in ("", *names)
    for unit, factor in (*_UNITS[column].items(), ("", None))
    if name or unit
}
_EXAMPLES = {
    "seconds": "'time (s)' or 'time (ms)'",
    "volts": "'voltage (V)' or 'voltage (mV)'",
    "amperes": "'current (A)' or 'current (mA)'",
}
# Without a unit in the heading, larger values are more likely to be thousandths.
_PLAUSIBLE = {"seconds": 1e10, "volts": 100.0, "amperes": 50.0}
_SPREADSHEET_DAYS = (36_500, 73_000)  # How a spreadsheet counts the years 2000 to 2100.
_LARGEST = 1e12
_DATE = re.compile(r"(\d{4}-\d\d-\d\d[ T])?\d\d:\d\d:\d\d(\.\d{1,9})?Z?")


def read_logged_trace(path: Path) -> tuple[Trace, list[str]]:
    """The trace, and notes on what was assumed. Raises NoHeader if the file is no such table."""
    aliases = {heading: column for heading, (column, _) in _HEADINGS.items()}
    rows = read_table(path, tuple(_NAMES), aliases=aliases)
    if len(rows) < 2:
        raise InputError(f"{path} has fewer than two samples. Record for longer.")
    notes: list[str] = []
    if ":" in rows[0].cells.get("seconds", ""):
        seconds = np.array([_clock_time(row) for row in rows])
    else:
        seconds = _column(rows, "seconds", Row.number, notes)
    volts, amperes = (_column(rows, c, Row.optional_number, notes) for c in ("volts", "amperes"))
    steps = np.diff(seconds)
    if (steps < 0).any():
        raise rows[int((steps < 0).argmax()) + 1].error(
            "the time goes back. Sort the rows by time, or split the file into its recordings."
        )
    if not (period := float(np.median(steps))):
        raise InputError(f"{path} gives most samples the same time. Log times with more decimals.")
    volts[np.isnan(amperes)] = math.nan  # A gap, since volts alone would mean a saturated shunt.
    if np.nansum(volts * amperes) < 0:
        amperes = -amperes
        notes.append("The current is mostly negative, so negative was taken as into the load.")
    return Trace("another logger", period, seconds - seconds[0], volts, amperes), notes


def _column(
    rows: list[Row], column: str, read: Callable[[Row, str], float | None], notes: list[str]
) -> np.ndarray:
    values = np.array([read(row, column) for row in rows], np.float64)
    heading = rows[0].headings[column]
    factor = _HEADINGS[plain_heading(heading)][1]
    if factor is None:
        if _unit_in_doubt(values, column):
            raise InputError(
                f"{rows[0].path}: the unit of '{heading}' is unclear. Rename that column to "
                f"{_EXAMPLES[column]}."
            )
        notes.append(f"'{heading}' has no unit, and was taken as {column}.")
    values *= factor or 1
    if (huge := np.abs(values) > _LARGEST).any():
        raise rows[int(huge.argmax())].error(f"'{heading}' is out of range. Correct the cell.")
    return values


def _unit_in_doubt(values: np.ndarray, column: str) -> bool:
    known = np.abs(values[~np.isnan(values)])
    if not known.size:
        return False
    if column == "seconds":
        step = np.median(np.diff(known))
        milliseconds = (known % 1 == 0).all() and step > 1
        days = _SPREADSHEET_DAYS[0] < known[0] < _SPREADSHEET_DAYS[1] and step < 0.01
        if milliseconds or days:
            return True
    return bool(np.median(known) > _PLAUSIBLE[column])


def _clock_time(row: Row) -> float:
    """Seconds, from a time of day with or without a date."""
    cell = row.text("seconds").replace("/", "-")
    if match := _DATE.fullmatch(cell):
        text = cell.removesuffix("Z") if match[1] else f"1970-01-01T{cell.removesuffix('Z')}"
        with suppress(ValueError):
            return int(np.datetime64(text, "us").astype(np.int64)) / 1e6
    raise row.error(
        f"the time is {row.text('seconds')[:40]!r}; expected one like 2024-05-01 13:02:25.964."
    )
