"""Keeps the few frames that a report shows, in bounded memory."""

import dataclasses
from typing import NamedTuple

import numpy as np

from mono_depth_ros.series import Curve, Mean
from mono_depth_ros.sources.source import Frame

_SHOWN = 3
_ALIKE = 1.0  # Frames within so many seconds show the same thing.
_MAX_SAMPLES = 12


class Example(NamedTuple):
    score: float
    position: float
    frame: Frame
    depth: np.ndarray
    reference: np.ndarray | None
    """What the depth was scored against."""


class Examples:
    """The best and the worst frames by some score, and an even sample of all."""

    def __init__(self) -> None:
        self.curve = Curve()
        self.sample: list[Example] = []
        self._best: list[Example] = []
        self._worst: list[Example] = []
        self._mean, self._stride = Mean(), 1

    def add(self, example: Example) -> None:
        example = example._replace(frame=dataclasses.replace(example.frame, readings=()))
        if self._mean.count % self._stride == 0:
            self.sample.append(example)
            if len(self.sample) > _MAX_SAMPLES:
                self.sample, self._stride = self.sample[::2], 2 * self._stride
        self._mean.add(example.score)
        self.curve.add(example.position, example.score)
        self._best = _extremes(self._best, example, 1)
        self._worst = _extremes(self._worst, example, -1)

    @property
    def best(self) -> list[Example]:
        return [e for e in self._best if e.score <= self._mean.value] or self._best[:1]

    @property
    def worst(self) -> list[Example]:
        return [e for e in self._worst if e.score > self._mean.value] or self._worst[:1]

    @property
    def typical(self) -> Example | None:
        """The sampled frame whose score is closest to the mean."""
        return min(self.sample, key=lambda e: abs(e.score - self._mean.value), default=None)


def _extremes(so_far: list[Example], new: Example, sign: int) -> list[Example]:
    """The frames with the lowest scores, or with `sign` -1 the highest, no two of them alike."""
    if len(so_far) == _SHOWN and sign * new.score >= sign * so_far[-1].score:
        return so_far
    kept: list[Example] = []
    for example in sorted([*so_far, new], key=lambda e: sign * e.score):
        if not any(_alike(example.frame, other.frame) for other in kept):
            kept.append(example)
    return kept[:_SHOWN]


def _alike(one: Frame, other: Frame) -> bool:
    if one.stamp is None or other.stamp is None or one.scene != other.scene:
        return False
    return abs(one.stamp - other.stamp) < _ALIKE
