"""Depth as a picture for people: colours over the scene's own depths, and a legend in metres."""

import math

import cv2
import numpy as np

from mono_depth_ros.perception.products.depth import colourise, nearest

Span = tuple[float, float]  # The metres that are red, and those that are blue.

_MIN_SIDE = 320
_SAMPLES = 32, 24
_TAIL = 0.02  # This share of the depths lies outside the span at each end.
_MIN_RATIO = 2.0  # A narrower span would paint a flat wall's noise in every colour.
NO_DEPTH = 0.5, 10.0
_SETTLING = 1.0  # Seconds in which a video's span goes most of the way to a new scene's.
_BAR_SHARE = 1 / 20  # Of the picture's longer side: the height of the legend and of the caption.
_TICKS = [step * 10.0**power for power in range(-2, 4) for step in (1, 1.2, 1.5, 2, 3, 4, 5, 6, 8)]
_FONT = cv2.FONT_HERSHEY_SIMPLEX
_WHITE, _BLACK, _GREEN, _AMBER = (255, 255, 255), (0, 0, 0), (140, 255, 140), (255, 200, 70)


def depth_span(depth: np.ndarray) -> Span:
    """The span that holds nearly all of this map's finite depths."""
    samples = nearest(depth, _SAMPLES)
    values = np.sort(samples[np.isfinite(samples) & (samples > 0)])
    if not len(values):
        return NO_DEPTH
    tail = int(_TAIL * len(values))
    near, far = float(values[tail]), float(values[-1 - tail])
    widen = math.sqrt(max(_MIN_RATIO * near / far, 1))
    return near / widen, far * widen


class SteadySpan:
    """A video's span follows its scenes slowly, so that one depth keeps one colour."""

    def __init__(self) -> None:
        self._stamp, self._span = -math.inf, NO_DEPTH

    def follow(self, depth: np.ndarray, stamp: float | None) -> Span:
        near, far = depth_span(depth)
        if stamp is None:
            return near, far
        kept = math.exp(-abs(stamp - self._stamp) / _SETTLING)
        self._span = near * (self._span[0] / near) ** kept, far * (self._span[1] / far) ** kept
        self._stamp = stamp
        return self._span


def draw_preview(depth: np.ndarray, span: Span, obstacle: float, measured: bool) -> np.ndarray:
    """RGB, at least 320 pixels on its longer side. `obstacle` is `Scan.nearest`."""
    height, width = depth.shape
    zoom = -(-_MIN_SIDE // max(width, height))
    picture = nearest(colourise(depth, *span), (width * zoom, height * zoom))
    bar = round(max(picture.shape) * _BAR_SHARE)
    if min(picture.shape[:2]) < 4 * bar:  # A strip has no room for text.
        return picture
    picture[-bar:] = legend(span, picture.shape[1], bar)
    caption = picture[:bar]
    caption //= 3
    if math.isfinite(obstacle):
        _write(caption, f"nearest {obstacle:.1f} m", 0, _WHITE)
    else:
        _write(caption, "clear" if obstacle > 0 else "unknown", 0, _WHITE)
    scale, colour = ("measured", _GREEN) if measured else ("guessed", _AMBER)
    _write(caption, f"scale {scale}" if width >= height else scale, 1, colour)
    return picture


def legend(span: Span, width: int, height: int) -> np.ndarray:
    """The colours of `span` as an RGB bar, with round numbers of metres on it."""
    near, far = span
    ramp = near * (far / near) ** np.linspace(0, 1, width)
    bar = np.repeat(colourise(ramp[None], near, far), height, axis=0)
    gap, free_from = 2.6 * height / width, 0.0
    for metres in _TICKS:
        share = math.log(metres / near) / math.log(far / near)
        if free_from + gap / 2 <= share <= 1 - gap / 2:
            dark = not 0.2 < share < 0.8
            _write(bar, f"{metres:g} m", share, _WHITE if dark else _BLACK, centred=True)
            free_from = share + gap / 2
    return bar


def _write(
    strip: np.ndarray, text: str, share: float, colour: tuple[int, ...], centred: bool = False
) -> None:
    """One line, `share` of the way along the strip."""
    height, width = strip.shape[:2]
    scale, weight = height / 40, max(height // 24, 1)
    length = cv2.getTextSize(text, _FONT, scale, weight)[0][0]
    margin = height / 4
    left = share * width - length / 2 if centred else margin + share * (width - length - 2 * margin)
    cv2.putText(
        strip, text, (round(left), height * 3 // 4), _FONT, scale, colour, weight, cv2.LINE_AA
    )
