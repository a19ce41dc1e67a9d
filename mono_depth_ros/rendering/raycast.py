"""Rays against triangles. Nothing else in the package knows which library casts them."""

from typing import NamedTuple

import numpy as np


class Hits(NamedTuple):
    """Where rays first meet a triangle."""

    distance: np.ndarray  # in lengths of the ray's direction; +Inf for a miss
    face: np.ndarray  # the triangle's index; -1 for a miss
    u: np.ndarray  # the weight of its second corner
    v: np.ndarray  # the weight of its third corner


class RayCaster:
    """Takes n x 3 x 3 corners, and rays as n x 3 float32 origins and directions."""

    def __init__(self, corners: np.ndarray) -> None:
        from embreex import mesh_construction, rtcore_scene

        self._scene = rtcore_scene.EmbreeScene()
        mesh_construction.TriangleMesh(self._scene, corners)

    def cast(self, origins: np.ndarray, directions: np.ndarray) -> Hits:
        found = self._scene.run(origins, directions, output=1)
        face = found["primID"]
        return Hits(np.where(face < 0, np.inf, found["tfar"]), face, found["u"], found["v"])

    def distance(self, origins: np.ndarray, directions: np.ndarray, most: np.ndarray) -> np.ndarray:
        """How far each ray gets, up to `most`."""
        return self._scene.run(origins, directions, dists=most.copy(), query="DISTANCE")

    def blocked(self, origins: np.ndarray, directions: np.ndarray, most: np.ndarray) -> np.ndarray:
        """Which rays meet anything before `most`."""
        return self._scene.run(origins, directions, dists=most.copy(), query="OCCLUDED") >= 0
