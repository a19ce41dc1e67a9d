"""Triangle meshes and the primitives that scenes are built from. Z is up; units are metres."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from mono_depth_ros.rendering.materials import Material

GREY = Material(grain=0.1, stains=0.1)


@dataclass(frozen=True, eq=False)
class Mesh:
    """Triangles whose corners run anticlockwise, seen from outside."""

    corners: np.ndarray  # n x 3 x 3 float32
    materials: Sequence[Material]
    parts: np.ndarray  # n indices into `materials`
    normals: np.ndarray  # n x 3 x 3; zero on flat faces
    uv: np.ndarray | None = None  # n x 3 x 2, for materials with no period

    @classmethod
    def of(cls, corners: ArrayLike, material: Material, normals: ArrayLike | None = None) -> Mesh:
        """Triangles of one material."""
        points = np.asarray(corners, np.float32)
        smooth = np.zeros_like(points) if normals is None else np.asarray(normals, np.float32)
        return cls(points, [material], np.zeros(len(points), np.int32), smooth)

    def bounds(self) -> np.ndarray:
        """The lowest and highest X, Y and Z, as 2 x 3."""
        points = self.corners.reshape(-1, 3).T.copy()
        return np.array([points.min(1), points.max(1)])

    def only(self, kept: np.ndarray) -> Mesh:
        """The triangles that a mask picks."""
        uv = None if self.uv is None else self.uv[kept]
        return Mesh(self.corners[kept], self.materials, self.parts[kept], self.normals[kept], uv)

    def moved(
        self, to: ArrayLike = (0, 0, 0), yaw: float = 0, scale: ArrayLike = 1, tilt: float = 0
    ) -> Mesh:
        """Scaled, tilted about X, turned about Z (both in radians), then shifted."""
        c, s, ct, st = math.cos(yaw), math.sin(yaw), math.cos(tilt), math.sin(tilt)
        turn = np.array([[c, s, 0], [-s * ct, c * ct, st], [s * st, -c * st, ct]], np.float32)
        stretch = np.asarray(scale, np.float32).reshape(-1, 1)
        corners = self.corners.reshape(-1, 3) @ (turn * stretch) + np.asarray(to, np.float32)
        normals = self.normals.reshape(-1, 3) @ (turn / stretch)
        return replace(self, corners=corners.reshape(-1, 3, 3), normals=normals.reshape(-1, 3, 3))


def join(meshes: Sequence[Mesh]) -> Mesh:
    """Several meshes as one."""
    numbers: dict[Material, int] = {}
    parts = [
        np.array([numbers.setdefault(m, len(numbers)) for m in mesh.materials], np.int32)[
            mesh.parts
        ]
        for mesh in meshes
    ]
    uv = None
    if any(mesh.uv is not None for mesh in meshes):
        uv = np.concatenate([m.corners[..., :2] if m.uv is None else m.uv for m in meshes])
    return Mesh(
        np.concatenate([mesh.corners for mesh in meshes]),
        list(numbers),
        np.concatenate(parts),
        np.concatenate([mesh.normals for mesh in meshes]),
        uv,
    )


def _triangles(grid: np.ndarray) -> np.ndarray:
    """Two triangles for each cell of a rows x columns x 3 grid."""
    a, b, c, d = grid[:-1, :-1], grid[:-1, 1:], grid[1:, 1:], grid[1:, :-1]
    return np.stack([a, b, c, a, c, d], 2).reshape(-1, 3, 3).astype(np.float32)


def sheet(grid: np.ndarray, material: Material) -> Mesh:
    """A smooth surface through a grid of points. Columns along X and rows along Y face up."""
    normals = np.cross(np.gradient(grid, axis=1), np.gradient(grid, axis=0))
    normals /= np.linalg.norm(normals, axis=2, keepdims=True) + 1e-12
    return Mesh.of(_triangles(grid), material, _triangles(normals))


_CUBE_CORNERS = np.array(list(np.ndindex(2, 2, 2)), np.float32) - 0.5
_CUBE_SIDES = [[0, 1, 3, 2], [4, 6, 7, 5], [0, 4, 5, 1], [2, 3, 7, 6], [0, 2, 6, 4], [1, 5, 7, 3]]
_CUBE = _CUBE_CORNERS[np.array(_CUBE_SIDES)[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)]


def box(centre: ArrayLike, size: ArrayLike, material: Material = GREY) -> Mesh:
    """A box with its sides along the axes; or, given n x 3 centres or sizes, n of them."""
    centres, sizes = (np.asarray(a, np.float32).reshape(-1, 1, 1, 3) for a in (centre, size))
    return Mesh.of((_CUBE * sizes + centres).reshape(-1, 3, 3), material)


def block(x: ArrayLike, y: ArrayLike, z: ArrayLike, material: Material) -> Mesh:
    """A box that spans a pair of limits on each axis."""
    low, high = np.array([x, y, z]).T
    return box((low + high) / 2, abs(high - low), material)


@cache
def _tube(sides: int) -> tuple[np.ndarray, np.ndarray]:
    """A closed unit cylinder from Z = 0 to 1, and its normals."""
    angle = np.linspace(0, 2 * math.pi, sides + 1)
    ring = np.stack([np.cos(angle), np.sin(angle), 0 * angle], 1)
    wall = _triangles(np.stack([ring, ring + [0, 0, 1]]))
    fan = ring[[[0, i, i + 1] for i in range(1, sides - 1)]]
    corners = np.concatenate([wall, fan[:, ::-1], fan + [0, 0, 1]]).astype(np.float32)
    normals = corners * np.array([1, 1, 0], np.float32)
    normals[len(wall) :] = 0
    return corners, normals


def rod(
    start: ArrayLike,
    end: ArrayLike,
    radius: ArrayLike,
    material: Material = GREY,
    taper: float = 1,
    sides: int = 12,
) -> Mesh:
    """A cylinder, whose radius at `end` is `taper` times that at `start`; or n of them."""
    first, last = (np.asarray(a, np.float32).reshape(-1, 3) for a in (start, end))
    along = last - first
    x, y, z = (along / (np.linalg.norm(along, axis=1, keepdims=True) + 1e-12)).T
    # Two directions across the axis, by the formula of Duff and others (2017).
    sign = np.where(z < 0, -1, 1)
    a = -1 / (sign + z)
    across = [1 + sign * x * x * a, sign * x * y * a, -sign * x], [x * y * a, sign + y * y * a, -y]
    axes = np.array(across, np.float32).transpose(2, 0, 1)
    corners, normals = (array.reshape(-1, 3) for array in _tube(sides))
    rim = (corners[:, :2] * (1 + (taper - 1) * corners[:, 2:])) @ axes
    points = rim * np.reshape(radius, (-1, 1, 1)) + corners[:, 2:] * along[:, None] + first[:, None]
    return Mesh.of(points.reshape(-1, 3, 3), material, (normals[:, :2] @ axes).reshape(-1, 3, 3))


def rope(points: np.ndarray, radius: float, material: Material, sides: int = 6) -> Mesh:
    """Rods from each point to the next."""
    return rod(points[:-1], points[1:], radius, material, sides=sides)


@cache
def _sphere(rings: int) -> np.ndarray:
    up = np.linspace(-math.pi / 2, math.pi / 2, rings + 1)[:, None]
    around = np.linspace(0, 2 * math.pi, 2 * rings + 1)
    ring = np.cos(up)
    return np.dstack([ring * np.cos(around), ring * np.sin(around), np.sin(up) + 0 * around])


@cache
def _rounded(rings: int, squareness: float) -> tuple[np.ndarray, np.ndarray]:
    sphere = _triangles(_sphere(rings))
    sign, size = np.sign(sphere), np.abs(sphere).round(6)
    return sign * size ** (1 - squareness), sign * size ** (1 + squareness)


def ball(
    centre: ArrayLike,
    radii: ArrayLike,
    material: Material = GREY,
    squareness: float = 0,
    rings: int = 6,
) -> Mesh:
    """An ellipsoid, which becomes a cushion and then a box as `squareness` goes to 1."""
    corners, normals = _rounded(rings, squareness)
    stretch = np.asarray(radii, np.float32)
    return Mesh.of(corners * stretch + np.asarray(centre, np.float32), material, normals / stretch)


def lump(rng: np.random.Generator, material: Material, roughness: float, rings: int = 6) -> Mesh:
    """An uneven ball of about unit radius: a rock, a bush or a heap of clothes."""
    sphere = _sphere(rings)
    pace = np.geomspace(1.5, 1.3 * rings, 14)
    waves = np.sin(sphere @ (rng.normal(0, 0.7, (3, 14)) * pace) + rng.uniform(0, 7, 14))
    return sheet(sphere * np.exp(roughness * waves @ pace**-0.8)[..., None], material)


def strew(rng: np.random.Generator, mesh: Mesh, places: np.ndarray, scales: ArrayLike) -> Mesh:
    """Copies of a mesh at n x 3 places, each turned at random and scaled by one number or three."""
    count = len(places)
    yaw = rng.uniform(0, 2 * math.pi, count)
    c, s, zero = np.cos(yaw), np.sin(yaw), np.zeros(count)
    turn = np.array([[c, s, zero], [-s, c, zero], [zero, zero, zero + 1]], np.float32)
    turn = turn.transpose(2, 0, 1)
    stretch = np.asarray(scales, np.float32)
    stretch = stretch[..., None] if stretch.ndim == 2 else stretch.reshape(-1, 1, 1)
    corners = mesh.corners.reshape(-1, 3) @ (turn * stretch) + places[:, None].astype(np.float32)
    return Mesh(
        corners.reshape(-1, 3, 3),
        mesh.materials,
        np.tile(mesh.parts, count),
        (mesh.normals.reshape(-1, 3) @ (turn / stretch)).reshape(-1, 3, 3),
        None if mesh.uv is None else np.tile(mesh.uv, (count, 1, 1)),
    )


def floor(material: Material = GREY, reach: float = 500) -> Mesh:
    """Level ground at Z = 0."""
    return block((-reach, reach), (-reach, reach), (-1, 0), material)
