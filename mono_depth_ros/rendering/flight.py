"""One picture from a drone."""

from dataclasses import replace
from functools import lru_cache

from mono_depth_ros.errors import InputError
from mono_depth_ros.rendering.exposure import auto_expose
from mono_depth_ros.rendering.noise import log_uniform, seeded
from mono_depth_ros.rendering.scenes import Scene
from mono_depth_ros.rendering.view import Shot, camera_pose, focal_length

_STREAM = 10  # of random numbers, apart from those that build scenes


@lru_cache(maxsize=3)
def _land(seed: int) -> Scene:
    return Scene("outdoors", seed, models=False)


def render_flight(
    seed: int,
    size: tuple[int, int] = (128, 96),
    *,
    altitude: float | None = None,
    pitch: float | None = None,
    roll: float | None = None,
    fov: float | None = None,
) -> Shot:
    """A drone's picture of `size` (width, height). What is not given comes from the seed.

    `altitude` is in metres; `pitch` (down), `roll` and the horizontal `fov` are in degrees.
    """
    if altitude is not None and not 0.1 <= altitude <= 200:
        raise InputError(f"Cannot fly at an altitude of {altitude}: give 0.1 to 200 metres.")
    rng = seeded(seed, _STREAM)
    steep = rng.random() < 0.3
    drawn = (
        log_uniform(rng, 3 if steep else 1, 20),
        min(rng.uniform(30, 100), 90) if steep else rng.triangular(-12, 6, 35),
        rng.normal(0, 4),
        rng.triangular(40, 65, 120),
    )
    given = altitude, pitch, roll, fov
    altitude, pitch, roll, fov = (d if g is None else g for g, d in zip(given, drawn, strict=True))
    focal_length(size, fov)  # refuses a bad size or lens before the scene is built
    scene = _land(seed)
    for x, y in rng.normal(0, (6, 2), (50, 2)):
        position = x, y, scene.ground_height(x, y) + altitude
        if not scene.encloses(position) and scene.clearance(position) > min(altitude / 2, 1):
            break
    pose = camera_pose(position, rng.uniform(0, 360), pitch, roll)
    light, depth = scene.radiance(pose, size, fov)
    shot = scene.shot(auto_expose(rng, light), depth, pose, fov)
    return replace(shot, altitude=altitude, pitch=pitch, roll=roll)
