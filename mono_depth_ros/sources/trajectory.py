"""Camera poses in TUM's format: a row `time tx ty tz qx qy qz qw` for the optical frame."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mono_depth_ros.errors import InputError
from mono_depth_ros.perception.geometry.pose import Pose
from mono_depth_ros.tables import MAX_TITLE_LINES, plain_heading, read_lines

MAX_GAP = 0.3  # Seconds between two rows, beyond which the poses between them are unknown.
_SAME_TIME = 1e-3
_MAX_SECONDS, _MAX_METRES = 1e11, 1e8
_COLUMNS = "time tx ty tz qx qy qz qw"
_HEADINGS = ("t|time|stamp|timestamp", "[tp]?x", "[tp]?y", "[tp]?z", "qx", "qy", "qz", "qw")
Timed = tuple[float, Pose | None]


@dataclass(frozen=True)
class Trajectory:
    path: Path
    rows: np.ndarray
    """N x 8, in order of time. A pose that holds NaN is unknown."""

    def __len__(self) -> int:
        return len(self.rows)

    def row(self, index: int) -> Timed:
        stamp, *values = self.rows[index].tolist()
        known = all(map(math.isfinite, values))
        return stamp, Pose.from_quaternion(values[3:], values[:3]) if known else None

    def at(self, stamp: float) -> Pose | None:
        """The pose at a time, between the rows around it; None outside them or in a gap."""
        after = int(np.searchsorted(self.rows[:, 0], stamp - _SAME_TIME))
        if after == len(self):
            return None
        end, last = self.row(after)
        if end <= stamp + _SAME_TIME:
            return last
        start, first = self.row(max(after - 1, 0))
        if not after or first is None or last is None or end - start > MAX_GAP:
            return None
        return first.interpolate(last, (stamp - start) / (end - start))

    def paired(self, stamps: Sequence[float | None]) -> list[Timed]:
        """A stamp and a pose for each image, given the images' own stamps where they have any.

        With a row for each image, they go together in order. Otherwise they do by time.
        """
        known = [stamp for stamp in stamps if stamp is not None]
        if len(known) < len(stamps):
            if len(stamps) == len(self):
                return [self.row(index) for index in range(len(self))]
            why = "the images have no times to pair them by"
        elif len(stamps) == len(self):
            ranks = np.argsort(np.argsort(known, kind="stable"))
            return [(stamp, self.row(rank)[1]) for stamp, rank in zip(known, ranks, strict=True)]
        else:
            pairs = [(stamp, self.at(stamp)) for stamp in known]
            if any(pose is not None for _, pose in pairs):
                return pairs
            why = (
                f"its times, {self.rows[0, 0]:.1f} to {self.rows[-1, 0]:.1f} s, give no pose for "
                f"theirs, {min(known):.1f} to {max(known):.1f} s"
            )
        raise InputError(
            f"{self.path} has {len(self)} poses for {len(stamps)} images, and {why}. "
            "Give one row for each image, in order"
        )


def read_trajectory(path: Path) -> Trajectory:
    """Comments, empty lines and titles do not matter. A header may give another order."""
    try:
        lines = read_lines(path.expanduser())
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; give a file of rows `{_COLUMNS}`") from None
    rows: list[list[float]] = []
    order: list[int] = []
    for number, line in enumerate(lines, 1):
        cells = _cells(line.partition("#")[0])
        try:
            if not rows and (not cells or (number <= MAX_TITLE_LINES and _is_title(line))):
                order = _named_order(line) or order
            elif cells:
                if order and len(cells) > max(order):
                    cells = [cells[index] for index in order]
                rows.append(_row(cells, rows[-1][0] if rows else -math.inf))
        except InputError as error:
            raise InputError(f"{path}, line {number}: {error}") from None
    if not rows:
        raise InputError(f"{path} holds no poses; expected rows of `{_COLUMNS}`")
    if len(rows) > 1 and rows[0][0] == rows[-1][0]:
        raise InputError(f"{path} gives every pose the same time; give each its own, in seconds")
    return Trajectory(path, np.array(rows))


def _cells(line: str) -> list[str]:
    """Spaces, tabs or semicolons separate, and then a comma may be a decimal mark; or commas do."""
    cells = [cell.strip(',"') for cell in re.split(r"[\s;]+", line)]
    cells = [cell for cell in cells if cell]
    if len(cells) == 1:
        return [cell.strip('"') for cell in cells[0].split(",")]
    return [cell.replace(",", ".") for cell in cells]


def _is_title(line: str) -> bool:
    """A row of poses with one bad cell is no title, and must not be passed over."""
    return sum(bool(_numeric([cell])) for cell in re.split(r'[\s,;"]+', line)) < 4


def _named_order(line: str) -> list[int]:
    """Where each of `_COLUMNS` is, if this line is a header that names them all."""
    names = [plain_heading(cell) for cell in _cells(line.lstrip("# "))]
    found = [[i for i, name in enumerate(names) if re.fullmatch(p, name)] for p in _HEADINGS]
    if all(len(indices) == 1 for indices in found):
        return [indices[0] for indices in found]
    if re.search(r"\bq_?w\W+q_?x\b", line.lower()):
        raise InputError("the quaternion's w comes first; move that column to the end")
    return []


def _numeric(cells: list[str]) -> list[float]:
    """The cells as numbers; none if one is text."""
    try:
        return [float(cell) for cell in cells]
    except ValueError:
        return []


def _row(cells: list[str], earlier: float) -> list[float]:
    row = _numeric(cells)
    if len(row) != 8:
        found = f"{len(row)} numbers" if row else repr(" ".join(cells)[:80])
        raise InputError(f"found {found}; expected the 8 numbers `{_COLUMNS}`")
    if not abs(row[0]) < _MAX_SECONDS:
        raise InputError(f"the time is {cells[0][:30]}; give seconds")
    if row[0] < earlier:
        raise InputError("the time goes back; sort the rows by time")
    if any(abs(metres) > _MAX_METRES for metres in row[1:4]):
        raise InputError("the position is out of range; give metres")
    if abs((length := math.hypot(*row[4:])) - 1) > 0.05:
        raise InputError(f"the quaternion's length is {length:.3g}; expected 1, in `{_COLUMNS}`")
    return row
