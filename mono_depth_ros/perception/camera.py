"""The lens: intrinsics, distortion and a flat port, and the pinhole view that outputs are in."""

from __future__ import annotations

import dataclasses
import functools
import math
from collections.abc import Iterable

import cv2
import numpy as np

from mono_depth_ros.errors import InputError

Size = tuple[int, int]  # Width, height.
WATER_INDEX = 1.333
_FISHEYE = ("equidistant", "fisheye", "kannala_brandt")
_POLYNOMIAL = ("plumb_bob", "rational_polynomial", "radtan", "")
# A calibration is judged on a grid of this size. Of the rectified view, and of the image, at least
# `_MIN_SHARE` must be usable. The view that P asks for may be much wider or narrower.
_JUDGED_SIZE = (48, 36)
_MIN_SHARE, _MIN_SHARE_WITH_P = 0.5, 0.05
_NOTED_CROP_DEG = 10


@dataclasses.dataclass(frozen=True)
class Camera:
    """How pictures of one size see the world. The centre of the first pixel is (0, 0)."""

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float
    distortion: tuple[float, ...] = ()  # OpenCV's order: 4 for a fisheye, else 0, 8 or 14.
    fisheye: bool = False
    flat_port: bool = False
    target: Camera | None = None  # The pinhole view to rectify to, from P.

    @classmethod
    def from_fov(cls, width: int, height: int, deg: float) -> Camera:
        """An ideal camera with this horizontal field of view."""
        if not 0 < deg < 180:
            raise InputError(f"the field of view is {deg:g} degrees; give one between 0 and 180")
        return cls.from_focal(width, height, width / 2 / math.tan(math.radians(deg) / 2))

    @classmethod
    def from_focal(cls, width: int, height: int, focal: float) -> Camera:
        """An ideal camera with this focal length in pixels."""
        return cls(width, height, focal, focal, (width - 1) / 2, (height - 1) / 2)

    @classmethod
    def from_info(
        cls,
        width: int,
        height: int,
        k: Iterable[float],
        d: Iterable[float] = (),
        p: Iterable[float] = (),
        distortion_model: str = "plumb_bob",
        binning: tuple[int, int] = (0, 0),
        roi: tuple[int, int, int, int] = (0, 0, 0, 0),
        rectified: bool = False,
    ) -> Camera:
        """From CameraInfo's fields (REP 104); `roi` is x, y, width, height.

        Raises InputError when they hold no usable calibration.
        """
        raw, ideal = _from_matrix(width, height, k, 3), _from_matrix(width, height, p, 4)
        camera = (ideal or raw) if rectified else (raw or ideal)
        if camera is None:
            raise InputError(
                f"CameraInfo ({width}x{height}) has no usable focal length and centre in K or P; "
                "calibrate the camera, or set horizontal_fov_deg"
            )
        if raw and not rectified:
            coefficients, fisheye = _lens(distortion_model, tuple(map(float, d)))
            if coefficients:
                lens = dataclasses.replace(raw, distortion=coefficients, fisheye=fisheye)
                camera = _judged(lens, ideal)
        x, y, w, h = roi if roi[2] and roi[3] else (0, 0, width, height)
        if x + w > width or y + h > height:
            raise InputError(
                f"CameraInfo's ROI {w}x{h}+{x}+{y} leaves its {width}x{height} image; "
                "fix the camera driver's ROI"
            )
        size = max(w // (binning[0] or 1), 1), max(h // (binning[1] or 1), 1)
        return camera._cropped(x, y, w, h).resized(size)

    @property
    def size(self) -> Size:
        return self.width, self.height

    @property
    def horizontal_fov_deg(self) -> float:
        """The field of view that the outputs cover."""
        view = self.pinhole
        left, right = view.cx + 0.5, view.width - 0.5 - view.cx
        return math.degrees(math.atan(left / view.fx) + math.atan(right / view.fx))

    @functools.cached_property
    def crop_note(self) -> str:
        """Says how much of a wide lens's view the outputs leave out; empty if that is little."""
        if not self.distortion or self.flat_port:
            return ""
        lens, outputs = self._lens_angle(-1) + self._lens_angle(1), self.horizontal_fov_deg
        if lens < outputs + _NOTED_CROP_DEG:
            return ""
        return (
            f"the lens sees {lens:.0f} degrees across, and depth covers the middle {outputs:.0f}; "
            "a shorter focal length in the calibration's P covers more"
        )

    @property
    def k(self) -> list[float]:
        """CameraInfo's K, row by row."""
        return [float(v) for v in (self.fx, 0, self.cx, 0, self.fy, self.cy, 0, 0, 1)]

    @property
    def p(self) -> list[float]:
        """CameraInfo's P, row by row."""
        k = self.pinhole.k
        return [*k[:3], 0.0, *k[3:6], 0.0, *k[6:], 0.0]

    @property
    def is_pinhole(self) -> bool:
        return not (self.distortion or self.flat_port)

    @functools.cached_property
    def pinhole(self) -> Camera:
        """The undistorted view of the same size that this camera's pictures are rectified to."""
        view = self.target or self
        zoom = 1.0
        if self.flat_port:  # Refraction magnifies the corners most; keep them inside the picture.
            x = (max(view.cx, view.width - 1 - view.cx) + 0.5) / view.fx
            y = (max(view.cy, view.height - 1 - view.cy) + 0.5) / view.fy
            zoom = math.sqrt(WATER_INDEX**2 + (x * x + y * y) * (WATER_INDEX**2 - 1))
        return Camera(*self.size, view.fx * zoom, view.fy * zoom, view.cx, view.cy)

    def resized(self, size: Size) -> Camera:
        """The camera of the same picture, stretched to `size`."""
        sx, sy = size[0] / self.width, size[1] / self.height
        return dataclasses.replace(
            self,
            width=size[0],
            height=size[1],
            fx=self.fx * sx,
            fy=self.fy * sy,
            cx=(self.cx + 0.5) * sx - 0.5,
            cy=(self.cy + 0.5) * sy - 0.5,
            target=self.target and self.target.resized(size),
        )

    def fitted(self, size: Size) -> Camera:
        """The camera of pictures of `size`. Raises InputError if their shape is another."""
        if size == self.size:
            return self
        if abs(size[0] * self.height / self.width - size[1]) > max(1, 0.01 * size[1]):
            raise InputError(
                f"the calibration is for {self.width}x{self.height} but the image is "
                f"{size[0]}x{size[1]}, another shape; calibrate the camera at this resolution"
            )
        return self.resized(size)

    @functools.cached_property
    def rays(self) -> np.ndarray:
        """For each pixel of the pinhole view, the point (x, y, 1) on its ray."""
        view = self.pinhole
        rays = np.ones((self.height, self.width, 3), np.float32)
        rays[..., 0] = (np.arange(self.width) - view.cx) / view.fx
        rays[..., 1] = ((np.arange(self.height) - view.cy) / view.fy)[:, None]
        return rays

    def project(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The pixels at which the rays (x, y, 1) land in this camera's own pictures."""
        if self.flat_port:
            cosine = np.sqrt(np.maximum(1 - (x * x + y * y) * (WATER_INDEX**2 - 1), 1e-4))
            x, y = x * WATER_INDEX / cosine, y * WATER_INDEX / cosine
        r2 = x * x + y * y
        if self.fisheye:
            radius = np.sqrt(np.maximum(r2, 1e-12))
            gain = self._fisheye_radius(np.arctan(radius)) / radius
            x, y = x * gain, y * gain
        elif self.distortion:
            k1, k2, p1, p2, k3, k4, k5, k6 = self.distortion[:8]
            gain = np.polyval([k3, k2, k1, 1], r2) / np.polyval([k6, k5, k4, 1], r2)
            x, y = (
                x * gain + 2 * p1 * x * y + p2 * (r2 + 2 * x * x),
                y * gain + 2 * p2 * x * y + p1 * (r2 + 2 * y * y),
            )
            if self.distortion[8:]:
                s1, s2, s3, s4, tilt_x, tilt_y = self.distortion[8:]
                x, y = x + (s1 + s2 * r2) * r2, y + (s3 + s4 * r2) * r2  # A thin prism.
                x, y = _on_tilted_sensor(x, y, tilt_x, tilt_y)
        return self.fx * x + self.cx, self.fy * y + self.cy

    def rectify(
        self, image: np.ndarray, size: Size, outside: float | None = None, blend: bool = True
    ) -> np.ndarray:
        """Warp an image, of any size, to the pinhole view at `size`.

        What the lens did not see gets the value `outside`, or repeats the border. Without `blend`
        each pixel copies its nearest, as depth needs.
        """
        if image.shape[:2] == (1, 1):  # OpenCV 4.5.4 fails on that.
            image = image.repeat(2, 0).repeat(2, 1)
        u, v, unseen = _maps(self, (image.shape[1], image.shape[0]), size)
        method = cv2.INTER_LINEAR if blend else cv2.INTER_NEAREST
        warped = cv2.remap(image, u, v, method, borderMode=cv2.BORDER_REPLICATE)
        if outside is not None:
            warped[unseen] = outside
        return warped

    def _cropped(self, x: int, y: int, width: int, height: int) -> Camera:
        target = self.target and self.target._cropped(x, y, width, height)
        return dataclasses.replace(
            self, width=width, height=height, cx=self.cx - x, cy=self.cy - y, target=target
        )

    def _fisheye_radius(self, angle: np.ndarray) -> np.ndarray:
        return angle * np.polyval([*self.distortion[::-1], 1], angle * angle)

    def _lens_angle(self, side: int) -> float:
        """Degrees from the axis to the image's left (-1) or right (1) edge."""
        degrees = np.arange(0, 135 if self.fisheye else 90, 0.1)
        if self.fisheye:
            reach = self.fx * self._fisheye_radius(np.radians(degrees))
        else:
            x = side * np.tan(np.radians(degrees))
            reach = side * (self.project(x, np.zeros_like(x))[0] - self.cx)
        edge = self.width - 0.5 - self.cx if side > 0 else self.cx + 0.5
        inside = (reach[1:] <= edge) & (np.diff(reach) > 0)
        return float(degrees[np.append(inside, False).argmin()])


def _on_tilted_sensor(
    x: np.ndarray, y: np.ndarray, tilt_x: float, tilt_y: float
) -> tuple[np.ndarray, np.ndarray]:
    """OpenCV's model of a sensor that is not square to the lens, multiplied out."""
    cos_x, sin_x, cos_y, sin_y = (f(t) for t in (tilt_x, tilt_y) for f in (math.cos, math.sin))
    z = sin_y * x - cos_y * sin_x * y + cos_x * cos_y
    return cos_x * x / z, (cos_y * y - sin_x * sin_y * x) / z


@functools.lru_cache(maxsize=6)
def _maps(camera: Camera, source: Size, size: Size) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    u, v, seen, stretch = _sampled(camera, source, size)
    return u, v, ~(seen & (stretch > 0))


def _sampled(camera: Camera, source: Size, size: Size) -> tuple[np.ndarray, ...]:
    """For each pixel of the pinhole view at `size`: where it lies in an image of size `source`,
    whether that is inside it, and the area that it takes there.

    Past the angles that it was fitted on, a polynomial turns back and shows the image a second
    time. The area is 0 there.
    """
    rays, lens = camera.resized(size).rays, camera.resized(source)
    x, y = rays[..., 0], rays[..., 1]
    with np.errstate(all="ignore"):
        u, v = (np.nan_to_num(w.astype(np.float32)) for w in lens.project(x, y))
        seen = (u > -1) & (u < source[0]) & (v > -1) & (v < source[1])
        if min(size) < 2:
            return u, v, seen, np.ones_like(u)
        (u_down, u_right), (v_down, v_right) = np.gradient(u), np.gradient(v)
        area = u_right * v_down - u_down * v_right
        return u, v, seen, np.where((u_right > 0) & (v_down > 0) & (area > 0), area, 0)


@functools.lru_cache(maxsize=8)
def _judged(lens: Camera, target: Camera | None) -> Camera:
    """The lens, with `target` if that view shows its image. Refuses one that wrecks the image."""
    of_view, of_image, folds = _shares(lens)
    if of_view < _MIN_SHARE or (folds and of_image < _MIN_SHARE):
        raise InputError(
            f"CameraInfo's D = [{', '.join(f'{d:.3g}' for d in lens.distortion)}] is no real lens: "
            f"undistorting by it leaves {min(of_view, of_image):.0%} of the image usable. "
            "Calibrate again, with the board in every corner too"
        )
    aimed = dataclasses.replace(lens, target=target)
    return aimed if min(_shares(aimed)[:2]) >= _MIN_SHARE_WITH_P else lens


def _shares(camera: Camera) -> tuple[float, float, bool]:
    """How much of the pinhole view is usable, how much of the image that shows, and if it folds."""
    _, _, seen, area = _sampled(camera, _JUDGED_SIZE, _JUDGED_SIZE)
    shown = np.where(seen, np.minimum(area, area.size), 0)
    return float((shown > 0).mean()), float(shown.mean()), bool((area[seen] == 0).any())


def _from_matrix(width: int, height: int, matrix: Iterable[float], columns: int) -> Camera | None:
    values = [float(value) for value in matrix]
    if len(values) != 3 * columns or width < 1 or height < 1:
        return None
    fx, cx, fy, cy = values[0], values[2], values[columns + 1], values[columns + 2]
    # Drivers fill in placeholders, such as the identity matrix, that no lens has.
    plausible = all(0.04 * width < focal < 1000 * width for focal in (fx, fy))
    plausible = plausible and 1 / 3 < fx / fy < 3
    centred = 0 < cx < width and 0 < cy < height
    return Camera(width, height, fx, fy, cx, cy) if plausible and centred else None


def _lens(model: str, d: tuple[float, ...]) -> tuple[tuple[float, ...], bool]:
    """All the coefficients (none for an ideal lens), and whether it is a fisheye."""
    fisheye = model.lower() in _FISHEYE
    if not fisheye and not any(d):
        return (), False
    count = 4 if fisheye else 14 if any(d[8:]) else 8
    known = fisheye or model.lower() in _POLYNOMIAL
    if not known or any(d[count:]) or not all(map(math.isfinite, d)):
        raise InputError(
            f"CameraInfo has distortion model '{model}' with D = {list(d[:14])}; expected "
            "plumb_bob (5 numbers), rational_polynomial (8, 12 or 14) or equidistant (4). "
            "Calibrate again"
        )
    return (d + (0.0,) * count)[:count], fisheye
