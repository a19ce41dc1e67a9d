import numpy as np
import pytest
import torch

from mono_depth_ros.training.data.augment import look, random_example
from mono_depth_ros.training.data.batches import Batches
from mono_depth_ros.training.data.pasting import paste_cutout, paste_obstacles
from mono_depth_ros.training.data.samples import Sample, lens_gain
from mono_depth_ros.training.losses import Targets, depth_loss, hint_loss
from mono_depth_ros.training.recipe import Recipe

FX = 300.0


def wall(hint=None):
    """A wall at 3 m whose red and green give each pixel's column and row."""
    rows, columns = np.mgrid[:192, :256]
    rgb = np.dstack([columns, rows, rows * 0]).astype(np.uint8)
    return Sample(rgb, np.full((96, 128), 3, np.float32), FX, hint=hint)


@pytest.mark.parametrize("widened", [False, True])
@pytest.mark.parametrize("seed", range(20))
def test_a_turned_and_zoomed_view_keeps_the_distance_to_every_point(seed, widened):
    view = look(wall(), np.random.default_rng(seed), (96, 128), widened)
    # The view's focal lengths follow from the lengths of the homography's columns.
    half = np.linalg.norm(np.diag([128 / FX, 96 / FX, 1]) @ view.to_source, axis=0)[:2]
    row, column = (46, 66) if widened else (30, 90)
    ray = np.array([(column - 63.5) / 64 * half[0], (row - 47.5) / 48 * half[1], 1])
    distance = view.depth[row, column] * lens_gain(*0.5 / half) * np.linalg.norm(ray)
    u, v, _ = view.rgb[row, column]
    assert distance == pytest.approx(3 * np.linalg.norm([u - 127.5, v - 95.5, FX]) / FX, rel=3e-3)


def test_a_widened_view_has_no_depth_past_the_pictures_edge():
    known = []
    for seed in range(20):
        view = look(wall(), np.random.default_rng(seed), (48, 64), widened=True)
        rows, columns = np.mgrid[:48, :64]
        ray = np.dstack([(columns - 31.5) / 32, (rows - 23.5) / 24, rows * 0 + 1])
        ray = ray @ view.to_source.T
        reach = np.abs(ray[..., :2] / ray[..., 2:]).max(2)
        assert np.isnan(view.depth[reach > 1.02]).all() and (view.depth[reach < 0.98] > 0).all()
        known.append(np.isfinite(view.depth).mean())
    assert 0.2 < min(known) < 0.45


def test_sky_and_holes_survive_a_view():
    sample = wall()
    sample.depth[:40], sample.depth[56:] = np.inf, np.nan
    depth = look(sample, np.random.default_rng(1), (48, 64)).depth
    assert np.isposinf(depth[0]).all() and np.isnan(depth[-1]).all()
    assert (depth[np.isfinite(depth)] > 1).all()


def test_water_changes_the_picture_and_keeps_the_shape():
    dry, wet = (
        random_example(name, wall(), np.random.default_rng(0), Recipe(restored_share=1.0))
        for name in ("nyu", "nyu+water")
    )
    assert wet.underwater and not dry.underwater
    seen = np.isfinite(wet.depth)
    assert seen.any() and np.abs(dry.rgb.astype(int) - wet.rgb).mean() > 10
    assert np.ptp(np.log(wet.depth[seen] / dry.depth[seen])) < 0.01


@pytest.mark.parametrize("seed", range(20))
def test_a_pasted_pole_shows_where_it_is_near_and_stays_behind_what_is_nearer(seed):
    rgb, depth = wall().rgb, np.full((192, 256), 30, np.float32)
    depth[150:] = 0.3
    pasted, metres = paste_obstacles(rgb, depth, FX, np.random.default_rng(seed), 0.16)
    pole = metres != depth
    assert not pole[150:].any() and (metres[pole] <= 5).all()
    assert (pasted[pole] != rgb[pole]).any(1).sum() >= 0.95 * pole.sum()


def test_some_of_what_is_pasted_lies_flat():
    rgb, depth = wall().rgb, np.full((192, 256), 30, np.float32)
    results = [
        paste_obstacles(rgb, depth, FX, np.random.default_rng(seed), 0.16) for seed in range(40)
    ]
    flat = [(pasted != rgb).any() and (metres == depth).all() for pasted, metres in results]
    assert 2 < sum(flat) < 20


@pytest.mark.parametrize("seed", range(12))
def test_a_pasted_cutout_has_its_true_size_and_stands_on_the_floor(seed):
    """The cutout is a board 1 m tall, and the camera is 1 m above the floor."""
    board = np.full((96, 128), np.inf, np.float32)
    board[10:90, 50:70] = 4
    cutout = Sample(np.full((96, 128, 3), 255, np.uint8), board, fx=320)
    below_horizon = np.maximum(np.arange(192, dtype=np.float32) - 95.5, 1e-3)[:, None]
    floor = np.minimum(100 / below_horizon, 30).repeat(256, 1)
    rgb, depth = wall().rgb.astype(np.float32), floor.copy()
    paste_cutout(rgb, depth, 100, cutout, np.random.default_rng(seed))
    rows, distance = np.flatnonzero((depth != floor).any(1)), depth[depth != floor].mean()
    if distance > 1.1:  # A nearer one stands below the image.
        assert len(rows) == pytest.approx(100 / distance, abs=2)
        assert rows[-1] == pytest.approx(95.5 + 100 / distance, abs=2)
    assert (depth <= floor).all() and (rgb != wall().rgb)[depth != floor].any(1).all()


def test_the_teachers_features_are_dropped_where_something_is_pasted():
    sources = {"photos_indoor": [wall(np.ones((64, 12, 16), np.float16))]}
    batch = Batches(Recipe(batch={"photos_indoor": 32}, pasted_share=1), sources)[0]
    plain = Batches(Recipe(batch={"photos_indoor": 32}), sources)[0]
    near = (batch.depth < 0.6 * plain.depth).reshape(32, 6, 8, 8, 8).mean((2, 4))
    hinted = batch.hints.any(3)
    assert (near > 0.5).any() and not hinted[near > 0.5].any() and hinted.mean() > 0.6


def test_silt_hides_the_scene_and_is_taught_as_open_water():
    rng = np.random.default_rng(0)
    rock = Sample(
        rng.integers(0, 256, (12, 16, 3), "u1").repeat(8, 0).repeat(8, 1), wall().depth, FX
    )
    views = [random_example("dives", rock, rng, Recipe(silted_share=1)) for _ in range(20)]
    shares = [np.isposinf(view.depth).mean() for view in views]
    assert all(view.underwater for view in views) and 0.1 < min(shares) < 0.7 < max(shares) == 1
    steps = np.abs(np.diff([view.rgb[::2, ::8].astype(int) for view in views], axis=2)).mean(3)
    depth = np.array([view.depth[:, 4::4] for view in views])
    assert np.median(steps[np.isposinf(depth)]) < 10 and np.median(steps[np.isfinite(depth)]) > 30


def targets(depth, scale_weight=1.0, underwater=False):
    return Targets(depth, torch.tensor([scale_weight]), torch.ones(1), torch.tensor([underwater]))


def test_outline_weight_costs_a_missed_outline_more_and_a_false_one_the_same():
    flat, stepped = torch.zeros(1, 1, 16, 16), torch.zeros(1, 1, 16, 16)
    stepped[..., 8:] = 0.5
    missed, false = (
        [depth_loss(guess, targets(truth[0].exp()), weight) for weight in (1, 6)]
        for guess, truth in ((flat, stepped), (stepped, flat))
    )
    assert missed[0] == pytest.approx(false[0]) and false[1] == false[0] < missed[1] / 2


def test_open_water_is_not_taught_as_sky():
    void = torch.full((1, 8, 8), torch.inf)
    sky, water = (
        torch.tensor([5.0, -2, *scores]).view(1, 4, 1, 1).expand(1, 4, 8, 8)
        for scores in ((1, -1), (-1, 1))
    )
    assert depth_loss(sky, targets(void)) < depth_loss(water, targets(void))
    assert depth_loss(water, targets(void, 1.0, True)) < depth_loss(sky, targets(void, 1.0, True))


def test_the_loss_ignores_unknown_pixels_and_forgives_scale_as_told():
    depth = torch.rand(1, 8, 8) + 1
    twice = (2 * depth).log()[:, None].clone()
    depth[0, :2] = torch.nan
    twice[0, 0, :2] = 50
    assert depth_loss(twice, targets(depth)) == pytest.approx(np.log(2), abs=1e-3)
    assert depth_loss(twice, targets(depth, 0.0)) == pytest.approx(0, abs=1e-3)


def test_the_uncertainty_map_is_best_at_the_true_relative_error():
    depth = torch.ones(1, 8, 8)

    def loss(expected):
        maps = torch.tensor([np.log(1.2), np.log(expected), -2]).float().view(1, 3, 1, 1)
        return depth_loss(maps.expand(1, 3, 8, 8), targets(depth))

    assert loss(0.2) < min(loss(0.17), loss(0.23))


def batch_of(samples, step=0, **shares):
    recipe = Recipe(batch={"own": 16}, **shares)
    return Batches(recipe, {"own": samples})[step]


def test_each_sample_comes_up_once_before_any_comes_up_again():
    samples = [Sample(wall().rgb, wall().depth, FX, scale_weight=n / 32) for n in range(32)]
    drawn = batch_of(samples, 0).scale_weight + batch_of(samples, 1).scale_weight
    assert sorted(drawn) == [sample.scale_weight for sample in samples] != drawn


def test_workers_make_the_same_batches_in_the_same_order(monkeypatch):
    monkeypatch.setattr("mono_depth_ros.training.data.batches.loader_workers", lambda _: 2)
    batches = Batches(Recipe(batch={"own": 2}), {"own": [wall()]})
    loaded = [batch.rgb for batch in batches.load(range(3, 7), torch.device("cpu"))]
    np.testing.assert_array_equal(loaded, [batches[step].rgb for step in range(3, 7)])


def test_hints_follow_the_view():
    """The first hint holds each cell's column, as the picture's red does."""
    hint = np.ones((64, 10, 13), np.float16)
    hint[0] = np.arange(13)
    batch = batch_of([wall(hint)])
    hint_rises = batch.hints[:, 3, 5, 0] > batch.hints[:, 3, 2, 0]
    red_rises = batch.rgb[:, 48:64, 80:96].mean((1, 2, 3)) > batch.rgb[:, 48:64, 32:48].mean(
        (1, 2, 3)
    )
    assert hint_rises.tolist() == red_rises.tolist() and 0 < red_rises.sum() < 16


def test_the_hint_loss_leaves_out_pictures_without_hints():
    hints = torch.randn(2, 64, 6, 8)
    guess, hints[1] = hints.clone(), 0
    assert hint_loss(guess, hints) == pytest.approx(0, abs=1e-5)
    assert hint_loss(-guess, hints) == pytest.approx(2, abs=1e-5)
    assert hint_loss(guess, 0 * hints) == 0


@pytest.mark.parametrize("step", range(5))
def test_splicing_moves_picture_depth_and_hints_together(step):
    dark = Sample(np.full((96, 128, 3), 10, np.uint8), np.full((48, 64), 1, np.float32), 100)
    bright = Sample(dark.rgb + 220, dark.depth * 20, 100, hint=np.ones((64, 10, 13), np.float16))
    batch = batch_of([dark, bright], step, spliced_share=1.0)
    far = batch.depth[:, 24] > 5
    assert (far[:, 0] != far[:, -1]).any()
    np.testing.assert_array_equal(batch.rgb[:, 48, 2:-2:2].mean(2) > 100, far[:, 1:-1])
    np.testing.assert_array_equal(batch.hints[:, 3, :, 0].repeat(8, 1) > 0, far)


@pytest.mark.parametrize("metres", [0.2, np.nan, np.inf])
def test_a_cutout_can_be_pasted_whatever_the_scenes_depth(metres):
    cutout = Sample(wall().rgb, np.full((192, 256), 4, np.float32), fx=600)
    rgb, depth = wall().rgb.astype(np.float32), np.full((192, 256), metres, np.float32)
    paste_cutout(rgb, depth, 100, cutout, np.random.default_rng(0))
    assert np.isfinite(rgb).all() and (depth > 0.3)[np.isfinite(depth)].any() == (metres != 0.2)
