import contextlib
import struct
import zlib

import cv2
import numpy as np
import pytest

from mono_depth_ros.errors import InputError
from mono_depth_ros.perception.imaging.pixels import ENCODINGS, BitDepth, Picture, resize

RED = (255, 0, 0)


def encode(rgb, encoding):
    """The rows of bytes that a driver would send, built from the encodings' definitions."""
    aliases = {"yuv422": "uyvy", "yuv422_yuy2": "yuyv", "8uc1": "mono8", "8uc3": "bgr8"}
    name = aliases.get(encoding, encoding)
    height, width = rgb.shape[:2]
    matrix = np.array([[65.5, 128.6, 25], [-37.8, -74.2, 112], [112, -93.8, -18.2]]) / 255
    y, u, v = np.rint(rgb @ matrix.T + (16, 128, 128)).astype(np.uint8).transpose(2, 0, 1)
    if name in ("uyvy", "yuyv"):
        parts = {"u": iter([u[:, ::2]]), "v": iter([v[:, ::2]]), "y": iter([y[:, ::2], y[:, 1::2]])}
        return np.dstack([next(parts[letter]) for letter in name]).reshape(height, -1)
    if name.startswith("nv"):
        chroma = np.dstack([u, v] if name == "nv12" else [v, u])[::2, ::2]
        return np.vstack([y, chroma.reshape(-1, width)])
    family = name.rstrip("168")
    if family.startswith("bayer"):
        values = np.empty((height, width), np.uint8)
        for site, letter in enumerate(family[-4:]):
            cells = np.s_[site // 2 :: 2, site % 2 :: 2]
            values[cells] = rgb[..., "rgb".index(letter)][cells]
    else:
        letters = "g" if family == "mono" else family
        values = np.dstack([rgb, 0 * y])[..., ["rgba".index(letter) for letter in letters]]
    if name.endswith("16"):
        values = values.astype("<u2") * 256 + 77
    return np.ascontiguousarray(values).view(np.uint8).reshape(height, -1)


def smooth_picture(width, height):
    coarse = np.random.default_rng(1).integers(20, 235, (4, 5, 3), dtype=np.uint8)
    return cv2.resize(coarse, (width, height))


@pytest.mark.parametrize("padding", [0, 7])
@pytest.mark.parametrize("encoding", ENCODINGS)
def test_every_encoding_gives_the_picture_at_every_size(encoding, padding):
    rgb = smooth_picture(320, 180)
    rows = np.pad(encode(rgb, encoding), ((0, 0), (0, padding)), constant_values=255)
    picture = Picture.from_raw(rows.tobytes(), encoding, 320, 180, rows.shape[1])
    if encoding.startswith("mono") or encoding == "8uc1":
        rgb = rgb[..., [1, 1, 1]]
    for size in [(320, 180), (400, 300), (200, 96), (128, 96), (31, 17)]:
        result = picture.rgb(size)
        assert result.dtype == np.uint8 and result.flags.c_contiguous
        expected = cv2.resize(rgb, size, interpolation=cv2.INTER_AREA)
        assert np.abs(result.astype(int) - expected).mean() < 1.5


def test_padded_rows_are_not_sheared():
    data = bytes([1, 2, 3, 4, 5, 6, 99, 99, 7, 8, 9, 10, 11, 12, 99, 99])
    assert Picture.from_raw(data, "rgb8", 2, 2, 8).rgb().ravel().tolist() == list(range(1, 13))


@pytest.mark.parametrize(
    ("encoding", "height", "data"),
    [
        ("yuyv", 1, [81, 90, 81, 240]),
        ("yuv422_yuy2", 1, [81, 90, 81, 240]),
        ("uyvy", 1, [90, 81, 240, 81]),
        ("YUV422", 1, [90, 81, 240, 81]),
        ("nv12", 2, [81, 81, 81, 81, 90, 240]),
        ("nv21", 2, [81, 81, 81, 81, 240, 90]),
        ("bayer_rggb8", 2, [255, 0, 0, 0]),
        ("bayer_grbg8", 2, [0, 255, 0, 0]),
        ("bayer_gbrg8", 2, [0, 0, 255, 0]),
        ("bayer_bggr8", 2, [0, 0, 0, 255]),
    ],
)
def test_red_is_red(encoding, height, data):
    picture = Picture.from_raw(bytes(data), encoding, 2, height, 4 // height)
    for size in [None, (1, 1), (128, 96)]:
        assert np.abs(picture.rgb(size).astype(int) - RED).max() <= 2


def test_big_endian_takes_the_high_byte():
    assert Picture.from_raw(b"\xc8\x01", "mono16", 1, 1, 2, True).rgb().tolist() == [[[200] * 3]]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ((bytes(5), "rgb8", 2, 2, 6), "5 bytes"),
        ((bytes(12), "rgb8", 2, 2, 0), "step 0"),
        ((bytes(30000), "mono8", 100, 100, 100), "30000 bytes"),
        ((bytes(16), "32FC1", 2, 2, 8), "32FC1.*rgb8"),
        ((bytes(6), "yuyv", 3, 1, 6), "even size"),
        ((b"", "rgb8", 0, 0, 0), "0x0"),
        ((b"", "rgb8", 8193, 2, 8193 * 3), "8192"),
    ],
)
def test_malformed_frames_are_explained(fields, message):
    with pytest.raises(InputError, match=message):
        Picture.from_raw(*fields)


def test_any_buffer_gives_a_picture_or_an_input_error():
    rng, decoded = np.random.default_rng(0), 0
    for _ in range(3000):
        width, height, step = rng.integers(0, (6, 6, 24)).tolist()
        data = rng.bytes(max(step * height * int(rng.integers(2, 4)) // 2 - rng.integers(2), 0))
        size = tuple(rng.integers(1, 8, 2).tolist())
        try:
            rgb = Picture.from_raw(data, rng.choice(ENCODINGS), width, height, step).rgb(size)
        except InputError:
            continue
        assert rgb.shape == (size[1], size[0], 3)
        decoded += 1
    assert decoded > 500


@pytest.mark.parametrize("size", [(1280, 720), (1031, 777), (90, 60)])
@pytest.mark.parametrize(
    ("suffix", "options"),
    [
        (".jpg", []),
        (".jpg", [cv2.IMWRITE_JPEG_PROGRESSIVE, 1]),
        (".png", []),
        (".bmp", []),
    ],
)
def test_compressed_pictures(suffix, options, size):
    rgb = smooth_picture(*size)
    picture = Picture.from_compressed(cv2.imencode(suffix, rgb[..., ::-1], options)[1])
    assert picture.size == size
    expected = cv2.resize(rgb, (128, 96), interpolation=cv2.INTER_AREA)
    assert np.abs(picture.rgb((128, 96)).astype(int) - expected).mean() < 2


@pytest.mark.parametrize(("channels", "quality"), [(3, 80), (3, 101), (4, 80)])
def test_each_kind_of_webp_states_its_size(channels, quality):
    image = np.full((21, 34, channels), 100, np.uint8)
    data = cv2.imencode(".webp", image, [cv2.IMWRITE_WEBP_QUALITY, quality])[1]
    assert Picture.from_compressed(data).rgb().shape == (21, 34, 3)


def test_a_huge_file_is_refused_before_decoding(monkeypatch):
    jpeg = bytearray(cv2.imencode(".jpg", smooth_picture(16, 16))[1])
    struct.pack_into(">HH", jpeg, jpeg.index(b"\xff\xc0") + 5, 9000, 9000)
    header = b"IHDR" + struct.pack(">II5B", 9000, 9000, 8, 2, 0, 0, 0)
    png = b"\x89PNG\r\n\x1a\n\0\0\0\x0d" + header + struct.pack(">I", zlib.crc32(header))
    monkeypatch.delattr(cv2, "imdecode")
    for data in (jpeg, png):
        with pytest.raises(InputError, match="9000x9000"):
            Picture.from_compressed(data)


@pytest.mark.parametrize("suffix", [".jpg", ".png"])
def test_a_cut_off_file_is_never_half_decoded(suffix):
    data = cv2.imencode(suffix, smooth_picture(64, 48))[1].tobytes()
    for length in range(0, len(data) - 20, 37):
        with pytest.raises(InputError):
            Picture.from_compressed(data[:length]).rgb()


def test_exif_turns_a_photo_but_not_a_camera_frame():
    bgr = np.zeros((40, 80, 3), np.uint8)
    bgr[:, :40] = 255
    exif = b"Exif\0\0MM\0*\0\0\0\x08\0\x01" + struct.pack(">HHIHHI", 0x112, 3, 1, 6, 0, 0)
    jpeg = cv2.imencode(".jpg", bgr)[1].tobytes()
    data = jpeg[:2] + b"\xff\xe1" + struct.pack(">H", len(exif) + 2) + exif + jpeg[2:]
    photo = Picture.from_compressed(data, upright=True).rgb()
    assert photo.shape == (80, 40, 3) and photo[:35].min() > 240
    assert Picture.from_compressed(data).rgb()[:, :35].min() > 240


@pytest.mark.parametrize("size", [(320, 240), (640, 480), (1280, 720), (1920, 1080)])
def test_shrinking_averages_fine_detail_away(size):
    noise = np.random.default_rng(0).integers(0, 256, size[::-1], dtype=np.uint8)
    ideal = cv2.resize(noise, (128, 96), interpolation=cv2.INTER_AREA)
    assert resize(noise, (128, 96)).std() < 2.2 * ideal.std()


@pytest.mark.parametrize("suffix", [".png", ".jpg"])
@pytest.mark.parametrize("encoding", ["bayer_rggb8", "bayer_gbrg8"])
def test_a_compressed_mosaic_is_demosaiced_by_its_label(encoding, suffix):
    rgb = smooth_picture(320, 180)
    label = f"{encoding}; {suffix[1:]} compressed {encoding}"
    mosaic = encode(rgb, encoding)
    # The last is a driver that demosaics before it compresses, and keeps the label.
    for stored in (mosaic, np.dstack([mosaic] * 3), rgb[..., ::-1]):
        picture = Picture.from_compressed(cv2.imencode(suffix, stored)[1], label)
        for size in [(320, 180), (32, 18)]:
            assert np.abs(picture.rgb(size).astype(int) - resize(rgb, size)).mean() < 3


@pytest.mark.parametrize("order", ["<", ">"])
@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16])
def test_sixteen_bit_pixels_give_one_image_however_many_bits_they_use(bits, order):
    grey = smooth_picture(64, 48)[..., 0]
    low_bits = np.random.default_rng(0).integers(0, 1 << bits - 8, grey.shape)
    values = ((grey.astype(int) << bits - 8) + low_bits).astype(np.uint16)
    raw = Picture.from_raw(
        values.astype(f"{order}u2").tobytes(), "mono16", 64, 48, 128, order == ">"
    )
    for picture in (raw, Picture.from_compressed(cv2.imencode(".png", values)[1])):
        np.testing.assert_array_equal(picture.rgb()[..., 0], grey)


def test_a_dark_frame_of_a_known_camera_stays_dark():
    camera = BitDepth()
    for value, expected in [(4000, 250), (160, 10)]:
        data = np.full((4, 4), value, "<u2").tobytes()
        assert (Picture.from_raw(data, "mono16", 4, 4, 8, bit_depth=camera).rgb() == expected).all()


@pytest.mark.parametrize("size", [(1, 1), (2, 1), (1, 2), (2, 2), (4, 2), (2, 6), (3, 3)])
@pytest.mark.parametrize("encoding", [*ENCODINGS, ".jpg", ".png"])
def test_tiny_images_decode_or_are_refused(encoding, size):
    rgb = smooth_picture(*size)
    with contextlib.suppress(InputError):
        if encoding.startswith("."):
            picture = Picture.from_compressed(cv2.imencode(encoding, rgb)[1])
        else:
            rows = size[1] * 3 // 2 if encoding.startswith("nv") else size[1]
            picture = Picture.from_raw(bytes(64 * rows), encoding, *size, 64)
        for wanted in [size, (1, 1), (2, 1), (128, 96)]:
            assert picture.rgb(wanted).shape == (*wanted[::-1], 3)
