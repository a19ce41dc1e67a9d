"""Where each pixel of a depth map lands in another view."""

import numpy as np

from mono_depth_ros.perception.camera import Camera
from mono_depth_ros.perception.geometry.pose import Pose
from mono_depth_ros.perception.scale.motion.rays import MIN_DEPTH_RATIO


class Projection:
    """A float32 map of inverse depth in the camera `source`, seen by `target` at `view`."""

    def __init__(
        self, source: Camera, inverse_depth: np.ndarray, target: Camera, view: Pose
    ) -> None:
        matrix = (np.reshape(target.k, (3, 3)) @ view.rotation.T).astype(np.float32)
        self._shift = -matrix @ view.translation.astype(np.float32)
        self._target = target
        turned = (matrix @ source.rays.reshape(-1, 3).T).reshape(3, *inverse_depth.shape)
        x, y, z = turned + self._shift[:, None, None] * inverse_depth
        self.ratio = np.maximum(z, MIN_DEPTH_RATIO)  # The depth there, over the depth here.
        self.u, self.v = x / self.ratio, y / self.ratio

    def in_view(self) -> np.ndarray:
        width, height = self._target.size
        u, v = self.u, self.v
        return (u > -0.5) & (u < width - 0.5) & (v > -0.5) & (v < height - 0.5)

    def slopes(self) -> tuple[np.ndarray, np.ndarray]:
        """How u and v change with inverse depth, along the epipolar line."""
        x, y, z = self._shift
        return (x - self.u * z) / self.ratio, (y - self.v * z) / self.ratio
