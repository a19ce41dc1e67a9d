"""What every source of metres gives to the filter."""

import dataclasses

import numpy as np


@dataclasses.dataclass(frozen=True, eq=False)
class Measurement:
    """Either `points` or `log_scale`. Sigmas are standard deviations of log depth."""

    source: str  # Its name in diagnostics.
    stamp: float  # When it was measured.
    points: np.ndarray | None = None  # N x (u, v, depth, sigma), in pixels of the working camera.
    log_scale: float | None = None  # What to add to the network's log depth.
    sigma: float = 0.0  # The error of `log_scale`, or the error that all the points share.
    # Many independent observations agreed on it, as in triangulation. It then needs no second
    # source to overrule the network several times over.
    redundant: bool = False
    sensor: str = ""  # Sources that one device feeds share this, and cannot confirm each other.
