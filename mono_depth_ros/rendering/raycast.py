"""Rays against triangles. Nothing else in the package knows which library casts them."""

from importlib.util import find_spec
from typing import NamedTuple

import numpy as np

from mono_depth_ros.errors import InputError


class Hits(NamedTuple):
    """Where rays first meet a triangle."""

    distance: np.ndarray  # in lengths of the ray's direction; +Inf for a miss
    face: np.ndarray  # the triangle's index; -1 for a miss
    u: np.ndarray  # the weight of its second corner
    v: np.ndarray  # the weight of its third corner


class EmbreexCaster:
    """Takes n x 3 x 3 corners, and rays as n x 3 origins and directions, all float32."""

    def __init__(self, corners: np.ndarray) -> None:
        from embreex import mesh_construction, rtcore_scene

        self._scene = rtcore_scene.EmbreeScene()
        mesh_construction.TriangleMesh(self._scene, corners)

    def cast(self, origins: np.ndarray, directions: np.ndarray) -> Hits:
        found = self._scene.run(origins, directions, output=1)
        face = found["primID"]
        return Hits(np.where(face < 0, np.inf, found["tfar"]), face, found["u"], found["v"])

    def distance(self, origins: np.ndarray, directions: np.ndarray, most: float) -> np.ndarray:
        """How far each ray gets, up to `most`."""
        limits = np.full(len(origins), most, np.float32)
        return self._scene.run(origins, directions, dists=limits, query="DISTANCE")

    def blocked(self, origins: np.ndarray, directions: np.ndarray, most: float) -> np.ndarray:
        """Which rays meet anything before `most`."""
        limits = np.full(len(origins), most, np.float32)
        return self._scene.run(origins, directions, dists=limits, query="OCCLUDED") >= 0


class Open3dCaster:
    """The same through Open3D's copy of Embree, for ARM Linux, where embreex has no wheel."""

    def __init__(self, corners: np.ndarray) -> None:
        import open3d

        self._scene = open3d.t.geometry.RaycastingScene(nthreads=1)
        faces = np.arange(3 * len(corners), dtype=np.uint32).reshape(-1, 3)
        self._scene.add_triangles(corners.reshape(-1, 3), faces)

    def cast(self, origins: np.ndarray, directions: np.ndarray) -> Hits:
        found = self._scene.cast_rays(np.hstack([origins, directions]), nthreads=1)
        face = found["primitive_ids"].numpy().astype(np.int32)  # a miss wraps round to -1
        return Hits(found["t_hit"].numpy(), face, *found["primitive_uvs"].numpy().T)

    def distance(self, origins: np.ndarray, directions: np.ndarray, most: float) -> np.ndarray:
        return np.minimum(self.cast(origins, directions).distance, most)

    def blocked(self, origins: np.ndarray, directions: np.ndarray, most: float) -> np.ndarray:
        rays = np.hstack([origins, directions])
        return self._scene.test_occlusions(rays, tfar=most, nthreads=1).numpy()


RayCaster = EmbreexCaster | Open3dCaster


def ray_caster(corners: np.ndarray) -> RayCaster:
    """A caster on whichever library is installed."""
    try:
        return (EmbreexCaster if find_spec("embreex") else Open3dCaster)(corners)
    except ImportError as error:
        raise InputError(
            f"Rendering needs a ray-tracing library ({error}). Run `pip install embreex`, or on "
            "ARM Linux `pip install open3d` and `sudo apt install libegl1 libgl1 libgfortran5`."
        ) from error
