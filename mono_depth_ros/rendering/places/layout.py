"""A place while it is being filled, and the cameras that may stand in it."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from mono_depth_ros.rendering.lighting import Light
from mono_depth_ros.rendering.meshes import Mesh
from mono_depth_ros.rendering.noise import log_uniform

_OVERLAP = 0.02  # metres by which neighbours may run into each other


class Viewpoint(NamedTuple):
    """A proposed camera, in metres and degrees."""

    position: ArrayLike
    yaw: float
    pitch: float
    fov: float
    room: float = 0.5  # the median depth that makes the view worth having


@dataclass
class Layout:
    """Meshes, with the boxes (2 x 3 bounds) that they take up."""

    meshes: list[Mesh] = field(default_factory=list)
    taken: list[np.ndarray] = field(default_factory=list)  # nothing else is put here
    subjects: list[np.ndarray] = field(default_factory=list)  # worth a close look
    uprights: list[np.ndarray] = field(default_factory=list)  # points on poles and legs
    light: Light = field(default_factory=Light)
    level: Callable[[float, float], float] = lambda x, y: 0.0  # the ground's height

    def add(self, *meshes: Mesh) -> None:
        self.meshes += meshes

    def is_free(self, bounds: np.ndarray) -> bool:
        if not self.taken:
            return True
        boxes = np.array(self.taken)
        shared = np.minimum(boxes[:, 1], bounds[1]) - np.maximum(boxes[:, 0], bounds[0])
        return not (shared > _OVERLAP).all(1).any()

    def put(self, mesh: Mesh, at: ArrayLike, yaw: float = 0) -> Mesh | None:
        """Stand a thing here if there is room, and return it as it stands."""
        bounds = turned_bounds(mesh.bounds(), at, yaw)
        if not self.is_free(bounds):
            return None
        self.add(mesh.moved(at, yaw))
        self.taken.append(bounds)
        self.subjects.append(bounds)
        return self.meshes[-1]

    def note_uprights(self, rng: Generator, placed: Mesh | None) -> None:
        """Remember a place where a thing meets the ground, for cameras to come close to."""
        if placed is not None:
            points = placed.corners.reshape(-1, 3)
            feet = points[points[:, 2] < points[:, 2].min() + 0.05]
            self.uprights.append(feet[rng.integers(len(feet))])

    def close_look(self, rng: Generator) -> Viewpoint:
        """A camera 0.3 to 3 m from a pole, a leg or some other thing, and roughly facing it."""
        yaw, fov, gap = rng.uniform(0, 2 * math.pi), any_lens(rng), log_uniform(rng, 0.35, 2.6)
        height, pitch = log_uniform(rng, 0.1, 1.7), rng.normal(4, 9)
        if self.uprights and (rng.random() < 0.65 or not self.subjects):
            target = self.uprights[rng.integers(len(self.uprights))]
        else:
            low, high = self.subjects[rng.integers(len(self.subjects))]
            target, gap = (low + high) / 2, gap + min(high[:2] - low[:2]) / 2
            pitch += 0.8 * math.degrees(math.atan2(height - min(high[2] - low[2], 3) / 2, gap))
        x, y = target[0] - gap * math.cos(yaw), target[1] - gap * math.sin(yaw)
        aim = math.degrees(yaw) + rng.uniform(-0.38, 0.38) * fov
        return Viewpoint((x, y, self.level(x, y) + height), aim, max(pitch, -20), fov)


# Proposes a camera. The number, from 0 to 1, picks its style: in a hand, on a robot and so on.
Cameras = Callable[[Generator, float], Viewpoint]


def any_lens(rng: Generator) -> float:
    """A horizontal field of view in degrees."""
    return rng.triangular(40, 66, 120)


def turned(point: ArrayLike, yaw: float) -> np.ndarray:
    """Points turned about Z."""
    c, s = math.cos(yaw), math.sin(yaw)
    return np.asarray(point) @ np.array([[c, s, 0], [-s, c, 0], [0, 0, 1]])


def turned_bounds(bounds: np.ndarray, at: ArrayLike, yaw: float) -> np.ndarray:
    """The bounds of a box after a turn and a shift."""
    c, s = abs(math.cos(yaw)), abs(math.sin(yaw))
    x, y, z = (bounds[1] - bounds[0]) / 2
    half = np.array([c * x + s * y, s * x + c * y, z])
    centre = turned((bounds[0] + bounds[1]) / 2, yaw) + at
    return np.array([centre - half, centre + half])
