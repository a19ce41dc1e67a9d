"""Points as a ray (x, y, 1) and an inverse depth, which is zero at the horizon."""

import cv2
import numpy as np

from mono_depth_ros.perception.camera import Camera
from mono_depth_ros.perception.geometry.pose import Pose

MIN_DEPTH_RATIO = 1e-3  # Keeps a point that has passed behind the camera finite, and out of view.


def to_rays(camera: Camera, pixels: np.ndarray) -> np.ndarray:
    """N x (x, y) of N x (u, v)."""
    return (pixels - (camera.cx, camera.cy)) / (camera.fx, camera.fy)


def to_pixels(camera: Camera, rays: np.ndarray) -> np.ndarray:
    """float32 N x (u, v) of N x (x, y)."""
    return (rays * (camera.fx, camera.fy) + (camera.cx, camera.cy)).astype(np.float32)


def transfer(
    rays: np.ndarray, inverse_depth: np.ndarray, view: Pose
) -> tuple[np.ndarray, np.ndarray]:
    """The rays in a camera at `view`, and each point's depth there over its depth here."""
    rotation = view.rotation
    moved = rays @ rotation[:2] + rotation[2] - np.outer(inverse_depth, view.translation @ rotation)
    ratio = np.maximum(moved[:, 2], MIN_DEPTH_RATIO)
    return moved[:, :2] / ratio[:, None], ratio


def fit_plane(rays: np.ndarray, inverse_depth: np.ndarray) -> np.ndarray:
    """The n for which n . (x, y, 1) is nearest the inverse depths. Few points give no slant."""
    centre, mean = rays.mean(axis=0), inverse_depth.mean()
    offsets = rays - centre
    slant = np.linalg.solve(
        offsets.T @ offsets + 0.02 * np.eye(2), offsets.T @ (inverse_depth - mean)
    )
    return np.append(slant, mean - slant @ centre)


def homography(camera: Camera, plane: np.ndarray, view: Pose) -> np.ndarray:
    """Where each pixel that shows `plane` lands in a camera at `view`."""
    k = np.reshape(camera.k, (3, 3))
    return k @ view.rotation.T @ (np.eye(3) - np.outer(view.translation, plane)) @ np.linalg.inv(k)


def sample(image: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    """The values of the pixels nearest to N x (u, v)."""
    if not len(pixels):
        return np.empty(0, image.dtype)
    return cv2.remap(image, pixels[None], None, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE)[
        0
    ]
