"""What the depth node has produced, and how long it took."""

import threading
from collections import defaultdict

import numpy as np

from mono_depth_ros.nodes.support import keys
from mono_depth_ros.nodes.support.diagnostics import ERROR, OK, WARN, Rate, Status
from mono_depth_ros.perception.frame import DepthFrame
from mono_depth_ros.perception.products.scan import Scan
from mono_depth_ros.perception.scale.anchoring import AnchorStatus
from mono_depth_ros.perception.scale.motion.status import MotionStatus
from mono_depth_ros.perception.scale.placement import Placement


def motion_status(motion: MotionStatus | None, has_frame: bool) -> Status:
    """Never a warning: a vehicle that stands still measures nothing, and that is normal."""
    if not has_frame:
        return Status("motion", OK, "no frame yet")
    if motion is None:
        return Status("motion", OK, "not in use: it needs odometry, and motion set to true")
    values: dict[str, object] = {
        keys.MOTION_POINTS: len(motion.points),
        "sigma of log scale": f"{motion.scale_sigma:.3f}",
        "clock offset (s)": f"{motion.clock_offset:+.3f}",
    }
    return Status("motion", OK, motion.note or "triangulating", values)


def obstacle_status(scan: Scan | None, autopilot_problem: str) -> Status:
    if scan is None:
        return Status("obstacles", OK, "idle")
    values: dict[str, object] = {
        "nearest (m)": f"{scan.nearest:.2f}",
        "sectors blocked": np.isfinite(scan.sectors).sum(),
        "sectors clear": np.isinf(scan.sectors).sum(),
    }
    if autopilot_problem:
        return Status("obstacles", ERROR, autopilot_problem, values)
    if scan.note:
        return Status("obstacles", WARN, f"nothing counts as clear: {scan.note}", values)
    return Status("obstacles", OK, "publishing obstacles", values)


class Meter:
    """The worker adds frames, and the executor asks for a status of those since the last one."""

    def __init__(self) -> None:
        self.forget_frame()
        self._frames = Rate()
        self._blank = 0
        self._warning = ""
        self._stages: dict[str, list[float]] = defaultdict(list)
        self._lock = threading.Lock()

    def forget_frame(self) -> None:
        self.anchor = AnchorStatus()
        self.motion: MotionStatus | None = None
        self.placement: Placement | None = None

    def add(self, frame: DepthFrame, total: float) -> None:
        """Count a frame that took `total` seconds from its arrival to the last output."""
        self.anchor, self.motion, self.placement = frame.anchor, frame.motion, frame.placement
        rest = {"messages": total - sum(frame.timings.values()), "total": total}
        with self._lock:
            self._frames.count += 1
            self._blank += bool(frame.warning)
            warning = f"depth is NaN: {frame.warning}" if frame.warning else frame.frozen
            self._warning = warning or self._warning
            for stage, duration in {**frame.timings, **rest}.items():
                self._stages[stage].append(duration)

    def status(self, topics: list[str]) -> Status:
        with self._lock:
            stages, self._stages = self._stages, defaultdict(list)
            warning, self._warning = self._warning, ""
        values: dict[str, object] = {
            keys.FRAMES_PROCESSED: self._frames.count,
            "output rate (Hz)": f"{self._frames.read():.1f}",
            "blank frames": self._blank,
            keys.TOPICS_READ: ", ".join(topics) or "none",
        }
        for stage, durations in stages.items():
            values[keys.latency(stage)] = f"{1000 * sum(durations) / len(durations):.2f}"
        if stages:
            values[keys.latency("worst")] = f"{1000 * max(stages['total']):.2f}"
        if warning:
            return Status("output", WARN, warning, values)
        message = "publishing depth" if stages else "no depth in the last second"
        return Status("output", OK, message if topics else "idle", values)
