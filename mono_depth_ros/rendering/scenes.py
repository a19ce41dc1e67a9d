"""Named scenes, and varied pictures of them for training.

Cameras are 0.1 to 30 m high and 40 to 120 degrees wide, and look from a little above level to
straight down. Half of those in rooms are hand-held, and a quarter are close to a pole, a leg or a
piece of furniture. 8 % of dives show only silt or open water.
"""

import hashlib
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from mono_depth_ros.errors import InputError
from mono_depth_ros.perception.geometry.pose import Pose
from mono_depth_ros.rendering import assets
from mono_depth_ros.rendering.exposure import auto_expose, develop
from mono_depth_ros.rendering.noise import seeded
from mono_depth_ros.rendering.places import outdoors, rooms, seabeds
from mono_depth_ros.rendering.places.layout import Cameras, Layout
from mono_depth_ros.rendering.view import Shot, camera_pose, focal_length
from mono_depth_ros.rendering.water import Water, random_water, submerge
from mono_depth_ros.rendering.world import World

PIXELS_VERSION = 1  # raise it with any change to what a seed looks like
NEAREST = 0.2  # metres between a drawn camera and anything in its view
KINDS = {
    "rooms": {name: row[0] for name, row in rooms.KINDS.items()},
    "outdoors": outdoors.KINDS,
    "dives": seabeds.KINDS,
}
_LAYOUTS = {"rooms": rooms.lay_out, "outdoors": outdoors.lay_out, "dives": seabeds.lay_out}
_PROBE = (48, 36)
_SILT = [(0.3, 0.27, 0.17), (0.2, 0.25, 0.16), (0.25, 0.27, 0.25), (0.12, 0.22, 0.2)]


def fingerprint() -> str:
    """A name for what `render_views` draws here: it changes with the code and the models."""
    libraries = [(path.name, path.stat().st_size) for path in assets.installed()]
    return f"{PIXELS_VERSION}-{hashlib.sha256(repr(libraries).encode()).hexdigest()[:8]}"


class Scene(World):
    """A seeded place: `rooms`, `outdoors` or `dives`, or one of their KINDS by name.

    Without `models` it holds only built things, and so is the same on every machine.
    """

    def __init__(self, kind: str, seed: int, models: bool = True) -> None:
        self.family = next((f for f, names in KINDS.items() if kind == f or kind in names), "")
        if not self.family:
            names = ", ".join(name for f, names in KINDS.items() for name in (f, *names))
            raise InputError(f"Unknown kind of scene {kind!r}: use one of {names}.")
        rng = seeded(seed, list(KINDS).index(self.family), 0)
        odds = KINDS[self.family]
        drawn = str(rng.choice(list(odds), p=list(odds.values())))
        self.kind = drawn if kind == self.family else kind
        self._layout: Layout
        self._cameras: Cameras
        self._layout, self._cameras = _LAYOUTS[self.family](rng, self.kind, models)
        water = None
        if self.family == "dives":
            # Caustics and text are drawn on the picture, so they would not move with the scene.
            water = replace(random_water(rng, 4), caustics=0, overlay=())
        super().__init__(self._layout.meshes, self._layout.light, water)

    def ground_height(self, x: float, y: float) -> float:
        """Of the floor, the land or the seabed, not counting what stands on it."""
        return self._layout.level(x, y)

    def draw_camera(self, rng: Generator, aspect: float = 0.75) -> tuple[Pose, float]:
        """A pose in the open with something to see, and a field of view in degrees."""
        boxes = np.reshape(self._layout.taken, (-1, 2, 3))
        probe = _PROBE[0], int(np.clip(_PROBE[0] * aspect, 8, 200))
        for attempt in range(1000):
            # A style keeps its turn, or those that are easy to place would crowd out the rest.
            if attempt % 50 == 0:
                style = rng.random()
            position, yaw, pitch, fov, room = self._cameras(rng, style)
            if ((boxes[:, 0] < position) & (position < boxes[:, 1])).all(1).any():
                continue
            pose = camera_pose(position, yaw, pitch, rng.normal(0, 2 if rng.random() < 0.8 else 7))
            depth = self.depth(pose, probe, fov)
            # Only the ground may be nearer, under a very low camera.
            height = pose.translation[2] - self.ground_height(*pose.translation[:2])
            nearest = min(NEAREST, 0.9 * height)
            open_view = np.median(depth) > room * 0.99**attempt and np.isfinite(depth).mean() > 0.2
            # Most views of a bare wall or floor are passed over.
            if attempt < 20 and _outline_share(depth) < 0.03 and rng.random() < 0.8:
                continue
            if open_view and depth.min() > max(nearest, 0.08) and not self.encloses(position):
                return pose, fov
        raise InputError(f"Found no place for a camera in this {self.kind}: try another seed.")


def _outline_share(depth: np.ndarray) -> float:
    """The share of pixels at which depth steps or bends sharply along the row."""
    nearness = 1 / depth
    return float((abs(np.diff(nearness, 2)) > 0.05 * nearness[:, 1:-1]).mean())


def _dive_water(rng: Generator, depth: np.ndarray) -> tuple[Water, bool]:
    """Water to suit a view, and whether it is a cloud of silt or open water that hides all."""
    seen = depth[np.isfinite(depth)]
    water = random_water(rng, float(np.percentile(seen, 45)) if seen.size else 3)
    draw = rng.random()
    if draw < 0.04:
        silt = np.multiply(_SILT[rng.integers(len(_SILT))], np.exp(rng.normal(0, 0.12, 3)))
        water = replace(
            water,
            veil=tuple(silt),
            white_balance=(1, 1, 1),
            lamp_glow=tuple(silt * any(water.lamp)),
        )
    return water, draw < 0.08


def render_views(
    kind: str, seed: int, count: int = 6, size: tuple[int, int] = (256, 192)
) -> list[Shot]:
    """`count` unrelated views of one scene, each with its own lens, exposure and water."""
    focal_length(size, 90)  # refuses a bad size before the scene is built
    scene, shots = Scene(kind, seed), []
    for number in range(count):
        rng = seeded(seed, list(KINDS).index(scene.family), 1 + number)
        pose, fov = scene.draw_camera(rng, size[1] / size[0])
        light, depth = scene.radiance(pose, size, fov)
        if scene.family == "dives":
            water, blind = _dive_water(rng, depth)
            depth = np.full_like(depth, np.inf) if blind else depth
            rgb, depth = submerge(develop(light), depth, rng, water, focal_length(size, fov))
        else:
            rgb = auto_expose(rng, light)
        shots.append(scene.shot(rgb, depth, pose, fov))
    return shots
