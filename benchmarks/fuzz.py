"""Damaged inputs for our parsers, under a memory cap. Each must give a result or an InputError.

It exits with 1 on any other error, and keeps one input for each in --keep. A crash, or an input
that takes 10 s of CPU, ends the run with a traceback and leaves that input there as `current`.
"""

import argparse
import atexit
import faulthandler
import functools
import io
import os
import random
import re
import resource
import shutil
import signal
import struct
import sys
import tempfile
import time
import traceback
import warnings
import zipfile
from pathlib import Path
from types import SimpleNamespace

import av
import cv2
import numpy as np
import yaml
from PIL import Image
from PIL.TiffImagePlugin import IFDRational

from mono_depth_ros import sensor_messages
from mono_depth_ros.cli.predict import read_anchors
from mono_depth_ros.energy.logged import read_logged_trace
from mono_depth_ros.energy.trace import read_trace
from mono_depth_ros.errors import InputError
from mono_depth_ros.evaluation.parameters import find_parameter_file, read_parameters
from mono_depth_ros.nodes.support import cdr
from mono_depth_ros.outputs import OutputFolder
from mono_depth_ros.perception import facts
from mono_depth_ros.perception.imaging.pixels import ENCODINGS, Picture
from mono_depth_ros.perception.pipeline import Pipeline
from mono_depth_ros.perception.settings import Settings
from mono_depth_ros.profiling import pattern
from mono_depth_ros.reporting import text_table
from mono_depth_ros.sources.bags.images import content_of, depth_of
from mono_depth_ros.sources.calibration import read_camera
from mono_depth_ros.sources.images import read_photo
from mono_depth_ros.sources.opening import open_frames
from mono_depth_ros.sources.video import read_video

HANG_CPU_SECONDS, HANG_SECONDS = 10, 300
NUMBERS = 0, 1, 2, 3, 7, 255, 8192, 8193, 65535, 2**31 - 1, 2**31, 2**32 - 1
WORDS = (
    *b"nan inf -inf .nan .inf -1 0 1e308 -1e308 1e-320 0x10 1_0 1,5 true ~ [] {} 1:2:3".split(),
    *b'&a *a << !!set !!int !!float !!bool !!timestamp !!binary ? " ; | # 2020-13-45'.split(),
    *(b"\0", b"\xff\xfe", b"\r", b"\n", b"\t", b"9" * 400, b"9" * 5000, b"[" * 3000),
)
PICTURE = pattern((32, 24))


def mutate(data, rng):
    data = bytearray(data)
    for _ in range(rng.choice((1, 1, 2, 3, 8))):
        at = rng.randrange(min(len(data), rng.choice((64, 256, len(data)))) + 1)
        span, kind = rng.choice((1, 2, 4, 16, len(data))), rng.randrange(6)
        if kind == 0:
            data[at : at + 1] = rng.randbytes(1)
        elif kind == 1:
            at -= at % rng.choice((1, 4))
            size, order = rng.choice((2, 4)), rng.choice(("little", "big"))
            data[at : at + size] = (rng.choice(NUMBERS) % 256**size).to_bytes(size, order)
        elif kind == 2:
            del data[at : at + span]
        elif kind == 3:
            data[at:at] = data[at : at + span] * rng.choice((1, 2, 20))
        elif kind == 4:
            data[at:at] = rng.choice(WORDS) + rng.choice((b"", b" "))
        elif word := re.compile(rb"[\w.+-]+").search(bytes(data), at):
            data[word.start() : word.end()] = rng.choice(WORDS)
    return bytes(data)


def sequence(data):
    return struct.pack("<I", len(data)) + data + bytes(-len(data) % 4)


def image_cases(model):
    """Serialised Image and CompressedImage messages."""
    header = b"\0\1\0\0" + bytes(8) + sequence(b"lens\0")

    def raw(path):
        wire = cdr.read_image(path.read_bytes())
        layout = wire.encoding, wire.width, wire.height, wire.step, wire.is_bigendian
        decode(Picture.from_raw(wire.data, *layout))

    def compressed(path):
        wire = cdr.read_compressed_image(path.read_bytes())
        decode(Picture.from_compressed(wire.data, wire.encoding))

    def photo(path):
        picture, focal = read_photo(path)
        decode(picture)
        assert focal is None or 0 < focal < np.inf

    def decode(picture):
        for size in ((128, 96), (4, 3)):
            assert picture.rgb(size).shape == (*size[::-1], 3)

    for encoding in ENCODINGS:
        name = struct.pack("<I", len(encoding) + 1) + encoding.encode() + b"\0\0"
        layout = struct.pack("<II", 6, 8) + name + bytes(-len(name) % 4) + struct.pack("<I", 64)
        yield raw, header + layout + sequence(PICTURE.tobytes()[: 64 * 9])
    deep = PICTURE[..., 0].astype(np.uint16) * 16
    files = [(suffix, PICTURE) for suffix in (".jpg", ".png", ".webp", ".bmp", ".tif", ".ppm")]
    for suffix, image in [*files, (".png", deep), (".tif", deep), (".pgm", deep)]:
        data = cv2.imencode(suffix, image)[1].tobytes()
        yield photo, data
        for label in (b"any\0", b"bayer_rggb8; png compressed\0"):
            yield compressed, header + sequence(label) + sequence(data)
    exif = Image.Exif()
    exif[0x0112] = 6
    exif.get_ifd(0x8769).update(
        {0x920A: IFDRational(4), 0xA20E: IFDRational(500), 0xA210: 4, 0xA002: 4000, 0xA003: 3000}
    )
    for kind in ("JPEG", "JPEG", "JPEG", "PNG", "TIFF") * 2:
        Image.fromarray(PICTURE).save(file := io.BytesIO(), kind, exif=exif)
        yield photo, file.getvalue()


def video_cases(model):
    """Each kind of container, through to every frame's pixels."""

    def play(path):
        last = -1
        for frame in read_video(path, lambda warning: None):
            assert frame.picture.rgb((16, 12)).shape == (12, 16, 3) and last < frame.stamp < np.inf
            last = frame.stamp

    for container, codec in [
        *((name, "libx264") for name in ("mp4", "matroska", "mpegts", "h264")),
        *(("avi", "mpeg4"), ("mpeg", "mpeg2video"), ("mov", "mpeg4")),
    ]:
        with av.open(file := io.BytesIO(), "w", container) as video:
            stream = video.add_stream(codec, 25, width=32, height=24)
            for shift in range(8):
                frame = av.VideoFrame.from_ndarray(np.roll(PICTURE, shift, 1), "rgb24")
                video.mux(stream.encode(frame))
            video.mux(stream.encode())
        yield play, file.getvalue()


def calibration_cases(model):
    """ROS's YAML files, through to the rectified image."""

    def rectify(path):
        camera = read_camera(path)
        assert camera.rectify(PICTURE, (16, 12), 0).shape == (12, 16, 3)
        assert 0 < camera.horizontal_fov_deg < 180 and "nan" not in camera.crop_note

    k, p = [500, 0, 310, 0, 490, 250, 0, 0, 1], [420, 0, 315, 0, 0, 440, 245, 0, 0, 0, 1, 0]
    for lens, d in [
        ("plumb_bob", [-0.3, 0.1, 0.002, 0.001, 0]),
        ("rational_polynomial", [0.5, 0.1, 0, 0, 0.01, 0.9, 0.15, 0.02, 0, 0, 0, 0.01, 0.002, 0.1]),
        ("equidistant", [-0.05, 0.01, 0.002, 0]),
    ]:
        matrices = {"camera_matrix": k, "distortion_coefficients": d, "projection_matrix": p}
        saved = {name: {"data": data} for name, data in matrices.items()}
        saved |= {"image_width": 640, "image_height": 480}
        roi = {"x_offset": 10, "y_offset": 10, "width": 400, "height": 300}
        echoed = {"width": 640, "height": 480, "k": k, "d": d, "p": p, "binning_x": 2, "roi": roi}
        for fields in (saved, echoed):
            yield rectify, yaml.dump(fields | {"distortion_model": lens}).encode()


def data_set_cases(model):
    """Trajectories, TUM RGB-D's lists and KITTI's text files, through to the frames."""
    root = Path(tempfile.mkdtemp(prefix="mono_depth_fuzz_"))
    atexit.register(shutil.rmtree, root)
    image = cv2.imencode(".png", PICTURE)[1].tobytes()
    depth = cv2.imencode(".png", np.full((24, 32), 999, np.uint16))[1].tobytes()
    poses = b"# t x y z qx qy qz qw\n1.0 0 0 0 0 0 0 1\n1.1 .5 0 0 .6 0 0 .8\n1.3,1,0,0,0,0,0,1\n"
    drive = "kitti/2011_09_26/2011_09_26_drive_0002_sync/image_02"
    texts = {
        "tum/groundtruth.txt": poses,
        "tum/rgb.txt": b"# freiburg1\n1.05 a.png\n1.2 a.png\n",
        "tum/depth.txt": b"# depth\n1.06 d.png\n",
        "plain/index.csv": b"id,split,scene,fx\na,test,s,30\n",
        "plain/poses.txt": poses,
        "plain/timestamps.csv": b"id,rgb_stamp\na,1.05\n",
        "kitti/2011_09_26/calib_cam_to_cam.txt": b"P_rect_02: 30 0 16 4 0 30 12 0 0 0 1 0\n",
        f"{drive}/timestamps.txt": b"2011-09-26 13:02:25.964389698\n",
    }
    images = dict.fromkeys(["tum/a.png", "plain/rgb/a.png", f"{drive}/data/{0:010}.png"], image)
    for name, data in (texts | images | {"tum/d.png": depth}).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(data)

    def read(name, path):
        shutil.copy(path, root / name)
        try:
            for frame in open_frames(root / name.split("/")[0]).frames():
                assert frame.pose is None or np.isfinite(frame.pose.matrix).all()
        finally:
            (root / name).write_bytes(texts[name])

    for name, text in texts.items():
        yield functools.partial(read, name), text


def metadata_cases(model):
    """The YAML beside a model, the zip at its end, and an output folder's ledger."""
    text = zipfile.ZipFile(Pipeline(Settings(model=model)).model.path).read(facts.MEMBER)

    def beside(path):
        shutil.copy(path, path.with_name("beside.yaml"))
        facts.read_facts(path.with_name("beside.tflite"))

    for method in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA):
        with tempfile.TemporaryFile() as file:
            with zipfile.ZipFile(file, "w") as archive:
                archive.writestr(zipfile.ZipInfo(facts.MEMBER), text, method)
            file.seek(0)
            yield facts.read_facts, file.read()
        yield beside, text + b"output_tensor: 1\ninput_size: [64, 48]\nunknown_channel: 3\n"

    def ledger(path):
        with tempfile.TemporaryDirectory() as name:
            shutil.copy(path, Path(name, ".mono_depth_x.jsonl"))
            Path(name, "mine").write_text("kept")
            with OutputFolder(Path(name), "x") as out, out.together("set"):
                out.write("a", b"")
            assert Path(name, "mine").read_text() == "kept"

    yield (
        ledger,
        b'\n["a", "3:352441c2", "set"]\n["mine", "4:00000000", "set"]\n["b/c", "0:0", "set"]',
    )


def anchor_cases(model):
    """CSV files and PointCloud2 messages, through to the corrected depth."""
    pipeline = Pipeline(Settings(model=model))
    # The network's answer is not under test, and would take most of the time.
    pipeline.model.invoke = functools.partial(
        lambda output, rgb: output.copy(), pipeline.model.invoke(pipeline.prepare(PICTURE))
    )
    layout = struct.Struct("<4I?3x3I3B")

    def check(frame):
        assert not np.isnan(frame.depth).all() and 0 < frame.anchor.scale < np.inf

    def table(path):
        check(pipeline.process(PICTURE, anchors=read_anchors(path, (32, 24))))

    def cloud(path):
        data = path.read_bytes().ljust(layout.size)
        height, width, point_step, row_step, big, *fields = layout.unpack_from(data)
        message = SimpleNamespace(
            height=height, width=width, point_step=point_step, row_step=row_step, is_bigendian=big
        )
        message.data, message.fields = data[layout.size :], []
        for name, offset, datatype in zip("xyz", fields[:3], fields[3:], strict=True):
            message.fields.append(SimpleNamespace(name=name, offset=offset, datatype=datatype))
        pipeline.reset()
        pipeline.sensors.add_points(0, sensor_messages.cloud_points(message))
        check(pipeline.process(PICTURE, stamp=0))

    points = np.random.default_rng(0).uniform((-1, -1, 2), (1, 1, 4), (6, 3)).astype("<f4")
    yield cloud, layout.pack(2, 3, 12, 36, False, 0, 4, 8, 7, 7, 7) + points.tobytes()
    yield table, b"u,v,depth\n3,4,2.5\n20,10,1.75\n30,20,3\n8,22,1.2\n"
    yield table, 'Points\r\n"U";"V";"Depth (m)"\r\n3;4;2,5\r\n\r\n20;10;1,75\r\n'.encode("utf-16")


def trace_cases(model):
    """Power traces, through to their energy."""
    head = b'# mono_depth power trace {"format": 1, "sensor": "ina226", "period": 0.01}\n'
    lines = b"".join(b"%.2f,5.1,0.%d\n" % (index / 100, index) for index in range(20))
    yield lambda path: read_trace(path).energy(), head + b"seconds,volts,amperes\n" + lines
    for text in (
        b"time,volts,current\n" + lines,
        b"Log\nTime (ms);Bus voltage (V);Current (mA)\n0;5,1;400\n10;5,1;\n20;5,2;410\n",
        b"timestamp,V,A\n2024-05-01 13:02:25.9,5,1\n2024-05-01 13:02:26,5,1\n",
    ):
        yield lambda path: read_logged_trace(path)[0].energy(), text


def depth_cases(model):
    """compressedDepth messages of a bag, in RVL and PNG."""

    def reader(label):
        def read(path):
            message = SimpleNamespace(format=label, data=np.fromfile(path, np.uint8))
            content_of("/depth", message)
            assert depth_of(message).dtype == np.float32

        return read

    head = struct.pack("<iff", 0, 10100, -1009)
    png = cv2.imencode(".png", PICTURE[..., 0].astype(np.uint16) * 99)[1].tobytes()
    for encoding in ("16UC1", "32FC1"):
        yield reader(f"{encoding}; compressedDepth png"), head + png
        for words in ([0x22C21100], [0x22C21112, 0xFF3A1410, 0x42991000]):
            size = 5 if len(words) == 1 else 13
            coded = struct.pack(f"<II{len(words)}I", size, 1, *words)
            yield reader(f"{encoding}; compressedDepth rvl"), head + coded


def parameter_cases(model):
    """ROS parameter files, through to the settings."""

    def read(path):
        Settings(**read_parameters(path).values)

    fleet = b"/**:\n  ros__parameters: {max_depth: 9, range_position: [1e-1, 0, 0]}\nfront:\n"
    yield read, fleet + b"  mono_depth:\n    ros__parameters:\n      frame_id: a\n      mask: ''\n"
    for name in ("drone", "rov"):
        yield read, find_parameter_file(name).read_bytes()


PARSERS = {
    "images": image_cases,
    "videos": video_cases,
    "calibrations": calibration_cases,
    "data-sets": data_set_cases,
    "metadata": metadata_cases,
    "anchors": anchor_cases,
    "traces": trace_cases,
    "depth": depth_cases,
    "parameters": parameter_cases,
}


def fuzz(name, args):
    cases, rng = list(PARSERS[name](args.model)), random.Random(args.seed)
    current, end = args.keep / "current", time.monotonic() + args.seconds
    count, refused, slowest, faults = 0, 0, 0.0, set()
    while time.monotonic() < end:
        parse, seed = rng.choice(cases)
        current.write_bytes(mutate(seed, rng))
        faulthandler.dump_traceback_later(HANG_SECONDS, exit=True, file=sys.stdout)
        signal.setitimer(signal.ITIMER_PROF, HANG_CPU_SECONDS)
        start, count = time.process_time(), count + 1
        try:
            parse(current)
        except InputError:
            refused += 1
        except Exception as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            if (fault := (type(error), place.filename, place.lineno)) not in faults:
                faults.add(fault)
                kept = current.rename(args.keep / f"{name}_{len(faults)}")
                print(f"{kept}: {error!r:.200} at {place.filename}:{place.lineno}", flush=True)
        slowest = max(slowest, time.process_time() - start)
    signal.setitimer(signal.ITIMER_PROF, 0)
    faulthandler.cancel_dump_traceback_later()
    return name, count, refused, len(faults), f"{slowest:.2f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=PARSERS, help="repeat it for several")
    parser.add_argument("--seconds", type=float, default=600, help="for each parser")
    parser.add_argument("--megabytes", type=int, default=2000, help="of address space")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--keep", type=Path, help="default: a new temporary folder")
    parser.add_argument("--model", default="terrestrial")
    args = parser.parse_args()
    args.keep = args.keep or Path(tempfile.mkdtemp(prefix="mono_depth_fuzz_"))
    args.keep.mkdir(parents=True, exist_ok=True)
    print(f"Inputs are kept in {args.keep}", flush=True)
    resource.setrlimit(resource.RLIMIT_AS, (args.megabytes << 20,) * 2)
    faulthandler.enable(sys.stdout)
    faulthandler.register(signal.SIGPROF, sys.stdout, chain=True)
    warnings.simplefilter("ignore")
    cv2.setNumThreads(1)
    sys.stderr = sys.stdout
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # The image libraries complain of each input.
    rows = [fuzz(name, args) for name in args.only or PARSERS]
    print(text_table(("parser", "inputs", "refused", "faults", "slowest CPU s"), rows))
    return int(any(row[3] for row in rows))


if __name__ == "__main__":
    raise SystemExit(main())
