"""One pipeline: a bag with sensors gives the same depth live and offline."""

import numpy as np
import pytest
from ros_rig import Camera, pixels_of, points_of
from sensor_msgs.msg import Image, PointCloud2

from mono_depth_ros.cli.main import main
from mono_depth_ros.nodes import playback
from mono_depth_ros.nodes.support import tf
from mono_depth_ros.sources.feeding import Feeder
from mono_depth_ros.sources.opening import open_frames

pytest.importorskip("tf2_msgs")
sensor_bag = pytest.importorskip("sensor_bag")


def through_evaluate(bag, model, out, monkeypatch):
    results, process = [], Feeder.process

    def keep(feeder, *arguments, **options):
        result = process(feeder, *arguments, **options)
        if result.motion and result.placement.beams:  # It also scores each of them left out.
            results.append(result)
        return result

    monkeypatch.setattr(Feeder, "process", keep)
    assert main(["evaluate", str(bag), "--model", model, "--anchors", "--out", str(out)]) == 0
    return results


def through_the_node(bag, model, rig):
    """Each frame waits for the answer to the last, so that a busy computer skips none."""
    rig.start("depth", model=model)
    depths, errors = (rig.listen(f"depth/{name}", Image) for name in ("image", "uncertainty"))
    tracked = rig.listen("motion/points", PointCloud2)
    inboxes = depths, errors, tracked
    publishers = {
        topic: Camera(rig, topic.lstrip("/"), kind, tf.LATCHED if "static" in topic else 100)
        .connect()
        .publisher
        for topic, kind in playback.TOPICS.items()
        if "truth" not in topic
    }
    rig.status("mono_depth: output", lambda s: s.facts["topics read"].count("/") == 3)
    with open_frames(bag, sensors=True, truth=False) as source:
        for frame in source.frames():
            for topic, message in playback.frame_messages(frame):
                publishers[topic].publish(message)
            rig.until(lambda sent=message.header: all(box.stamped(sent) for box in inboxes))
            yield pixels_of(depths[-1]), pixels_of(errors[-1]), points_of(tracked[-1])[0]


def test_a_bag_with_sensors_gives_the_same_depth(rig, make_model, tmp_path, monkeypatch):
    bag, model = sensor_bag.write_sensor_bag(tmp_path / "bag"), make_model(gain=0.1)
    live = list(through_the_node(bag, model, rig))
    offline = through_evaluate(bag, model, tmp_path / "out", monkeypatch)
    assert len(live) == len(offline) == sensor_bag.FRAMES
    for (depth, error, tracked), frame in zip(live, offline, strict=True):
        np.testing.assert_allclose(depth, frame.depth, rtol=1e-4)
        np.testing.assert_allclose(error, frame.uncertainty, rtol=1e-3)
        np.testing.assert_allclose(tracked[:, 2], frame.motion.points[:, 2], rtol=1e-3)

    assert np.median(tracked[:, :3], axis=0) == pytest.approx([0, 0, sensor_bag.WALL], abs=0.5)
    last = offline[-1]
    assert {each.source for each in last.measurements} == {"range", "points", "motion"}
    assert last.placement.sources["camera"] == last.placement.sources["range"] == "TF"
    assert np.median(last.depth) == pytest.approx(sensor_bag.WALL, rel=0.03)
