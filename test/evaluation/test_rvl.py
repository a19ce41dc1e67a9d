import itertools
import struct

import numpy as np
import pytest
from bag_builder import rvl_bytes
from hypothesis import given, settings
from hypothesis import strategies as st

from mono_depth_ros.errors import InputError
from mono_depth_ros.sources.bags import rvl


def test_an_image_coded_by_hand():
    # Two zeros and two pixels, which differ by +10 (20 is the digits 4, 2) and by -1; one zero.
    data = struct.pack("<III", 5, 1, 0x22C21100)
    assert rvl.decode(data).tolist() == [[0, 0, 10, 9, 0]]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([0, 0, 1, 7, 2000, 2001, 32768, 65535]), min_size=1, max_size=40))
def test_any_pixels_come_back(row):
    image = np.array([row, row[::-1]], np.uint16)
    np.testing.assert_array_equal(rvl.decode(rvl_bytes(image)), image)


def test_damage_is_refused():
    whole = rvl_bytes(np.arange(600, dtype=np.uint16).reshape(20, 30))
    cut = (whole[:length] for length in (0, 7, 8, 13, len(whole) - 4))
    sizes = (struct.pack("<II", *size) + whole[8:] for size in ((0, 5), (29, 20), (2**31, 2**31)))
    for data in itertools.chain(cut, sizes, [whole[:8] + b"\xff" * 400, whole[:8] + bytes(400)]):
        with pytest.raises(InputError, match="RVL"):
            rvl.decode(data)
