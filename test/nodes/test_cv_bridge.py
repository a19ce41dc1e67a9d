"""Against cv_bridge, where it imports: it reads what we publish, and decodes as we do."""

import cv2
import numpy as np
import pytest
from rclpy.serialization import serialize_message
from ros_rig import Camera, image_message, pixels_of
from sensor_msgs.msg import CompressedImage, Image

from mono_depth_ros.nodes.depth.outputs import TOPICS
from mono_depth_ros.nodes.support import cdr
from mono_depth_ros.perception.imaging.pixels import Picture

try:
    from cv_bridge import CvBridge
except ImportError as error:  # Beside NumPy 2 it is there, and fails.
    pytest.skip(f"no cv_bridge: {error}", allow_module_level=True)
bridge = CvBridge()

CHANNELS = {"rgb8": 3, "bgr8": 3, "rgba8": 4, "bgra8": 4, "mono8": 1, "yuv422": 2, "mono16": 1}
CHANNELS |= {f"bayer_{pattern}8": 1 for pattern in ("rggb", "bggr", "gbrg", "grbg")}


@pytest.mark.parametrize("encoding", CHANNELS)
def test_our_decoding_agrees(encoding):
    kind = np.uint16 if encoding.endswith("16") else np.uint8
    pixels = np.random.default_rng(1).integers(
        0, np.iinfo(kind).max, (12, 16, CHANNELS[encoding]), kind
    )
    message = image_message(pixels, encoding)
    wire = cdr.read_image(serialize_message(message))
    ours = Picture.from_raw(wire.data, wire.encoding, wire.width, wire.height, wire.step).rgb()
    assert cv2.absdiff(ours, bridge.imgmsg_to_cv2(message, "rgb8")).max() <= 1


def test_it_reads_every_image_that_the_node_publishes(rig, tiny_model, make_picture):
    rig.start("depth", model=tiny_model)
    images = [topic for topic, (kind, _) in TOPICS.items() if kind in (Image, CompressedImage)]
    inboxes = [rig.listen(topic, TOPICS[topic][0]) for topic in images]
    answers = dict(
        zip(images, Camera(rig).ask(image_message(make_picture()), *inboxes), strict=True)
    )
    for message in answers.values():
        if isinstance(message, Image):
            np.testing.assert_array_equal(bridge.imgmsg_to_cv2(message), pixels_of(message))
        else:
            assert bridge.compressed_imgmsg_to_cv2(message, "rgb8").shape[2] == 3
    recorded = bridge.compressed_imgmsg_to_cv2(answers["recording/image/compressed"], "rgb8")
    assert np.median(cv2.absdiff(recorded, make_picture())) <= 3
