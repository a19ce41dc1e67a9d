"""One picture from an ROV, or a video along a straight path of any length."""

import math
from dataclasses import replace
from functools import lru_cache

import numpy as np

from mono_depth_ros.errors import InputError
from mono_depth_ros.rendering.exposure import develop
from mono_depth_ros.rendering.materials import finish
from mono_depth_ros.rendering.meshes import Mesh, floor, join
from mono_depth_ros.rendering.noise import log_uniform, seeded
from mono_depth_ros.rendering.places import seabeds
from mono_depth_ros.rendering.places.layout import Layout
from mono_depth_ros.rendering.view import Shot, camera_pose, focal_length
from mono_depth_ros.rendering.water import Water, random_water, submerge
from mono_depth_ros.rendering.world import World

# Streams of random numbers, apart from those that build other scenes.
_LAYOUT, _CAMERA, _FRAME = 11, 12, 13
_SITES = {name: odds for name, odds in seabeds.KINDS.items() if name != "pool"}
_STRETCH = 16.0  # metres of seabed that a path crosses before it meets their mirror image
_STRETCHES = (-1, 0, 1, 2)  # those in view, counted from the one under the camera


@lru_cache(maxsize=1)
def _layout(seed: int, flat: bool) -> Layout:
    rng = seeded(seed, _LAYOUT)
    if flat:
        sand = finish(rng, seabeds.SAND, "ripples", 4, grain=0.08, stains=0.08)
        return Layout([floor(sand)], light=seabeds.sea_light(rng))
    odds = np.array(list(_SITES.values()))
    kind = str(rng.choice(list(_SITES), p=odds / odds.sum()))
    return seabeds.lay_out(rng, kind, models=False, lane=True)[0]


def _mirrored(mesh: Mesh) -> Mesh:
    """With X reversed, and its corners in the order that keeps the outside out."""
    flipped = mesh.moved(scale=(-1, 1, 1))
    return replace(flipped, corners=flipped.corners[:, ::-1], normals=flipped.normals[:, ::-1])


@lru_cache(maxsize=1)
def _world(seed: int, flat: bool, stretch: int | None) -> World:
    """The whole seabed, or for a path its middle part, mirrored again and again along X."""
    layout = _layout(seed, flat)
    if stretch is None:
        return World(layout.meshes, layout.light)
    whole = join(layout.meshes)
    x = whole.corners[..., 0]
    middle = whole.only((x.min(1) < _STRETCH / 2) & (x.max(1) > -_STRETCH / 2))
    both = middle, _mirrored(middle)
    numbers = [stretch + step for step in _STRETCHES]
    return World([both[n % 2].moved((n * _STRETCH, 0, 0)) for n in numbers], layout.light)


def _seabed(layout: Layout, x: float) -> float:
    """The ground's height under the path."""
    stretch = round(x / _STRETCH)
    return layout.level((x - stretch * _STRETCH) * (-1) ** stretch, 0)


def render_dive(
    seed: int,
    size: tuple[int, int] = (128, 96),
    *,
    altitude: float | None = None,
    pitch: float | None = None,
    roll: float | None = None,
    fov: float | None = None,
    water: Water | str | None = None,
    flat: bool = False,
    travel: float | None = None,
) -> Shot:
    """An underwater picture of `size` (width, height). What is not given comes from the seed.

    `altitude` is in metres at the start of the path; `pitch` (down), `roll` and the horizontal
    `fov` are in degrees. `water` may be a Jerlov type. `flat` gives a level, empty seabed.
    `travel` is the metres gone along a straight path: raise it from frame to frame for a video.
    """
    if altitude is not None and not 0.1 <= altitude <= 50:
        raise InputError(f"Cannot dive at an altitude of {altitude}: give 0.1 to 50 metres.")
    gone = travel or 0.0
    if not abs(gone) <= 10_000:
        raise InputError(f"Cannot travel {travel} metres: give at most 10,000.")
    rng = seeded(seed, _CAMERA)
    steep = rng.random() < 0.25
    drawn = (
        log_uniform(rng, 0.8, 5) if steep else log_uniform(rng, 0.5, 3),
        rng.uniform(45, 90) if steep else rng.triangular(-8, 20, 55),
        rng.normal(0, 4),
        rng.uniform(45, 100),
    )
    given = altitude, pitch, roll, fov
    altitude, pitch, roll, fov = (d if g is None else g for g, d in zip(given, drawn, strict=True))
    focal = focal_length(size, fov)
    layout = _layout(seed, flat)
    eye, ground = _seabed(layout, 0) + altitude, _seabed(layout, gone)
    if gone:
        # Follow the seabed's mean over some metres, as a pilot would, and not every stone.
        steps = np.linspace(-3, 3, 61).tolist()
        eye += float(np.mean([_seabed(layout, gone + s) - _seabed(layout, s) for s in steps]))
        eye = max(eye, ground + min(altitude, 0.3))
    pose = camera_pose((gone, 0, eye), 0, pitch, roll)
    world = _world(seed, flat, None if travel is None else round(gone / _STRETCH))
    light, depth = world.radiance(pose, size, fov)
    if not isinstance(water, Water):
        distance = altitude / math.sin(math.radians(min(max(pitch, 20), 90)))
        if travel is None and np.isfinite(depth).any():
            distance = float(np.percentile(depth[np.isfinite(depth)], 40))
        water = random_water(rng, distance, water)
    frame = seeded(seed, _FRAME, round(abs(gone) * 1000))
    rgb, depth = submerge(develop(light), depth, frame, water, focal)
    return Shot(rgb, depth, focal, eye - ground if gone else altitude, pitch, roll)
