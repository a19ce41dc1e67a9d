"""People, standing or in mid-stride."""

import numpy as np
from numpy.random import Generator

from mono_depth_ros.rendering.materials import ANYTHING, CLOTHS, METALS, WOODS, finish
from mono_depth_ros.rendering.meshes import Mesh, ball, join, rod

MODELS = "(holding )?(male|female)|boy|girl|mannequin .*"
_SKINS = [(225, 180, 155), (200, 150, 120), (150, 105, 78), (95, 65, 50)]


def _swing(start: np.ndarray, length: float, angle: float, outward: float) -> np.ndarray:
    """The far end of a limb that hangs `angle` radians forward of straight down."""
    return start + length * np.array([outward, -np.sin(angle), -np.cos(angle)])


def person(rng: Generator) -> Mesh:
    skin, hair = finish(rng, _SKINS), finish(rng, WOODS + METALS[:3], "bark", 0.3)
    shirt = finish(rng, ANYTHING, "speckle speckle stripes ornament art", 0.5, stains=0.08)
    trousers = finish(rng, CLOTHS + CLOTHS[:2] * 3, "marble speckle bark", 0.8)
    shoes, girth = finish(rng, METALS + WOODS[2:4]), rng.uniform(0.85, 1.25)
    shins = skin if rng.random() < 0.15 else trousers
    forearms = skin if rng.random() < 0.4 else shirt
    stride = rng.normal(0, 0.22)
    parts = [
        ball((0, 0, 1.22), (0.185 * girth, 0.12 * girth, 0.29), shirt, 0.35),
        ball((0, 0, 0.94), (0.175 * girth, 0.12 * girth, 0.15), trousers, 0.25),
        rod((0, 0, 1.45), (0, -0.01, 1.58), 0.05, skin),
        ball((0, -0.02, 1.63), (0.076, 0.095, 0.115), skin),
        ball((0, 0.005, 1.66), (0.086, 0.1, rng.uniform(0.09, 0.12)), hair),
    ]
    for side in (-1, 1):
        hip, spread = np.array([side * 0.09 * girth, 0, 0.92]), side * rng.uniform(0, 0.1)
        knee = _swing(hip, 0.43, side * stride + 0.05, spread)
        ankle = _swing(knee, 0.43, side * stride - rng.uniform(0, 0.3), spread)
        shoulder = np.array([side * 0.2 * girth, 0, 1.42])
        elbow = _swing(shoulder, 0.3, -side * stride, side * rng.uniform(0.05, 0.3))
        wrist = _swing(elbow, 0.27, -side * stride + 1.8 * rng.random() ** 3, 0)
        parts += [
            rod(hip, knee, 0.09 * girth, trousers, 0.7),
            ball(knee, [0.064 * girth] * 3, trousers, rings=4),
            rod(knee, ankle, 0.063 * girth, shins, 0.55 if shins is skin else 0.8),
            ball(ankle + [0, -0.05, -0.025], (0.05, 0.135, 0.045), shoes, 0.3, 4),
            ball(shoulder, [0.058 * girth] * 3, shirt, rings=4),
            rod(shoulder, elbow, 0.055 * girth, shirt, 0.8),
            rod(elbow, wrist, 0.044 * girth, forearms, 0.7),
            ball(wrist, (0.03, 0.045, 0.07), skin, rings=4),
        ]
    return join(parts).moved(scale=rng.uniform(0.9, 1.08))
