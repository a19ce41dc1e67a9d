"""The obstacle topics as Nav2 and MAVROS read them, with the shipped configurations."""

import math
from types import SimpleNamespace

import numpy as np
import pytest
import yaml
from ros_rig import ERROR, OK, ROOT, WARN, Camera, Rig, image_message, points_of, rclpy
from sensor_msgs.msg import Image, LaserScan, PointCloud2, Range

KINDS = {"scan": LaserScan, "obstacle/send": LaserScan, "nearest": Range}
UNKNOWN = 65535
COSTMAP = yaml.safe_load((ROOT / "config/nav2_costmap.yaml").read_text())
LAYER = COSTMAP["local_costmap"]["local_costmap"]["ros__parameters"]["camera_layer"]


def scene(post_red=None):
    """Red is depth to the model: 100 m all over, but for a post 20 degrees to the left."""
    rgb = np.random.default_rng(0).integers(0, 200, (12, 16, 3), np.uint8)
    rgb = rgb.repeat(8, 0).repeat(8, 1)
    rgb[..., 0] = 255
    if post_red is not None:
        rgb[:, 30:32, 0] = post_red
    return image_message(rgb)


def degrees(scan):
    return np.rint(np.degrees(scan.angle_min + scan.angle_increment * np.arange(len(scan.ranges))))


def mavlink(scan):
    """Centimetres by angle, and their limits, as MAVROS converts them."""
    cm = (np.array(scan.ranges, np.float64) * 100).astype(np.float32)
    cm = np.where((cm >= 0) & (cm < UNKNOWN), cm, UNKNOWN).astype(int)
    limits = int(scan.range_min * 100), int(scan.range_max * 100)
    return dict(zip(degrees(scan), cm, strict=True)), *limits


def costmap(scan):
    """The angles that Nav2's obstacle layer marks, and those that it clears to its limit."""
    source, ranges = LAYER["camera_scan"], np.array(scan.ranges)
    assert source["clearing"]
    for limits in (LAYER, source):  # Neither may drop the marks of a robot that went downhill.
        assert limits["min_obstacle_height"] < -10 and limits["max_obstacle_height"] > 10
    if source["inf_is_valid"]:
        ranges[ranges == np.inf] = scan.range_max - 1e-4
    valid = (ranges >= scan.range_min) & (ranges < scan.range_max)
    marked, cleared = ranges < source["obstacle_max_range"], ranges >= source["raytrace_max_range"]
    return set(degrees(scan)[valid & marked]), set(degrees(scan)[valid & cleared])


@pytest.fixture(scope="module")
def model(make_model):
    return make_model(depth=2, gain=2)


@pytest.fixture(scope="module")
def running(model):
    with Rig() as rig:
        rig.start("depth", model=model, camera_timeout=60, require_anchor=False)
        heard = [rig.listen(topic, kind) for topic, kind in KINDS.items()]  # Reliably, as MAVROS.
        camera = Camera(rig)
        yield SimpleNamespace(
            rig=rig, camera=camera, heard=heard, ask=lambda image: camera.ask(image, *heard)
        )


def test_a_post_to_the_left_marks_and_then_clears(running):
    scan, sectors, nearest = running.ask(scene(128))
    marked, cleared = costmap(scan)
    assert 20 in marked and marked <= {19, 20, 21} and -20 in cleared and 90 not in cleared
    assert scan.header.frame_id == nearest.header.frame_id == "base_link"
    assert nearest.range == min(r for r in scan.ranges if r > 0) == pytest.approx(1.95, abs=0.05)
    cm, _, far = mavlink(sectors)
    assert len(cm) == 72 and sectors.angle_increment > 0
    assert (cm[-20], cm[20], cm[90]) == (int(nearest.range * 100), far + 1, UNKNOWN)

    after, _, nearest = running.ask(scene())
    marked, cleared = costmap(after)
    assert not marked and 20 in cleared and nearest.range == math.inf
    assert after.range_max == scan.range_max == 8


def test_too_near_reaches_every_consumer(running):
    scan, sectors, nearest = running.ask(scene(0))
    cm, near, _ = mavlink(sectors)
    assert near < cm[-20] <= 10 and 20 in costmap(scan)[0]
    assert nearest.min_range < nearest.range < 0.2


def test_clear_is_one_centimetre_past_any_range(running):
    for metres in (8.2, 0.57, 33.333, 8.0):
        assert not running.rig.set(obstacle_range=metres)
        cm, _, far = mavlink(running.ask(scene())[1])
        assert cm[0] == far + 1


def test_the_costmaps_cloud_is_the_scan(running):
    clouds = running.rig.listen(LAYER["camera_cloud"]["topic"].lstrip("/"), PointCloud2)
    cloud, scan = running.camera.ask(scene(128), clouds, running.heard[0])
    known = ~np.isnan(scan.ranges)
    x, y = points_of(cloud)[0, known].T[:2]
    assert np.isnan(points_of(cloud)[0, ~known, :3]).all()
    assert np.degrees(np.arctan2(y, x)) == pytest.approx(degrees(scan)[known], abs=0.01)
    assert np.hypot(x, y) == pytest.approx(np.minimum(scan.ranges, scan.range_max)[known])
    assert cloud.header.frame_id == scan.header.frame_id


def test_a_scan_in_the_vehicles_frame_starts_at_its_origin(running):
    assert not running.rig.set(camera_position=[1.0, 0.0, 0.5])
    scan, sectors, nearest = running.ask(scene(128))
    assert not running.rig.set(camera_position=[0.0, 0.0, 0.0])
    assert degrees(scan)[np.isfinite(scan.ranges)] == pytest.approx(13, abs=1)
    assert nearest.range == pytest.approx(2.91, abs=0.05) and mavlink(sectors)[0][-20] < 200


def test_nothing_goes_to_mavros_while_its_frame_is_wrong(running):
    rig, (scans, sectors, _) = running.rig, running.heard
    plugin = rclpy.create_node("obstacle", namespace=rig.namespace, context=rig.node.context)
    rig.node.executor.add_node(plugin)
    plugin.declare_parameter("mav_frame", "GLOBAL")
    plugin.create_subscription(LaserScan, "~/send", lambda _: None, 10)
    assert "mav_frame" in rig.status("mono_depth: obstacles", lambda s: s.level == ERROR).message
    held = running.camera.ask(scene(), scans).header
    plugin.set_parameters([rclpy.Parameter("mav_frame", value="BODY_FRD")])
    running.ask(scene())
    assert not sectors.stamped(held)


def test_finite_far_clears_with_the_cloud_and_suits_a_distance_sensor(running):
    clouds = running.rig.listen("depth/points", PointCloud2)
    assert not running.rig.set(finite_far=True)
    cloud, nearest = running.camera.ask(scene(), clouds, running.heard[2])
    assert (points_of(cloud)[:, 1:-1, 2] > LAYER["camera_cloud"]["raytrace_max_range"]).all()
    assert nearest.range == pytest.approx(8.01, abs=1e-3)
    for inbox in running.heard:
        inbox.clear()
    for _ in range(3):
        running.camera.ask(image_message(np.zeros((8, 8, 3), np.uint8)), running.heard[0])
    running.ask(scene())
    assert [message.range for message in running.heard[2]].count(0) == 1  # Then silence.
    assert not running.rig.set(finite_far=False)


@pytest.mark.parametrize("frame", [None, Image()])
def test_a_silent_or_broken_camera_is_unknown_once_to_an_autopilot(running, frame):
    rig, (scans, sectors, nearest) = running.rig, running.heard
    running.ask(scene())
    sectors.clear()
    assert not rig.set(camera_timeout=0.3)
    send = frame and (lambda: running.camera.send(frame))
    assert rig.status("mono_depth: obstacles", lambda s: "timeout" in s.message, send).level == WARN
    rig.until(lambda: all(inbox[-1].header.stamp.sec != 1_600_000_000 for inbox in running.heard))
    assert np.isnan(scans[-1].ranges).all() and math.isnan(nearest[-1].range)
    heard = len(scans)
    rig.until(lambda: len(scans) > heard + 2)  # The costmap goes on hearing it.
    assert not rig.set(camera_timeout=60)
    assert running.ask(scene())[2].range == math.inf
    assert [set(mavlink(message)[0].values()) for message in sectors].count({UNKNOWN}) == 1
    rig.status("mono_depth: obstacles", lambda s: s.level == OK)


def test_two_cameras_in_two_namespaces(running, rig, model):
    rig.start("depth", model=model, camera_yaw_deg=180, require_anchor=False, scan_frame="rear")
    rear = Camera(rig).ask(scene(128), rig.listen("scan", LaserScan))
    assert rear.header.frame_id == "rear" and -160 in costmap(rear)[0]
    assert not costmap(running.ask(scene())[0])[0]
