"""Single people, chairs and other obstacles against nothing, to be pasted into real images."""

import math

import numpy as np
from numpy.random import Generator

from mono_depth_ros.rendering.exposure import develop
from mono_depth_ros.rendering.lighting import Light
from mono_depth_ros.rendering.noise import seeded
from mono_depth_ros.rendering.places.furnishing import CHAIRS, ON_FLOORS, PLANTS, TABLES
from mono_depth_ros.rendering.things import clutter, furniture, people, plants
from mono_depth_ros.rendering.things.props import Props
from mono_depth_ros.rendering.view import Shot, camera_pose, focal_length
from mono_depth_ros.rendering.world import World

# The share of cutouts, the installed models' names, and what is built in their place.
_THINGS = (
    (0.5, people.MODELS, people.person),
    (0.14, CHAIRS, furniture.chair),
    (0.1, TABLES, furniture.table),
    (0.06, PLANTS, plants.pot_plant),
    (0.14, ON_FLOORS, clutter.carton),
    (0.06, "floor lamp", furniture.stand),
)
_FOV = 30  # degrees; a long lens, so that a cutout suits any place in an image
_BACKDROP = (0.15, 0.15, 0.15)  # what tints an outline's pixels
_TRIANGLES = 20_000


def render_cutouts(seed: int, count: int = 6, size: tuple[int, int] = (256, 192)) -> list[Shot]:
    """`count` things, each whole and upright in its own picture. Around it, depth is +Inf."""
    return [_cutout(seeded(seed, 3, number), size) for number in range(count)]


def _cutout(rng: Generator, size: tuple[int, int]) -> Shot:
    _, names, build = _THINGS[rng.choice(len(_THINGS), p=[row[0] for row in _THINGS])]
    thing = Props(rng, _TRIANGLES).get(names, build).moved(yaw=rng.uniform(0, 2 * math.pi))
    bounds = thing.bounds()
    distance = np.linalg.norm(bounds[1] - bounds[0]) * 1.03 * focal_length(size, _FOV) / min(size)
    pitch = rng.uniform(-3, 20)
    ahead = camera_pose((0, 0, 0), pitch=pitch).rotation[:, 2]
    pose = camera_pose(bounds.mean(0) - distance * ahead, pitch=pitch)
    light = Light(
        sun=np.full(3, rng.uniform(0, 0.9)),
        to_sun=(rng.normal(-0.4, 0.6), rng.normal(), rng.uniform(0.3, 1.5)),
        zenith=_BACKDROP,
        horizon=_BACKDROP,
    )
    world = World([thing], light)
    radiance, depth = world.radiance(pose, size, _FOV)
    return world.shot(develop(radiance), depth, pose, _FOV)
