"""What water, lamps and an underwater camera do to a picture."""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from mono_depth_ros.errors import InputError
from mono_depth_ros.rendering.noise import RIDGES, Noise, log_uniform, ramp
from mono_depth_ros.rendering.view import from_rgb, planes, to_rgb

Colour = tuple[float, float, float]

# Absorption, scattering and downwelling attenuation in 1/m at 600, 525 and 475 nm: the first two
# from Solonenko and Mobley (2015), the last from Jerlov (1976).
JERLOV: dict[str, tuple[Colour, Colour, Colour]] = {
    "I": ((0.228, 0.046, 0.019), (0.0012, 0.0021, 0.0031), (0.235, 0.043, 0.018)),
    "IA": ((0.228, 0.047, 0.022), (0.0028, 0.004, 0.0054), (0.24, 0.048, 0.025)),
    "IB": ((0.228, 0.047, 0.023), (0.049, 0.057, 0.064), (0.245, 0.054, 0.033)),
    "II": ((0.228, 0.047, 0.023), (0.309, 0.387, 0.459), (0.26, 0.076, 0.062)),
    "III": ((0.229, 0.051, 0.034), (0.845, 1.06, 1.26), (0.295, 0.116, 0.116)),
    "1C": ((0.236, 0.068, 0.077), (0.314, 0.395, 0.469), (0.3, 0.13, 0.17)),
    "3C": ((0.239, 0.078, 0.105), (0.916, 1.15, 1.36), (0.33, 0.2, 0.29)),
    "5C": ((0.259, 0.127, 0.204), (1.147, 1.44, 1.71), (0.4, 0.31, 0.43)),
    "7C": ((0.301, 0.233, 0.388), (2.03, 2.54, 3.01), (0.48, 0.49, 0.71)),
    "9C": ((0.39, 0.43, 0.709), (2.69, 3.38, 4.01), (0.6, 0.78, 1.23)),
}
_DIVED = np.array([1, 1, 1.5, 2, 1, 2.5, 2, 1, 0.25, 0.06])  # how often each type is drawn
_HIDDEN = 4 / 255  # a surface that changes its pixel by less than this cannot be seen
_PARTLY_SILTED = 0.6  # of the pictures in silt


@dataclass(frozen=True)
class Water:
    """Water, light and camera. The defaults give light = scene * t + veil * (1 - t) and no more.

    Colours are linear RGB; positions are in picture widths from the centre.
    """

    attenuation: Colour  # 1/m; t = exp(-attenuation * range)
    veil: Colour  # open water in daylight
    daylight: Colour = (1, 1, 1)
    veil_slope: tuple[float, float] = (0, 0)  # open water brightens along this vector
    caustics: float = 0
    lamp: Colour = (0, 0, 0)  # on a surface 1 m away
    lamp_glow: Colour = (0, 0, 0)  # the lamp's backscatter from open water
    lamp_aim: tuple[float, float] = (0, 0)
    lamp_width: float = 0.5
    blur: float = 0  # the share of the lost light that arrives blurred
    snow: int = 0  # specks in view
    vignette: float = 0
    white_balance: Colour = (1, 1, 1)
    exposure: float | None = None  # automatic exposure's mean level; None for a gain of 1
    contrast: float = 0  # the share of the mean level that the camera takes off as black
    grain: float = 0
    overlay: tuple[tuple[str, float, float], ...] = ()  # text, and its place as shares of the sides


def _colour(values: np.ndarray) -> Colour:
    return float(values[0]), float(values[1]), float(values[2])


def _random_overlay(rng: np.random.Generator) -> tuple[tuple[str, float, float], ...]:
    forms = ("{}/{}/{} {}:{}", "{}.{}m", "H {}{} D {}.{}", "{}:{}:{}", "ALT {}.{}  HDG {}")
    return tuple(
        (
            forms[rng.integers(len(forms))].format(*rng.integers(0, 60, 5)),
            rng.uniform(0, 0.7),
            rng.uniform(0.05, 0.18) if rng.random() < 0.5 else rng.uniform(0.84, 0.99),
        )
        for _ in range(rng.integers(1, 5))
    )


def random_water(rng: np.random.Generator, distance: float = 3.0, kind: str | None = None) -> Water:
    """Water of a Jerlov type, or of any type in which things `distance` metres away still show."""
    if kind is not None and kind not in JERLOV:
        raise InputError(f"Unknown water type {kind!r}: use one of {', '.join(JERLOV)}.")
    distance = min(max(distance, 0.05), 30)
    table = np.array([JERLOV[kind]] if kind else list(JERLOV.values()))
    # Most scattered light goes on nearly straight, so only a part of it is lost to the picture.
    lost = table[:, 1] * rng.uniform(0.15, 0.6) + rng.uniform(0.02, 0.1)
    thickness = (table[:, 0] + lost).min(1) * distance
    odds = np.exp(-(np.log(thickness / 0.5) ** 2) / 1.2) * (thickness < 1.8) + 1e-9 / thickness**4
    odds *= 1 if kind else _DIVED
    pick = rng.choice(len(table), p=odds / odds.sum())
    absorption, _, downwelling = table[pick] * np.exp(rng.normal(0, 0.12, (3, 3)))
    redder = rng.uniform(0, 0.12)  # a camera's red lies anywhere from 600 to 650 nm
    absorption[0] += redder
    downwelling[0] += redder
    attenuation = absorption + lost[pick]
    daylight = np.exp(-(downwelling - downwelling.min()) * log_uniform(rng, 2, 18))
    scattered = lost[pick] / attenuation
    scattered = (scattered / scattered.max()) ** rng.uniform(0.7, 1.6)
    lamp = np.zeros(3)
    if rng.random() < 0.27:
        warmth = rng.normal(0, 0.2)
        lamp = np.exp(np.array([warmth, rng.normal(0, 0.06), -warmth]))
        lamp *= (distance**2 + 0.5) * np.exp(min(attenuation.min() * distance, 5))
        daylight *= log_uniform(rng, 0.01, 0.7)
    at_subject = lamp * np.exp(-attenuation * distance) / (distance**2 + 0.5)
    cast = (daylight + at_subject) * np.exp(-attenuation * distance * 0.5)
    balance = (cast.max() / cast) ** (rng.uniform(0, 0.3) if rng.random() < 0.6 else rng.random())
    glow = at_subject.max() * scattered * np.exp(rng.normal(0, 0.15, 3))
    return Water(
        attenuation=_colour(attenuation),
        veil=_colour(daylight * scattered * log_uniform(rng, 0.07, 0.33)),
        daylight=_colour(daylight),
        veil_slope=(rng.normal(0, 0.35), rng.normal(-0.7, 0.6)),
        caustics=rng.uniform(0.1, 0.4) if rng.random() < 0.15 and not lamp.any() else 0,
        lamp=_colour(lamp),
        lamp_glow=_colour(glow * log_uniform(rng, 0.02, 0.2)),
        lamp_aim=(rng.normal(0, 0.12), rng.normal(0.05, 0.12)),
        lamp_width=log_uniform(rng, 0.3, 1),
        blur=rng.uniform(0, 0.9),
        snow=int(log_uniform(rng, 5, 250)) if rng.random() < (0.7 if lamp.any() else 0.25) else 0,
        vignette=rng.uniform(0, 1.3) * rng.random(),
        white_balance=_colour(np.minimum(balance, 8) * np.exp(rng.normal(0, 0.07, 3))),
        exposure=log_uniform(rng, 0.12, 0.38),
        contrast=rng.uniform(0, 0.4) * rng.random(),
        grain=rng.uniform(0, 0.008),
        overlay=_random_overlay(rng) if rng.random() < 0.2 else (),
    )


@lru_cache(maxsize=8)
def _grid(height: int, width: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Pixel positions in picture widths, and a field of sensor noise twice the picture's height."""
    x = (np.arange(width, dtype=np.float32) - (width - 1) / 2) / width
    y = (np.arange(height, dtype=np.float32)[:, None] - (height - 1) / 2) / width
    return x, y, np.random.default_rng(0).standard_normal((3, 2 * height, width), np.float32)


def _fill_holes(depth: np.ndarray, known: np.ndarray, typical: float) -> np.ndarray:
    """Depth from the neighbours where there is none, so that holes do not show in the water."""
    side = (max(depth.shape) // 12 | 1,) * 2
    inverse = cv2.blur(1 / np.where(known, depth, np.float32(np.inf)), side) + 1e-3 / typical
    guess = (cv2.blur(known.astype(np.float32), side) + 1e-3) / np.maximum(inverse, 1e-6)
    return np.where(known, depth, guess)


def _snow(rng: np.random.Generator, count: int, shape: tuple[int, ...]) -> np.ndarray:
    specks = np.zeros(shape, np.float32)
    specks.flat[rng.integers(specks.size, size=count)] = rng.random(count) ** 3 * 2
    scale = shape[1] / 128
    return cv2.GaussianBlur(specks, (0, 0), rng.uniform(0.4, 0.8) * scale) * scale**2


def _write(rgb: np.ndarray, overlay: tuple[tuple[str, float, float], ...]) -> None:
    height, width = rgb.shape[:2]
    zoom = max(1, 384 // width)
    ink = np.zeros((height * zoom, width * zoom), np.uint8)
    for text, x, y in overlay:
        place = int(x * width * zoom), int(y * height * zoom)
        cv2.putText(ink, text, place, cv2.FONT_HERSHEY_SIMPLEX, width * zoom / 900, (200,))
    cv2.add(
        rgb, cv2.merge([cv2.resize(ink, (width, height), interpolation=cv2.INTER_AREA)] * 3), rgb
    )


def silted(rgb: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Hide all or part of a uint8 picture in a cloud of silt, which keeps the picture's glow.

    Also returns the share of each pixel that the cloud hides.
    """
    height, width = rgb.shape[:2]
    down, across = np.ogrid[-1 : 1 : height * 1j, -1 : 1 : width * 1j]

    def billows(cells: int, strength: float, channels: int = 1) -> np.ndarray:
        coarse = rng.normal(0, rng.uniform(0, strength), (cells * 3 // 4, cells, channels))
        return np.atleast_3d(cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC))

    cloud = cv2.GaussianBlur(rgb.astype(np.float32), (0, 0), width * rng.uniform(0.08, 0.2))
    cloud += (cloud.mean((0, 1)) - cloud) * rng.uniform(0, 0.7)
    cloud += (cloud.mean(2, keepdims=True) - cloud) * rng.random()
    cloud += rng.uniform(0, 80) * rng.random()  # The lamps light it.
    cloud *= 1 + billows(3, 0.12, 3) + billows(6, 0.04) + billows(16, 0.02) + billows(64, 0.025)

    hidden = np.full((height, width), rng.uniform(0.9, 1))
    if rng.random() < _PARTLY_SILTED:  # The nearest seabed, low in the picture, still shows.
        edge, blur = rng.uniform(-0.1, 0.9), rng.uniform(0.15, 0.5)
        lowness = down + rng.normal(0, 0.25) * across + billows(4, 0.25)[..., 0]
        hidden *= ramp(lowness, edge + blur, edge - blur)
    result = rgb + hidden[..., None] * (cloud - rgb)

    specks = _snow(rng, int(log_uniform(rng, 2, 200)), (height, width)) * rng.uniform(20, 150)
    flakes = _snow(rng, int(rng.integers(8)), (height, width)) * rng.uniform(100, 600)
    result += (specks + cv2.blur(flakes, rng.integers(1, width // 24 + 2, 2).tolist()))[..., None]
    corners = ((down**2 + across**2) / 2) ** rng.uniform(1, 4)
    result = cv2.convertScaleAbs(result * (1 - rng.random() ** 2 * corners)[..., None])
    if rng.random() < 0.5:
        _write(result, _random_overlay(rng))
    return result, hidden


def submerge(
    rgb: np.ndarray,
    depth: np.ndarray,
    rng: np.random.Generator,
    water: Water | str | None = None,
    fx: float | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Put a uint8 picture with depth in metres under `water`, a Jerlov type, or random water.

    Depth comes back +Inf where the water hides the surface; NaN and zero stay as they are.
    `fx`, in pixels, turns depth into range; without it the view is 64 degrees wide.
    """
    if rgb.dtype != np.uint8 or rgb.shape != (*depth.shape, 3):
        raise InputError(
            f"Got a {rgb.dtype} picture of shape {rgb.shape} and depth of shape {depth.shape}: "
            "give uint8 RGB and a depth map of the same height and width."
        )
    depth = depth.astype(np.float32)
    known = depth > 0
    solid = depth[known & (depth < np.inf)][::7]
    typical = float(np.partition(solid, solid.size // 2)[solid.size // 2]) if solid.size else 3.0
    if not isinstance(water, Water):
        water = random_water(rng, typical, water)
    x, y, grain = _grid(*depth.shape)
    off_axis = x * x + y * y
    z = np.minimum(depth if known.all() else _fill_holes(depth, known, typical), 1e4)
    path = z * np.sqrt(1 + off_axis * float(depth.shape[1] / fx if fx else 1.25) ** 2)
    through = np.exp(np.maximum(-planes(water.attenuation) * path, -20))

    light = planes(water.daylight) * through
    slope_x, slope_y = water.veil_slope
    veil = planes(water.veil) * (np.exp(slope_x * x) * np.exp(slope_y * y)) * (1 - through)
    if any(water.lamp):
        aim_x, aim_y = water.lamp_aim
        beam = np.exp(-((x - aim_x) ** 2 + (y - aim_y) ** 2) / water.lamp_width**2)
        both_ways = through * through
        light += planes(water.lamp) * (beam / (path * path + 0.5)) * both_ways
        veil += planes(water.lamp_glow) * np.sqrt(beam) * (1 - both_ways)

    scene = from_rgb(rgb)
    reflectance = float(scene[:, ::4, ::4].mean())
    if water.caustics:
        net = Noise(rng, RIDGES, 5)(x * z * 1.25, z * (1 - y), np.log2(z / 60))
        scene *= np.exp(-water.caustics * net)
    if water.blur:
        sigma = depth.shape[1] / 110
        soft = np.stack([cv2.GaussianBlur(plane, (0, 0), sigma) for plane in scene])
        scene += (soft - scene) * (water.blur * (1 - through[1]))
    picture = scene * light + veil
    if water.snow:
        picture += _snow(rng, water.snow, depth.shape) * picture.mean((1, 2), keepdims=True)
    gain = planes(water.white_balance) * np.exp(-2 * water.vignette * off_axis)
    if water.exposure is not None:
        means = (picture[:, ::4, ::4] * gain[:, ::4, ::4]).mean((1, 2))
        gain *= water.exposure / max(float(means.mean() + means.max()) / 2, 1e-6)
    picture *= gain
    veil *= gain
    shows = (np.sqrt(veil + light * gain * max(reflectance, 0.05)) - np.sqrt(veil)).max(0)
    depth[known & (shows < _HIDDEN)] = np.inf
    if water.grain:
        row = rng.integers(depth.shape[0])
        picture += grain[:, row : row + depth.shape[0]] * (water.grain * np.sqrt(picture))
    if water.contrast:
        black = water.contrast * float(picture[:, ::4, ::4].mean())
        picture *= (1 + water.contrast) * picture / (np.abs(picture) + black + 1e-9)
    result = to_rgb(picture)
    if water.overlay:
        _write(result, water.overlay)
    return result, depth
