"""One-thread cost of a training view, scene building included, against its primary rays alone."""

import time

import cv2
import numpy as np

from mono_depth_ros.rendering import KINDS, Scene, assets, render_views

SEEDS = range(12)
VIEWS = 6
SIZE = (256, 192)


def main() -> None:
    cv2.setNumThreads(1)
    print(f"{len(assets.installed())} furniture libraries; {VIEWS} views a scene at {SIZE}")
    for family in KINDS:
        building = casting = whole = 0.0
        for seed in SEEDS:
            Scene(family, seed)  # draws its textures and loads its models, which are then kept
            start = time.process_time()
            scene = Scene(family, seed)
            building += time.process_time() - start
            rng = np.random.default_rng(seed)
            cameras = [scene.draw_camera(rng) for _ in range(VIEWS)]
            start = time.process_time()
            for pose, fov in cameras:
                scene.depth(pose, SIZE, fov)
            casting += time.process_time() - start
            start = time.process_time()
            render_views(family, seed, VIEWS, SIZE)
            whole += time.process_time() - start
        print(
            f"{family:9}{1000 * whole / len(SEEDS) / VIEWS:5.0f} ms a view, "
            f"{whole / casting:.1f} times its depth alone; {building / whole:.0%} is scene building"
        )


if __name__ == "__main__":
    main()
