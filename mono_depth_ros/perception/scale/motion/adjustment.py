"""Bundle adjustment of a few views and their points, with the odometry as a prior.

Everything is in the frame of one anchor view, in which each point is a fixed ray and an unknown
inverse depth. A residual then depends on one pose and one depth, so the depths can be eliminated
(the Schur complement), and a step costs a few small matrix products.
"""

import dataclasses

import cv2
import numpy as np

from mono_depth_ros.perception.geometry.pose import Pose
from mono_depth_ros.perception.scale.motion.odometry import rotation_sigma, translation_sigma

MIN_TRACKS = 8  # Fewer points than this measure nothing.
_KNOWN = 0.15  # A depth with a smaller relative sigma can check the odometry.
_CAUCHY = 2.0  # An observation counts half at this many standard deviations.
_POSE_CAUCHY = 4.0  # The same for the odometry.
_GUESS_SIGMA = 1.5  # Of an inverse depth that only the network has given, relative to itself.
# In 1/m. Without parallax the guesses can drift to the horizon, and must not hold points there.
_MIN_GUESS_SIGMA = 0.01
_MIN_DEPTH_RATIO = 0.05
_PIN = 1e4  # The weight that holds the log scale still during a step.


@dataclasses.dataclass(frozen=True)
class Points:
    """What is known of N points in the anchor view."""

    rays: np.ndarray  # N x (x, y).
    inverse_depth: np.ndarray
    sigma: np.ndarray  # Of the inverse depth; Inf where no parallax has been seen.
    guess: np.ndarray  # The inverse depth by the depth map, whose scale does not matter.

    def __len__(self) -> int:
        return len(self.rays)

    def __getitem__(self, chosen: np.ndarray) -> "Points":
        return Points(*(values[chosen] for values in vars(self).values()))

    def stretched(self, factor: float) -> "Points":
        """In a world that is `factor` times as large."""
        return Points(
            self.rays, self.inverse_depth / factor, self.sigma / factor, self.guess / factor
        )

    def joined(self, other: "Points") -> "Points":
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Points(*map(np.concatenate, pairs))

    @property
    def relative_sigma(self) -> np.ndarray:
        """The standard deviation of log depth."""
        return self.sigma / np.maximum(self.inverse_depth, 1e-9)

    @property
    def known(self) -> np.ndarray:
        return self.sigma < _KNOWN * self.inverse_depth

    @property
    def enough_known(self) -> bool:
        return int(np.count_nonzero(self.known)) >= MIN_TRACKS


NO_POINTS = Points(np.empty((0, 2)), np.empty(0), np.empty(0), np.empty(0))


@dataclasses.dataclass(frozen=True)
class Adjusted:
    views: list[Pose]
    points: Points  # Their sigmas leave out the error of the overall scale.
    residuals: np.ndarray  # Views x points, in standard deviations; 0 where not seen.


def adjust(
    points: Points,
    seen: np.ndarray,
    views: list[Pose],
    odometry: list[Pose],
    noise: float,
    iterations: int,
    keep_depths: bool,
) -> Adjusted:
    """Refine `views` and the depths of `points` by robust Gauss-Newton steps.

    `seen` is views x points x (x, y), NaN where a view did not see a point, and `noise` its
    standard deviation. The views are in order, the nearest to the anchor in time first. With
    `keep_depths`, the points' sigmas hold them to their depths, as other views have measured them.
    Otherwise the lengths of the odometry's steps set the scale.
    """
    count = len(views)
    visible = np.isfinite(seen[..., 0])
    seen = np.where(visible[..., None], seen, 0).transpose(0, 2, 1)
    rays = np.vstack([points.rays.T, np.ones(len(points))])
    rotations = np.array([view.rotation.T for view in views])
    centres = np.array([view.translation for view in views])
    prior = _OdometryPrior(odometry)
    inverse_depth = points.inverse_depth
    kept = points.sigma**-2.0 if keep_depths else np.zeros(len(points))
    diagonal = np.arange(count)

    for iteration in range(iterations):
        jacobian = _linearise(rays, inverse_depth, rotations, centres, seen) / noise
        squares = (jacobian[:, 7] ** 2).sum(axis=1)
        # The first step may start far from the answer, where every residual is large.
        width = _CAUCHY**2 + (0 if iteration else squares[visible].mean())
        jacobian *= np.sqrt(visible / (1 + squares / width))[:, None, None]
        flat = jacobian.reshape(count, 8, -1)
        by_view = flat[:, :6] @ flat.transpose(0, 2, 1)
        by_point = np.einsum("kian,kan->kin", jacobian, jacobian[:, 6])
        cross = by_point[:, :6].reshape(6 * count, -1)
        measured = by_point[:, 6].sum(axis=0) + kept

        guess = points.guess * max(inverse_depth.sum() / points.guess.sum(), 1e-2)
        guessed = np.maximum(_GUESS_SIGMA * (guess + guess.mean()) / 2, _MIN_GUESS_SIGMA) ** -2
        point_hessian = measured + guessed
        point_gradient = (
            by_point[:, 7].sum(axis=0)
            + kept * (points.inverse_depth - inverse_depth)
            + guessed * (guess - inverse_depth)
        )

        hessian, gradient = prior.normal_equations(rotations, centres)
        hessian[diagonal, :, diagonal] += by_view[..., :6]
        reduced = cross / point_hessian
        hessian = hessian.reshape(6 * count, -1) - reduced @ cross.T
        gradient = (gradient + by_view[..., 7]).ravel() - reduced @ point_gradient
        along = np.hstack([np.zeros((count, 3)), centres]).ravel()
        pinned = hessian + _PIN * np.outer(along, along) / (along @ along + 1e-12) ** 2
        step = np.linalg.solve(hessian if keep_depths else pinned, gradient)

        inverse_depth = inverse_depth + point_gradient / point_hessian - step @ reduced
        turns, shifts = step.reshape(count, 2, 3).swapaxes(0, 1)
        rotations = np.array([cv2.Rodrigues(turn)[0] for turn in turns]) @ rotations
        centres = centres + shifts
        stretch = 1.0 if keep_depths else prior.stretch(centres)
        centres, inverse_depth = centres * stretch, inverse_depth / stretch

    # The poses' uncertainty moves every depth. Pinning the scale leaves that part to the caller.
    variance = 1 / (measured + 1e-12) + (np.linalg.solve(pinned, reduced) * reduced).sum(axis=0)
    x, y, _ = _project(rays, inverse_depth, rotations, centres)
    return Adjusted(
        [Pose(rotation.T, centre) for rotation, centre in zip(rotations, centres, strict=True)],
        Points(points.rays, inverse_depth, np.sqrt(np.abs(variance)) / stretch, points.guess),
        visible * np.hypot(seen[:, 0] - x, seen[:, 1] - y) / noise,
    )


def _project(
    rays: np.ndarray, inverse_depth: np.ndarray, rotations: np.ndarray, centres: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Views x points: each ray's x and y, and the anchor's depth over the view's."""
    moved = rotations @ (rays - centres[..., None] * inverse_depth)
    zoom = 1 / np.maximum(moved[:, 2], _MIN_DEPTH_RATIO)
    return moved[:, 0] * zoom, moved[:, 1] * zoom, zoom


def _linearise(
    rays: np.ndarray,
    inverse_depth: np.ndarray,
    rotations: np.ndarray,
    centres: np.ndarray,
    seen: np.ndarray,
) -> np.ndarray:
    """Views x 8 x (x, y) x points: derivatives by turn (3), centre (3) and depth; the residual."""
    x, y, zoom = _project(rays, inverse_depth, rotations, centres)
    result = np.empty((len(rotations), 8, 2, len(inverse_depth)))
    result[:, 1, 1] = x * y
    result[:, 0, 0], result[:, 0, 1] = -result[:, 1, 1], -1 - y * y
    result[:, 1, 0], result[:, 2, 0], result[:, 2, 1] = 1 + x * x, -y, x
    image = np.stack([x, y], axis=1)
    columns = rotations.transpose(0, 2, 1)[..., None]
    by_offset = (columns[:, :, 2:] * image[:, None] - columns[:, :, :2]) * zoom[:, None, None]
    result[:, 3:6] = by_offset * inverse_depth
    result[:, 6] = np.einsum("kian,ki->kan", by_offset, centres)
    result[:, 7] = seen - image
    return result


class _OdometryPrior:
    """Holds each view's attitude, and each step between two views, to the odometry's."""

    def __init__(self, odometry: list[Pose]) -> None:
        count = len(odometry)
        self._rotations = np.array([pose.rotation.T for pose in odometry])
        self._difference = np.eye(count) - np.eye(count, k=-1)
        self._steps = self._difference @ [pose.translation for pose in odometry]
        angles = np.array([pose.angle for pose in odometry])
        self._lengths = lengths = np.linalg.norm(self._steps, axis=1)
        self._turn_variance = rotation_sigma(angles) ** 2
        self._step_variance = translation_sigma(lengths, self._difference @ angles) ** 2

    def stretch(self, centres: np.ndarray) -> float:
        """The factor that best gives the steps between `centres` the odometry's lengths."""
        lengths = np.linalg.norm(self._difference @ centres, axis=1)
        weights = np.minimum(lengths, self._lengths) / self._step_variance
        return float((weights @ self._lengths + 1e-9) / (weights @ lengths + 1e-9))

    def normal_equations(
        self, rotations: np.ndarray, centres: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The Hessian, as views x 6 x views x 6, and the gradient, as views x 6."""
        count, difference = len(rotations), self._difference
        error = self._rotations @ rotations.transpose(0, 2, 1)
        turns = (error[:, (2, 0, 1), (1, 2, 0)] - error[:, (1, 2, 0), (2, 0, 1)]) / 2
        steps = self._steps - difference @ centres
        turn_weights = 1 / (self._turn_variance + (turns**2).sum(axis=1) / _POSE_CAUCHY**2)
        step_weights = 1 / (self._step_variance + (steps**2).sum(axis=1) / _POSE_CAUCHY**2)
        weighted = difference.T * step_weights
        hessian = np.zeros((count, 6, count, 6))
        by_turn, by_step = np.diag(turn_weights), weighted @ difference
        for axis in range(3):
            hessian[:, axis, :, axis], hessian[:, 3 + axis, :, 3 + axis] = by_turn, by_step
        return hessian, np.hstack([turn_weights[:, None] * turns, weighted @ steps])
