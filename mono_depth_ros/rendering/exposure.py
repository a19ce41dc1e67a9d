"""From linear light to the 8 bits of a camera in air."""

import numpy as np

from mono_depth_ros.rendering.noise import log_uniform
from mono_depth_ros.rendering.view import planes, to_rgb

_KNEE = 0.6  # the level above which highlights are compressed
_SHOULDER = 1.02 - _KNEE  # the brightest just reach white


def develop(light: np.ndarray) -> np.ndarray:
    """At a fixed gain, with highlights rolled off."""
    over = np.maximum(light - _KNEE, 0)
    return to_rgb(light - over + _SHOULDER * np.tanh(over / _SHOULDER))


def auto_expose(rng: np.random.Generator, light: np.ndarray) -> np.ndarray:
    """With a cheap camera's exposure, white balance, vignetting and contrast, drawn at random."""
    sample = np.minimum(light[:, ::4, ::4], 1.2).mean((1, 2)) + 1e-4
    balance = (sample.mean() / sample) ** rng.uniform(0, 0.2) * np.exp(rng.normal(0, 0.03, 3))
    gain = (log_uniform(rng, 0.19, 0.42) / sample.mean()) ** 0.85
    x, y = (np.linspace(-1, 1, side, dtype=np.float32) ** 2 for side in light.shape[:0:-1])
    light = light * planes(balance * gain) * np.exp((x + y[:, None]) * -rng.uniform(0, 0.2))
    black = rng.uniform(0, 0.07)
    return develop(light * light * (1 + 2 * black) / (light + black + 1e-6))
