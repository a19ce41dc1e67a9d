"""Uneven ground, finest around the origin."""

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from mono_depth_ros.rendering import noise
from mono_depth_ros.rendering.materials import Material
from mono_depth_ros.rendering.meshes import Mesh, sheet
from mono_depth_ros.rendering.noise import SIDE, Noise

Count = float | np.integer  # how many to place; a fraction is dropped


class Ground:
    """A level grid, out to `reach` metres each way, whose heights `z` are then shaped."""

    def __init__(self, reach: float, finest: float, lines: int) -> None:
        steps = np.linspace(-1, 1, lines)
        even = finest * (lines - 1) / 2
        self._lines = even * steps + (reach - even) * steps**7
        self.x, self.y = np.meshgrid(*[self._lines.astype(np.float32)] * 2)
        self.z = np.zeros_like(self.x)

    def waves(self, rng: Generator, period: float, kind: int = noise.CLOUDS) -> np.ndarray:
        """Noise at the grid's points, without the detail that would fall between them."""
        spacing = np.gradient(self._lines).astype(np.float32)
        blur = np.maximum(np.maximum(spacing, spacing[:, None]) / 2, period / SIDE)
        return Noise(rng, kind, period)(self.x, self.y, np.log2(blur))

    def mesh(self, material: Material) -> Mesh:
        return sheet(np.dstack([self.x, self.y, self.z]), material)

    def under(self, x: ArrayLike, y: ArrayLike) -> np.ndarray:
        """The points (... x 3) of the mesh at these places."""
        last = len(self._lines) - 1
        u, v = (
            np.interp(np.asarray(a), self._lines, np.linspace(0, last - 1e-6, last + 1))
            for a in (x, y)
        )
        (column, u), (row, v) = ((np.floor(a).astype(int), a % 1) for a in (u, v))
        corner = np.where(u > v, self.z[row, column + 1], self.z[row + 1, column])
        z = self.z[row, column] * (1 - np.maximum(u, v)) + corner * abs(u - v)
        return np.stack([x, y, z + self.z[row + 1, column + 1] * np.minimum(u, v)], -1)

    def height(self, x: float, y: float) -> float:
        return float(self.under(x, y)[2])

    def spots(self, rng: Generator, count: Count, radius: float, inner: float = 0) -> np.ndarray:
        """Random points on the ground, between two distances from the origin."""
        angle = rng.uniform(0, 2 * np.pi, int(count))
        distance = inner + (radius - inner) * rng.random(int(count)) ** 0.65
        return self.under(distance * np.cos(angle), distance * np.sin(angle))
