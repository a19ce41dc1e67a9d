"""What PX4's collision prevention (up to v1.15) makes of `obstacle/send`, for the simulation."""

import math

import numpy as np

BINS = 36
BIN_ANGLES = np.radians(np.arange(BINS) * 360 / BINS)  # Clockwise from the heading.
CP_DIST, CP_DELAY = 0.5, 0.4  # Metres and seconds.
MPC_XY_P = 0.95
_TIMEOUT = 0.5


class CollisionPrevention:
    """`metres` has a range for each 10-degree bin, and NaN where there is no data."""

    def __init__(self):
        self.metres = np.full(BINS, np.nan)
        self._stamps = np.full(BINS, -math.inf)

    def receive(self, sectors, stamp):
        """Each bin copies one sector. An unknown sector leaves its bin as it was, for a while."""
        step = 360 / len(sectors)
        angles = (np.arange(BINS) * 360 / BINS + 180) % 360
        centimetres = np.floor(sectors[np.ceil(angles / step).astype(int)] * 100)
        known = ~np.isnan(centimetres)
        self.metres[known], self._stamps[known] = centimetres[known] / 100, stamp
        self.metres[stamp - self._stamps > _TIMEOUT] = np.nan

    def allowed_speed(self, speed):
        """Straight ahead, from every bin in the forward half, with CP_GO_NO_DATA 0."""
        if np.isnan(self.metres[0]):
            return 0.0
        along = np.cos(BIN_ANGLES)
        ahead = (along > 0.01) & ~np.isnan(self.metres)
        room = self.metres[ahead] - CP_DIST - speed * along[ahead] * CP_DELAY
        return float((MPC_XY_P * np.maximum(room, 0) / along[ahead]).min())
