"""Tiling noise tables, made once, from which all texture and terrain is looked up."""

import math
from functools import cache

import cv2
import numpy as np

from mono_depth_ros.errors import InputError

SIDE = 256
LEVELS = 8
CLOUDS, GRAIN, STONES, RIDGES, SPOTS, RIPPLES = range(6)


def seeded(seed: int, *streams: int) -> np.random.Generator:
    """A generator of its own for each use of one seed."""
    if seed < 0:
        raise InputError(f"Cannot render seed {seed}: give 0 or more.")
    return np.random.default_rng([seed, *streams])


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    """A random size with every octave between the limits equally likely."""
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def _frequencies() -> np.ndarray:
    return np.hypot(np.fft.fftfreq(SIDE)[:, None], np.fft.rfftfreq(SIDE)) * SIDE


def _standard(field: np.ndarray) -> np.ndarray:
    return ((field - field.mean()) / field.std()).astype(np.float32)


def _fractal(rng: np.random.Generator, slope: float, lowest: float) -> np.ndarray:
    f = _frequencies()
    gain = np.maximum(f, lowest) ** -slope * np.minimum(f / lowest, 1) ** 2
    return _standard(np.fft.irfft2(np.fft.rfft2(rng.standard_normal((SIDE, SIDE))) * gain))


def _stones(rng: np.random.Generator, count: int, largest: float) -> np.ndarray:
    """The height of heaped, angular stones with sizes in a power law."""
    heap = np.zeros((SIDE, SIDE), np.float32)
    for radius in np.minimum(1.5 / np.sqrt(rng.uniform(1e-4, 1, count)), largest):
        steps = np.arange(-int(1.5 * radius) - 1, int(1.5 * radius) + 2)
        a, b, c = rng.normal(0, 0.22, 3)
        x, y = steps * (1 + a) / radius, steps[:, None] / radius
        dome = 1 - np.abs(x + b * y) ** 2.5 - np.abs(y + c * x) ** 2.5
        where = np.ix_((steps + rng.integers(SIDE)) % SIDE, (steps + rng.integers(SIDE)) % SIDE)
        heap[where] = np.maximum(heap[where], np.sqrt(np.maximum(dome, 0) * radius))
    return _standard(heap)


@cache
def table(kind: int) -> np.ndarray:
    """One kind of noise, SIDE x SIDE, with zero mean and unit variance."""
    rng = np.random.default_rng(kind)
    if kind == CLOUDS:
        return _fractal(rng, 1.9, 3)
    if kind == GRAIN:
        return _fractal(rng, 0.95, 5)
    if kind == STONES:
        return _standard(_stones(rng, 2600, 13) + 0.25 * table(GRAIN))
    if kind == RIDGES:
        return _standard(np.sqrt(np.abs(_fractal(rng, 2.0, 6))) + 0.12 * table(GRAIN))
    if kind == SPOTS:
        return _standard(0.4 * table(GRAIN) - _stones(rng, 450, 6))
    phase = np.arange(SIDE) * (2 * np.pi * 20 / SIDE) + 2.6 * _fractal(rng, 3.0, 4)
    return _standard(np.sin(phase) * (1 + 0.3 * table(CLOUDS)) + 0.2 * table(GRAIN))


@cache
def _atlas(kind: int) -> np.ndarray:
    """Ever blurrier copies of a table, one under the other, each with a wrapped margin."""
    spectrum, f = np.fft.rfft2(table(kind)), _frequencies() / SIDE
    copies = [np.fft.irfft2(spectrum * np.exp(-2.5 * (f * (2**i - 1)) ** 2)) for i in range(LEVELS)]
    return np.vstack([np.pad(c, (0, 1), "wrap") for c in copies]).astype(np.float32)


class Noise:
    """A table laid on a plane at a random angle and offset, repeating every `period` metres."""

    def __init__(self, rng: np.random.Generator, kind: int, period: float) -> None:
        self.kind, self.period = kind, float(period)
        angle = rng.uniform(0, 2 * math.pi)
        self.cos, self.sin = math.cos(angle) / self.period, math.sin(angle) / self.period
        self.shift = rng.random(), rng.random()

    def __call__(self, x: np.ndarray, y: np.ndarray, blur: np.ndarray | None = None) -> np.ndarray:
        """Values at 2-D float32 arrays of positions, without detail under 2 ** `blur` metres."""
        u = x * self.cos + y * self.sin + self.shift[0]
        v = y * self.cos - x * self.sin + self.shift[1]
        u, v = (u - np.floor(u)) * SIDE, (v - np.floor(v)) * SIDE
        if blur is not None:
            level = np.rint(blur + math.log2(SIDE / self.period))
            v += np.clip(level, 0, LEVELS - 1) * (SIDE + 1)
        return cv2.remap(_atlas(self.kind), u, v, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def ramp(value: np.ndarray, start: float, end: float) -> np.ndarray:
    """0 at `start`, 1 at `end`, and flat beyond both."""
    return np.clip((value - float(start)) * float(1 / (end - start)), 0, 1)
