"""A rigid scene that can be pictured from any pose, and measured with rays."""

import math
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import ArrayLike

from mono_depth_ros.errors import InputError
from mono_depth_ros.perception.geometry.pose import Pose
from mono_depth_ros.rendering.exposure import develop
from mono_depth_ros.rendering.lighting import Light, Surface, dot, illuminate, listed, sky, unit
from mono_depth_ros.rendering.materials import MaterialTable
from mono_depth_ros.rendering.meshes import Mesh, join
from mono_depth_ros.rendering.raycast import Hits, ray_caster
from mono_depth_ros.rendering.view import Shot, focal_length, pixel_rays, planes
from mono_depth_ros.rendering.water import Water, submerge

_FAR = 1e4  # metres; stands for a miss in sums that need a finite number
_EDGE_SAMPLES = ((0.38, 0.2), (-0.38, -0.2))  # pixels right of and below the centre
_ROW = 256  # rays in a row, when a list of them is shaded as a picture


class World:
    """Meshes in steady light, and perhaps under water. X and Y are level and Z is up, in metres.

    A pose takes the camera's optical axes (right, down, ahead) to the world's.
    """

    def __init__(
        self, meshes: Sequence[Mesh], light: Light | None = None, water: Water | None = None
    ) -> None:
        if not meshes:
            raise InputError("Cannot build an empty world: give at least one mesh.")
        self.light, self.water = light or Light(), water
        self._mesh = mesh = join(meshes)
        self._caster = ray_caster(mesh.corners)
        self._materials = MaterialTable(mesh.materials)
        a, b, c = mesh.corners.transpose(1, 2, 0)
        self._facing = unit(np.cross(b - a, c - a, axis=0)).copy()

    def ranges(self, origins: ArrayLike, directions: ArrayLike) -> np.ndarray:
        """Metres to the first surface along each ray, or +Inf. The two ... x 3 arrays broadcast."""
        starts, ways = np.broadcast_arrays(origins, directions)
        ways = ways / np.linalg.norm(ways, axis=-1, keepdims=True)
        rays = (np.array(a, np.float32).reshape(-1, 3) for a in (starts, ways))
        return self._caster.cast(*rays).distance.reshape(starts.shape[:-1])

    def clearance(self, point: ArrayLike, rays: int = 2000) -> float:
        """Metres from a point to the nearest surface that evenly spread rays find."""
        z = 1 - (2 * np.arange(rays) + 1) / rays
        angle, ring = np.arange(rays) * math.pi * (3 - math.sqrt(5)), np.sqrt(1 - z * z)
        ways = np.stack([ring * np.cos(angle), ring * np.sin(angle), z], 1)
        return float(self.ranges(point, ways).min())

    def encloses(self, point: ArrayLike) -> bool:
        """Whether a point is inside a thing or under the ground, where rays meet faces' backs."""
        ways = np.random.default_rng(0).normal(size=(3, 1, 48)).astype(np.float32)
        face = self._cast(np.asarray(point), ways).face
        backs = dot(self._facing[:, face], ways)[face >= 0] > 0
        return bool(backs.sum() > 0.7 * len(backs))

    def depth(self, pose: Pose, size: tuple[int, int], fov: float) -> np.ndarray:
        """Metres along the camera's Z axis, whatever water or haze would hide; +Inf for a miss."""
        return self._cast(pose.translation, pixel_rays(pose, size, fov)).distance

    def render(self, pose: Pose, size: tuple[int, int], fov: float, frame: int = 0) -> Shot:
        """A picture of `size` (width, height), `fov` degrees wide.

        Under water, each `frame` number has its own marine snow and sensor noise.
        """
        light, depth = self.radiance(pose, size, fov)
        rgb = develop(light)
        if self.water is not None:
            rng = np.random.default_rng(frame)
            rgb, depth = submerge(rgb, depth, rng, self.water, focal_length(size, fov))
        return self.shot(rgb, depth, pose, fov)

    def shot(self, rgb: np.ndarray, depth: np.ndarray, pose: Pose, fov: float) -> Shot:
        """A finished picture with its camera's facts. Altitude is over whatever lies below."""
        right, down, ahead = pose.rotation[2]
        return Shot(
            rgb,
            depth,
            focal_length(depth.shape[::-1], fov),
            float(self.ranges(pose.translation, (0, 0, -1))),
            math.degrees(math.atan2(-ahead, math.hypot(right, down))),
            math.degrees(math.atan2(-right, -down)),
        )

    def radiance(
        self, pose: Pose, size: tuple[int, int], fov: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """Linear light (3 x height x width) and depth, before any water or camera."""
        rays, pixel = pixel_rays(pose, size, fov), 1 / focal_length(size, fov)
        surface = self._surface(pose.translation, rays, pixel)
        gloss = self._materials.gloss.take(surface.material)
        falling, sheen = illuminate(self._caster, self.light, surface, rays, gloss)
        light = self._seen(surface, rays, falling, sheen)

        # Pixels on an outline get more rays, which borrow the light of a pixel on their surface.
        edges = _outlines(surface)
        if len(edges):
            padded = np.resize(edges, (-(-len(edges) // _ROW), _ROW))
            centres, depths = rays.reshape(3, -1).take(padded, 1), surface.depth.ravel()
            total = light.reshape(3, -1).take(padded, 1)
            for x, y in _EDGE_SAMPLES:
                shifted = centres + planes(pose.rotation @ [x * pixel, y * pixel, 0])
                extra = self._surface(pose.translation, shifted, pixel)
                lender = padded
                for step in (int(np.sign(x)), int(np.sign(y)) * size[0]):
                    other = np.clip(padded + step, 0, depths.size - 1)
                    gaps = [abs(depths.take(i) - extra.depth) for i in (other, lender)]
                    lender = np.where(gaps[0] < gaps[1], other, lender)
                borrowed = falling.reshape(3, -1).take(lender, 1), sheen.take(lender)
                total += self._seen(extra, shifted, *borrowed)
            light.reshape(3, -1)[:, padded] = total / (1 + len(_EDGE_SAMPLES))
        return light, np.where(surface.missed, np.float32(np.inf), surface.depth)

    def _cast(self, origin: np.ndarray, rays: np.ndarray) -> Hits:
        ways = listed(rays)
        hits = self._caster.cast(np.tile(origin.astype(np.float32), (len(ways), 1)), ways)
        return Hits(*(array.reshape(rays.shape[1:]) for array in hits))

    def _surface(self, origin: np.ndarray, rays: np.ndarray, pixel: float) -> Surface:
        mesh, table = self._mesh, self._materials
        distance, face, u, v = self._cast(origin, rays)
        depth = np.minimum(distance, _FAR)
        position = planes(origin) + rays * depth
        facing = self._facing.take(face, 1)
        slant = dot(facing, rays)
        facing *= -np.sign(slant)
        corners = cv2.split(mesh.normals.reshape(-1, 9).take(face, 0))
        first, second, third = np.reshape(corners, (3, *rays.shape))
        normal = unit(first + (second - first) * u + (third - first) * v)
        agreement = dot(normal, facing)
        normal = np.where(abs(agreement) > 0.5, normal * np.sign(agreement), facing)

        # Textures are projected along the axis that a triangle faces most.
        across, along, up = abs(facing)
        level = up > 0.9 * np.maximum(across, along)
        x = np.where(level | (along > across), position[0], position[1])
        y = np.where(level, position[1], position[2])
        blur = depth * pixel / np.sqrt(np.maximum(abs(slant), 0.01))
        material = mesh.parts.take(face)
        period, turned = table.period.take(material), table.turned.take(material)
        pace = 1 / np.maximum(period, 1e-6)
        s, t, spread = np.where(turned, y, x) * pace, np.where(turned, x, y) * pace, blur * pace
        own = np.flatnonzero(period == 0)
        if len(own) and mesh.uv is not None:
            uv, points = mesh.uv.take(face.take(own), 0), mesh.corners.take(face.take(own), 0)
            side, other = uv[:, 1] - uv[:, 0], uv[:, 2] - uv[:, 0]
            s.flat[own], t.flat[own] = uv[:, 0].T + side.T * u.take(own) + other.T * v.take(own)
            edges = points[:, 1:] - points[:, :1]
            squared = np.einsum("nij,nij->n", edges, edges) + 1e-12
            density = np.sqrt((side**2 + other**2).sum(1) / squared)
            spread.flat[own] = blur.take(own) * density
        albedo = table.albedo(material, table.texel(material, s, t, spread), x, y, blur)
        return Surface(position, normal, facing, depth, material, albedo, face < 0)

    def _seen(
        self, surface: Surface, rays: np.ndarray, falling: np.ndarray, sheen: np.ndarray
    ) -> np.ndarray:
        """The light that comes back along each ray."""
        light = surface.albedo * (falling + self._materials.glow.take(surface.material)) + sheen
        if self.light.visibility < math.inf:
            haze = 1 - np.exp(surface.depth * (-1 / self.light.visibility))
            light += (planes(self.light.horizon) - light) * haze
        if surface.missed.any():
            np.copyto(light, sky(self.light, rays), where=surface.missed)
        return light


def _outlines(surface: Surface) -> np.ndarray:
    """The flat indices of pixels beside another material or a step in depth."""
    material, nearness = np.where(surface.missed, -1, surface.material), 1 / surface.depth
    edge = abs(cv2.Laplacian(nearness, -1, borderType=cv2.BORDER_REPLICATE)) > 0.04 * nearness
    for first, second in ((np.s_[1:], np.s_[:-1]), (np.s_[:, 1:], np.s_[:, :-1])):
        differs = material[first] != material[second]
        edge[first] |= differs
        edge[second] |= differs
    return np.flatnonzero(edge)
