import numpy as np
import pytest
from bag_builder import BODY_TO_OPTICAL, OPTICAL

from mono_depth_ros.cli.main import main
from mono_depth_ros.perception.camera import Camera
from mono_depth_ros.series import Curve


def record(bag, indices, depth=lambda index: 2.0):
    for index in indices:
        values = np.full((12, 16), depth(index), np.float32)
        bag.image("/depth/image", index / 10, values, delay=0.03)
        bag.info("/depth/camera_info", index / 10, Camera.from_fov(16, 12, 60), delay=0.03)


def rels(numbers):
    return {r["name"]: r["unscaled"]["per_image"]["rel"] for r in numbers["results"]}


def test_recorded_depth_and_models_side_by_side(flight, run, make_model, tmp_path, capsys):
    bag = flight()
    record(bag, range(6), lambda _: 3.5)
    path = bag.write(tmp_path / "flight")
    assert rels(run(path)) == {"recorded": pytest.approx(0.4)}
    near, right = make_model(depth=2.0), make_model(depth=2.5)
    numbers = run(path, "--model", near, "--model", right, "--restore")
    assert list(rels(numbers).values()) == pytest.approx([0.4, 0.2, 0.2, 0, 0], abs=1e-4)
    assert [r["restoration"] for r in numbers["results"]] == [None, False, True, False, True]
    assert numbers["results"][1]["median_scaled"]["pooled"]["rel"] == pytest.approx(0, abs=1e-5)
    name = numbers["results"][3]["model"]
    assert (
        numbers["verdict"][0].startswith(name)
        and f"| {name} + restored " in capsys.readouterr().out
    )


def test_masking_cannot_flatter_and_the_grid_agrees_with_all_pixels(flight, run, tmp_path):
    bag = flight(3, (320, 240))
    depth = np.random.default_rng(0).uniform(2.4, 2.6, (240, 320)).astype(np.float32)
    depth[:, :80] = np.nan
    for index in range(3):
        bag.image("/depth/image", index / 10, depth)
    path = bag.write(tmp_path / "flight")
    grid, whole = (run(path, *o)["results"][0]["unscaled"] for o in ((), ["--all-pixels"]))
    assert (grid["bands"][0]["pixels"], whole["bands"][0]["pixels"]) == (3 * 4800, 3 * 76800)
    assert grid["pooled"] == pytest.approx(whole["pooled"], rel=0.02)
    assert [whole["pooled"][k] for k in ("coverage", "d1", "rel")] == pytest.approx(
        [0.75, 0.75, 0.265], abs=1e-3
    )


def test_without_truth_it_reports_how_the_node_ran(flight, run, tmp_path):
    bag = flight(21, truth=False)
    record(bag, set(range(21)) - {7, 8}, lambda index: 2 * 1.1 ** (index % 2))
    for tick in range(41):
        current = np.nan if tick == 10 else -0.5
        bag.add("/power", "BatteryState", 77 + tick / 20, delay=-77, voltage=12, current=current)
    for second, count in enumerate(("5", "8", "1")):
        bag.status(second, "mono_depth: camera", {"frames dropped as bad": count})
    numbers = run(bag.write(tmp_path / "flight"))
    depth, energy = numbers["streams"]["depth"], numbers["energy"]
    assert (depth["rate_hz"], depth["missed"], depth["longest_gap_ms"]) == (9, 2, 300)
    assert depth["latency_ms"]["median"] == numbers["picture_to_depth_ms"]["median"] == 30
    assert numbers["pictures_without_depth"] == 2
    assert numbers["nodes"] == {"mono_depth": {"frames dropped as bad": 4}}
    assert numbers["results"][0]["flicker"]["pixel"] == pytest.approx(np.log(1.1), rel=0.01)
    assert (energy["joules"], energy["joules_per_frame"]) == pytest.approx((6 * 1.9, 6 / 9))
    assert numbers["baseline"] is None and "accuracy is unknown" in numbers["verdict"][0]


def test_steady_motion_is_not_flicker(flight, run, tmp_path):
    bag = flight(0)
    record(bag, (0, 1, 2, 5, 6), lambda index: 5 * 0.9**index)
    numbers = run(bag.write(tmp_path / "flight"))
    assert numbers["results"][0]["flicker"]["pixel"] == pytest.approx(0, abs=1e-5)


def test_latency_between_two_clocks_is_unknown(flight, run, tmp_path):
    bag = flight(0)
    for index in range(3):
        bag.image("/depth/image", index / 10, np.ones((3, 4), np.float32), delay=-4000)
    stream = run(bag.write(tmp_path / "flight"))["streams"]["depth"]
    assert (stream["rate_hz"], stream["latency_ms"]) == (10, None)


@pytest.mark.parametrize("sensor", ["range", "points", "points in another frame"])
def test_anchors_from_the_bag(flight, run, tiny_model, tmp_path, sensor):
    bag = flight()
    bag.transform("sonar", OPTICAL, (-0.5, 0, 0), BODY_TO_OPTICAL)
    points = np.array([[x, y, 2.5] for x in (-1, 1) for y in (-0.7, 0.7)])
    for time in np.arange(6) / 10:
        if sensor == "range":
            bag.add("/range", "Range", time, "sonar", range=2.0, field_of_view=0.1)
        elif sensor == "points":
            bag.cloud("/anchor_points", time, points)
        else:
            bag.cloud("/anchor_points", time, points[:, [2, 0, 1]] - (0.5, 0, 0), frame="sonar")
    numbers = run(bag.write(tmp_path / "flight"), "--model", tiny_model, "--anchors")
    assert list(rels(numbers).values()) == pytest.approx([0.2, 0], abs=0.02)


def test_anchors_from_the_truth_are_seeded_and_do_not_win(flight, run, tiny_model, tmp_path):
    path = flight().write(tmp_path / "flight")
    one, two = (run(path, "--model", tiny_model, "--anchors", 20) for _ in range(2))
    assert rels(one) == rels(two) and 0 < list(rels(one).values())[1] < 0.02
    assert "off by 20.0 %" in one["verdict"][0]


def test_one_range_is_never_both_anchor_and_truth(flight, run, refusal, tiny_model, tmp_path):
    bag = flight(truth=False)
    bag.add("/range", "Range", 0, range=2.5)
    path = bag.write(tmp_path / "flight")
    options = "--model", tiny_model, "--anchors"
    assert "both anchor and truth" in refusal(path, *options, "--truth-topic", "/range")
    anchored = run(path, *options)
    assert "truth" not in anchored["source"]["parts"] and anchored["results"][1]["anchored_share"]
    (result,) = run(path, "--model", tiny_model)["results"]
    assert result["unscaled"]["pooled"]["rel"] == pytest.approx(0.2)
    assert result["median_scaled"]["pooled"]["rel"] is None


def test_the_nodes_parameters_apply(flight, run, refusal, tiny_model, tmp_path):
    path, file = flight().write(tmp_path / "flight"), tmp_path / "rov.yaml"
    file.write_text(
        f"/**:\n  ros__parameters: {{model: {tiny_model}, max_depth: 1.5, max_rate: 5}}"
    )
    assert list(rels(run(path, "--params", file)).values()) == [1]
    numbers = run(path, "--params", file, "--set", "max_depth=9")
    assert list(rels(numbers).values()) == [pytest.approx(0.2)]
    assert "max_depth" in refusal(path, "--set", "max_dept=3")


def test_bad_frames_are_counted_and_the_rest_scored(flight, run, tiny_model, tmp_path):
    bag = flight()
    bag.image("/camera/image_raw", 0.7, np.zeros((48, 64, 3), np.uint8), height=96)
    bag.image("/truth/image", 0.8, np.zeros((48, 64), np.float32), step=0)
    bag.image("/camera/image_raw", 0.8, np.zeros((48, 64, 3), np.uint8))
    numbers = run(bag.write(tmp_path / "flight"), "--model", tiny_model)
    assert (numbers["source"]["frames"], numbers["source"]["frames_with_truth"]) == (7, 6)
    assert [text.split()[0] for text in numbers["warnings"]][:2] == ["Unreadable", "Unusable"]


def test_refusals_name_the_remedy(flight, refusal, tiny_model, tmp_path):
    bag = flight(0)
    bag.add("/imu", "Imu", 0)
    assert "/imu (sensor_msgs/msg/Imu, 1 messages)" in refusal(bag.write(tmp_path / "imu"))
    assert f"Name one of: {tmp_path / 'imu'}" in refusal(tmp_path)
    assert "does not exist" in refusal(tmp_path / "nothing")
    record(bag, [0])
    assert "no camera picture" in refusal(bag.write(tmp_path / "depth"), "--model", tiny_model)


def test_an_input_is_never_overwritten(flight, refusal, tmp_path):
    (tmp_path / "no").mkdir()
    (file := tmp_path / "no/metrics.json").write_text(text := '{"n": {"ros__parameters": {}}}')
    assert "is an input" in refusal(flight().write(tmp_path / "flight"), "--params", file)
    assert file.read_text() == text


def test_a_curve_stays_small_and_keeps_its_shape():
    curve = Curve()
    for x in range(10_000):
        curve.add(x, 2 * x)
    x, y = np.array(curve.points()).T
    assert 300 <= len(x) <= 600 and x[0] < 32 and x[-1] > 9960 and (y == 2 * x).all()


def test_only_an_earlier_evaluation_is_replaced(flight, run, refusal, tmp_path):
    bag = flight(1)
    record(bag, [0])
    path, out = bag.write(tmp_path / "flight"), tmp_path / "no"
    for _ in range(2):
        assert main(["evaluate", str(path), "--out", str(out)]) == 0
    (out / "metrics.json").write_text(text := '{"format": 1, "kind": "energy"}')
    assert "is kept" in refusal(path) and (out / "metrics.json").read_text() == text
