"""The range to a 5 cm pole and to a table's leg at 2 m, at the end of a rendered approach.

python benchmarks/motion_poles.py [--model NAME]
"""

import argparse
import math
from collections.abc import Iterator

import numpy as np
from motion_odometry import faulty

from mono_depth_ros import Camera, Pipeline, Settings
from mono_depth_ros.perception.frame import DepthFrame
from mono_depth_ros.perception.geometry.pose import Pose
from mono_depth_ros.rendering import Light, Material, World, box, camera_pose, floor, pattern, rod

SIZE, FOV, RATE = (320, 240), 70.0, 10
CAMERA = Camera.from_fov(*SIZE, FOV)
RANGE = 2.0  # Metres to the obstacle, which stands at the origin, in the last frame.
Approach = tuple[str, list[Pose], list[np.ndarray]]


def yard(pole: Material) -> World:
    bricks = Material((170, 120, 95), pattern("bricks"), 2.0)
    return World(
        [
            floor(Material((95, 120, 65), pattern("grass"), 1.5)),
            box([(14, 5, 3), (17, -6, 2)], [(5, 9, 6), (5, 12, 4)], bricks),
            rod((0, 0, 0), (0, 0, 4), 0.025, pole),
        ]
    )


def room(leg: Material) -> World:
    wall, wood = Material((220, 215, 200)), Material((150, 105, 65), pattern("wood"))
    legs = [(x, y, 0.36) for x in (0.025, 0.8) for y in (0, 1.3)]
    return World(
        [
            floor(Material((190, 150, 100), pattern("planks"), 1.5)),
            box(
                [(3.5, 0, 1.5), (0, 3, 1.5), (0, -2.5, 1.5)],
                [(0.1, 8, 3), *2 * [(12, 0.1, 3)]],
                wall,
            ),
            box((3.2, -1.2, 0.9), (0.4, 1.2, 1.8), Material(texture=pattern("art"))),
            box((0.4, 0.65, 0.74), (0.95, 1.45, 0.04), wood),
            box(legs, (0.05, 0.05, 0.72), leg),
        ],
        Light(above=(0.9, 0.88, 0.85), below=(0.6, 0.58, 0.55), sun=(0.15, 0.15, 0.15)),
    )


def approaches() -> Iterator[Approach]:
    """Straight at the obstacle, or at a place beside it, in 3 seconds."""
    bark, steel = Material((110, 90, 70), pattern("bark"), 0.5), Material((70, 70, 75))
    for name, world, height, speed in (
        ("wooden pole", yard(bark), 1.5, 1.0),
        ("plain pole", yard(steel), 1.5, 1.0),
        ("table's leg", room(steel), 0.25, 0.5),
    ):
        for aside in (0.0, 0.3):
            poses = [
                camera_pose((-RANGE - speed * left, aside, height), yaw=math.sin(2 * left))
                for left in np.arange(3 * RATE, -1, -1) / RATE
            ]
            images = [world.render(pose, SIZE, FOV).rgb for pose in poses]
            yield f"{name}, {aside:.1f} m aside", poses, images


def last_frame(pipeline: Pipeline, approach: Approach) -> DepthFrame:
    _, poses, images = approach
    pipeline.reset()
    for index, (pose, image) in enumerate(zip(faulty(poses), images, strict=True)):
        frame = pipeline.process(image, CAMERA, index / RATE, pose=pose)
    return frame


def ranges(frame: DepthFrame, pose: Pose) -> tuple[float, float]:
    """The median depth along the obstacle within 20 cm of the camera's height, and its sector's."""
    x, _, z = pose.inverse().apply(np.array([0, 0, pose.translation[2]]))
    camera = frame.camera
    column, reach = camera.cx + camera.fx * x / z, camera.fy * 0.2 / z
    rows = slice(round(camera.cy - reach), round(camera.cy + reach) + 1)
    depth = np.fmin.reduce(frame.depth[rows, math.floor(column) : math.ceil(column) + 1], axis=1)
    sectors = frame.scan.sectors
    sector = round(len(sectors) * (0.5 + math.atan2(x, z) / (2 * math.pi)))
    return float(np.median(depth)), float(sectors[sector])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="terrestrial")
    model = parser.parse_args().model
    pipelines = [
        Pipeline(Settings(model=model, motion=motion, obstacle_band=(0.1, 0.3)))
        for motion in (False, True)
    ]
    print(f"| At {RANGE:g} m | Network: depth, sector | Motion: depth, sector |\n|---|---|---|")
    for approach in approaches():
        found = (ranges(last_frame(pipeline, approach), approach[1][-1]) for pipeline in pipelines)
        print(f"| {approach[0]} |", *(f"{depth:.2f}, {sector:.2f} |" for depth, sector in found))


if __name__ == "__main__":
    main()
