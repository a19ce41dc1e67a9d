"""What the depth node has produced, and how long it took."""

from collections import defaultdict

import numpy as np

from mono_depth_ros.nodes.support.diagnostics import FRAMES_PROCESSED, OK, WARN, Rate, Status
from mono_depth_ros.perception.frame import DepthFrame
from mono_depth_ros.perception.products.scan import Scan
from mono_depth_ros.perception.scale.anchoring import AnchorStatus


def latency_key(stage: str) -> str:
    return f"latency: {stage} (ms)"


def obstacle_status(scan: Scan | None) -> Status:
    if scan is None:
        return Status("obstacles", OK, "idle")
    values: dict[str, object] = {
        "nearest (m)": f"{scan.nearest:.2f}",
        "sectors blocked": np.isfinite(scan.sectors).sum(),
        "sectors clear": np.isinf(scan.sectors).sum(),
    }
    if scan.note:
        return Status("obstacles", WARN, f"nothing counts as clear: {scan.note}", values)
    return Status("obstacles", OK, "publishing obstacles", values)


class Meter:
    """Each status covers the frames since the one before."""

    def __init__(self) -> None:
        self.anchor = AnchorStatus()
        self._frames = Rate()
        self._blank = 0
        self._warning = ""
        self._stages: dict[str, list[float]] = defaultdict(list)

    def add(self, frame: DepthFrame, total: float) -> None:
        """Count a frame that took `total` seconds from its arrival to the last output."""
        self._frames.count += 1
        self._blank += bool(frame.warning)
        self._warning = frame.warning or self._warning
        self.anchor = frame.anchor
        rest = {"messages": total - sum(frame.timings.values()), "total": total}
        for stage, duration in {**frame.timings, **rest}.items():
            self._stages[stage].append(duration)

    def status(self, topics: list[str]) -> Status:
        values: dict[str, object] = {
            FRAMES_PROCESSED: self._frames.count,
            "output rate (Hz)": f"{self._frames.read():.1f}",
            "blank frames": self._blank,
            "topics read": ", ".join(topics) or "none",
        }
        for stage, durations in self._stages.items():
            values[latency_key(stage)] = f"{1000 * sum(durations) / len(durations):.2f}"
        if self._stages:
            values[latency_key("worst")] = f"{1000 * max(self._stages['total']):.2f}"
        message = "publishing depth" if self._stages else "no depth in the last second"
        self._stages.clear()
        warning, self._warning = self._warning, ""
        if warning:
            return Status("output", WARN, f"depth is NaN: {warning}", values)
        return Status("output", OK, message if topics else "idle", values)
