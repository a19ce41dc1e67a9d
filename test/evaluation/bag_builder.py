"""Builds bags of every kind from plain arrays."""

import itertools
import struct

import cv2
import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores

from mono_depth_ros.sources.bags.reader import typestore

START = 1_700_000_000
OPTICAL = "camera_optical"
BODY_TO_OPTICAL = (-0.5, 0.5, -0.5, 0.5)
ENCODINGS = {"uint8": "rgb8", "uint16": "16UC1", "float32": "32FC1"}


def axes(values):
    return dict(zip("xyzw", map(float, values), strict=False))


def rvl_bytes(image):
    """Code a uint16 image as RVL, one pixel at a time."""
    numbers, previous, pixels = [], 0, image.ravel().tolist()
    while pixels:
        zeros = len(list(itertools.takewhile(lambda value: not value, pixels)))
        run = list(itertools.takewhile(bool, pixels[zeros:]))
        numbers += [zeros, len(run)]
        for value in run:
            step, previous = value - previous, value
            numbers.append(2 * step if step >= 0 else -2 * step - 1)
        pixels = pixels[zeros + len(run) :]
    digits = ""
    for number in numbers:
        *low, high = reversed(f"{number:o}")
        digits += "".join(f"{int(digit) + 8:x}" for digit in low) + high
    words = [int(digits[at : at + 8].ljust(8, "0"), 16) for at in range(0, len(digits), 8)]
    return struct.pack(f"<{2 + len(words)}I", *image.shape[::-1], *words)


class Builder:
    """Collects messages; times are seconds from START. Fields that are not given are zero."""

    def __init__(self, store=Stores.ROS2_JAZZY):
        self.store, self.ros1, self.rows = typestore(store), store is Stores.ROS1_NOETIC, []
        self.after_images = b""  # Bytes of a field that the standard Image lacks.

    def make(self, name, /, **given):
        values = {}
        for field, (shape, detail) in self.store.fielddefs[name][1]:
            if field.lower() in given:
                value = given[field.lower()]
                values[field] = self.make(detail, **value) if isinstance(value, dict) else value
            elif shape.name == "NAME":
                values[field] = self.make(detail)
            elif shape.name == "BASE":
                values[field] = "" if detail[0] == "string" else 0
            else:
                (_, (kind, *_)), length = detail
                values[field] = np.zeros(length, kind) if kind[:5] == "float" else []
        return self.store.types[name](**values)

    def header(self, time, frame):
        seconds, nanoseconds = divmod(round(time * 1e9), 10**9)
        return {"stamp": {"sec": START + seconds, "nanosec": nanoseconds}, "frame_id": frame}

    def add(self, topic, kind, time, frame=OPTICAL, delay=0.0, **fields):
        kind = kind if "/" in kind else f"sensor_msgs/msg/{kind}"
        message = self.make(kind, header=self.header(time, frame), **fields)
        self.rows.append((START * 10**9 + round((time + delay) * 1e9), topic, kind, message))

    def image(self, topic, time, array, **more):
        fields = {"encoding": ENCODINGS[array.dtype.name], "step": array[0].nbytes, **more}
        data = np.frombuffer(array.tobytes(), np.uint8)
        height, width = array.shape[:2]
        self.add(topic, "Image", time, **{"height": height, "width": width, "data": data} | fields)

    def compressed(self, topic, time, array, suffix=".jpg", prefix=b"", format="jpeg"):
        data = np.frombuffer(prefix + cv2.imencode(suffix, array)[1].tobytes(), np.uint8)
        self.add(topic, "CompressedImage", time, format=format, data=data)

    def info(self, topic, time, camera, **more):
        matrices = {"k": np.array(camera.k), "p": np.array(camera.p), "r": np.eye(3).ravel()}
        size = {"width": camera.width, "height": camera.height}
        lens = {"d": np.array(camera.distortion, float), "distortion_model": "rational_polynomial"}
        self.add(topic, "CameraInfo", time, **size, **matrices, **lens, **more)

    def cloud(self, topic, time, xyz, **more):
        fields = [
            self.make("sensor_msgs/msg/PointField", name=name, offset=4 * i, datatype=7, count=1)
            for i, name in enumerate("xyz")
        ]
        data = np.ascontiguousarray(xyz, np.float32).view(np.uint8).ravel()
        layout = {"height": 1, "width": len(xyz), "point_step": 12, "row_step": data.size}
        self.add(topic, "PointCloud2", time, fields=fields, data=data, **layout, **more)

    def transform(
        self, parent, child, xyz=(0, 0, 0), quaternion=(0, 0, 0, 1), time=None, topic=None, **more
    ):
        """Static, unless it has a time."""
        link = self.make(
            "geometry_msgs/msg/TransformStamped",
            header=self.header(time or 0, parent),
            child_frame_id=child,
            transform={"translation": axes(xyz), "rotation": axes(quaternion)},
        )
        topic = topic or ("/tf_static" if time is None else "/tf")
        self.add(topic, "tf2_msgs/msg/TFMessage", time or 0, transforms=[link], **more)

    def odometry(
        self, time, xyz, quaternion=(0, 0, 0, 1), topic="/odom", child="base_link", **more
    ):
        pose = {"pose": {"position": axes(xyz), "orientation": axes(quaternion)}}
        self.add(
            topic, "nav_msgs/msg/Odometry", time, "odom", child_frame_id=child, pose=pose, **more
        )

    def status(self, time, name, values):
        kind = "diagnostic_msgs/msg/"
        pairs = [self.make(kind + "KeyValue", key=key, value=values[key]) for key in values]
        status = self.make(kind + "DiagnosticStatus", name=name, values=pairs)
        self.add("/diagnostics", kind + "DiagnosticArray", time, status=[status])

    def write(self, path, storage="mcap", compression=None, in_order=True):
        """`compression` is file, message or storage; for ROS 1, bz2 or lz4."""
        if self.ros1:
            writer, serialise = rosbag1.Writer(path), self.store.serialize_ros1
            if compression:
                writer.set_compression(writer.CompressionFormat[compression.upper()])
        else:
            plugin = rosbag2.StoragePlugin[storage.upper()]
            writer = rosbag2.Writer(path, version=8, storage_plugin=plugin)
            serialise = self.store.serialize_cdr
            if compression:
                mode = rosbag2.CompressionMode[compression.upper()]
                writer.set_compression(mode, rosbag2.CompressionFormat.ZSTD)
        connections = {}
        with writer:
            for arrival, topic, kind, message in sorted(self.rows, key=lambda r: r[not in_order]):
                if topic not in connections:
                    connections[topic] = writer.add_connection(topic, kind, typestore=self.store)
                extra = self.after_images if kind.endswith("/Image") else b""
                writer.write(connections[topic], arrival, bytes(serialise(message, kind)) + extra)
        return path
