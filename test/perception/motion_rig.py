"""A quickly drawn hall with exact depth, and a camera that moves through it with odometry."""

import functools

import cv2
import numpy as np

from mono_depth_ros import Camera, Pipeline, Settings
from mono_depth_ros.perception.geometry.pose import Pose
from mono_depth_ros.perception.inference.model import Prediction

CAMERA = Camera.from_fov(256, 192, 70)
# The world's axes are the first camera's: right, down, ahead.
_TEXELS = 50  # In a metre.


@functools.cache
def texture(kind):
    rng = np.random.default_rng(0)
    if kind == "bare":
        return np.full((512, 512), 150, np.uint8)
    blots = sum(cv2.GaussianBlur(rng.normal(size=(512, 512)), (0, 0), s) * s for s in (1.5, 4, 10))
    if kind == "tiles":
        lines = np.arange(512) % 8 < 2
        blots = 0.15 * blots + cv2.GaussianBlur(1.5 * (lines | lines[:, None]) - 0.5, (0, 0), 1)
    return np.clip(128 + 70 * blots, 0, 255).astype(np.uint8)


def cast(pose, camera=CAMERA):
    """Each pixel's depth, and its place on the wall that it shows."""
    rays = camera.rays @ pose.rotation.T.astype(np.float32) + np.float32(1e-9)
    origin = pose.translation.astype(np.float32)
    ahead, behind = np.array([(2.5, 1.0, 6.0), (-2.0, -1.6, -6.0)], np.float32) - origin
    across, down, along = np.moveaxis(np.maximum(ahead / rays, behind / rays), 2, 0)
    depth = np.minimum(np.minimum(across, down), along)
    x, y, z = np.moveaxis(origin + rays * depth[..., None], 2, 0)
    return depth, np.where(depth == across, z, x), np.where(depth == down, z, y)


def draw(pose, kind="blots"):
    _, s, t = cast(pose)
    return cv2.remap(
        texture(kind), s * _TEXELS, t * _TEXELS, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP
    )


def at(right=0.0, down=0.0, ahead=0.0, turn=0.0, tilt=0.0):
    """A pose, from metres and degrees."""
    return Pose.from_rotation_vector(np.radians([tilt, turn, 0]), (right, down, ahead))


def walk(time):
    """Forward at 0.6 m/s, weaving and looking about."""
    return at(0.35 * np.sin(2 * time), 0, 0.6 * time, 6 * np.sin(2.6 * time), 2 * np.sin(4 * time))


class Rig:
    """The pipeline, with a network that is `wrong` times too far, and a fifth off in shape."""

    def __init__(self, wrong=3.0, flicker=0.03, **settings):
        self.pipeline = Pipeline(Settings(device="cpu", reject_blank=False, **settings))
        self.pipeline.model.predict = self._predict
        self.wrong, self.void = wrong, None
        self._flicker, self._rng, self._pose = flicker, np.random.default_rng(1), at()

    def _predict(self, rgb, camera):
        waves = self._flicker * cv2.resize(self._rng.normal(size=(3, 4)), camera.size)
        bulge = 0.2 * np.sin(4 * camera.rays[..., 0] + 3 * camera.rays[..., 1])
        log_depth = np.log(self.wrong * cast(self._pose, camera)[0]) + bulge + waves
        void = self.void and self.void(camera)
        return Prediction(log_depth.astype(np.float32), np.full_like(bulge, 0.15), void)

    def see(self, stamp, pose, odometry=None, image=None):
        """Process an image of a camera that is really at `pose`."""
        self._pose = pose
        image = draw(pose) if image is None else image
        noisy = cv2.add(image, self._rng.integers(0, 4, image.shape, np.uint8))
        frame = self.pipeline.process(noisy, CAMERA, stamp, pose=odometry or pose, scan=False)
        return Seen(frame, cast(pose, frame.camera)[0])

    def run(self, seconds, path=walk, odometry=None, image=None, rate=10, start=0.0):
        """`path`, `odometry` and `image` are functions of time."""
        times = start + np.arange(round(seconds * rate)) / rate
        return [self.see(t, path(t), odometry and odometry(t), image and image(t)) for t in times]


class Seen:
    def __init__(self, frame, truth):
        self.frame, self.motion, self.measured = frame, frame.motion, frame.anchor.measured
        self.ratio = frame.depth / truth
        self.scale = np.median(self.ratio)
        self.rel = np.abs(self.ratio - 1).mean()
        self.covered = (np.abs(self.ratio - 1) <= 2 * frame.uncertainty).mean()
