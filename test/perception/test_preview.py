"""The preview's colours and what is written on it."""

import math

import numpy as np
import pytest

from mono_depth_ros.perception.products.preview import SteadySpan, depth_span, draw_preview


def ramp(near, far, shape=(48, 64)):
    return np.geomspace(near, far, shape[1], dtype=np.float32) * np.ones((shape[0], 1), np.float32)


def test_colours_spread_over_the_scene_and_not_over_its_outliers():
    depth = ramp(1, 4)
    depth[:10], depth[-3:], depth[21, 21] = np.inf, np.nan, 500
    assert depth_span(depth) == pytest.approx((1, 4), rel=0.05)
    picture = draw_preview(depth, depth_span(depth), 1.0, True).astype(int)
    assert picture[120, 0].argmax() == 0 and picture[120, -1].argmax() == 2
    assert depth_span(ramp(2, 2)) == pytest.approx((math.sqrt(2), math.sqrt(8)))


def test_a_videos_colours_follow_a_new_scene_slowly():
    span = SteadySpan()
    first = span.follow(ramp(1, 4), 0)
    assert span.follow(ramp(3, 12), 1 / 30) == pytest.approx(first, rel=0.05)
    assert span.follow(ramp(3, 12), 5) == pytest.approx((3, 12), rel=0.05)


def test_the_caption_tells_each_case_apart():
    cases = [(1.0, True), (1.0, False), (2.5, True), (math.inf, True), (math.nan, True)]
    assert len({draw_preview(ramp(1, 4), (1, 4), *case).tobytes() for case in cases}) == len(cases)


@pytest.mark.parametrize("shape", [(1, 1), (1, 64), (64, 1), (113, 64), (480, 640)])
def test_any_shape_and_no_depth_give_a_picture(shape):
    depth = np.full(shape, np.nan, np.float32)
    assert max(draw_preview(depth, depth_span(depth), math.nan, False).shape) >= 320
