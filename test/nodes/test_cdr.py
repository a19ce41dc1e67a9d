"""Our reading of serialised frames against rclpy's writing of them."""

from array import array

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rclpy.serialization import serialize_message
from sensor_msgs.msg import CompressedImage, Image

from mono_depth_ros.errors import InputError
from mono_depth_ros.nodes.support import cdr

words = st.text("abc/_é", max_size=9)
sizes = st.integers(0, 2**32 - 1)


@settings(derandomize=True, deadline=None)
@given(st.integers(-(2**31), 2**31 - 1), words, words, sizes, sizes, st.booleans(), st.binary())
def test_every_field_comes_back(sec, frame_id, encoding, width, step, big, data):
    image = Image(encoding=encoding, width=width, height=7, step=step, is_bigendian=int(big))
    packed = CompressedImage(format=encoding)
    for message in (image, packed):
        message.header.stamp.sec, message.header.stamp.nanosec = sec, 5
        message.header.frame_id, message.data = frame_id, array("B", data)
    common = sec, 5, frame_id, encoding, memoryview(data)
    assert cdr.read_image(serialize_message(image)) == cdr.WireImage(*common, width, 7, step, big)
    assert cdr.read_compressed_image(serialize_message(packed)) == cdr.WireImage(*common)


def test_a_big_endian_sender():
    message = bytes.fromhex(
        "00000000 00000001 00000002 00000002 6100ffff 00000001 00ffffff 00000001 09"
    )
    assert cdr.read_compressed_image(message) == cdr.WireImage(1, 2, "a", "", memoryview(b"\x09"))


def test_a_message_cut_anywhere_is_refused():
    whole = serialize_message(Image(encoding="rgb8", data=array("B", b"12345678")))
    for length in range(whole.index(b"8", whole.index(b"1234"))):
        with pytest.raises(InputError, match="ends before"):
            cdr.read_image(whole[:length])
