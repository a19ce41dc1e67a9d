"""Arrays and cameras as sensor_msgs."""

from array import array

import cv2
import numpy as np
from builtin_interfaces.msg import Time
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, PointCloud2, PointField
from std_msgs.msg import Header

from mono_depth_ros.perception.camera import Camera, Size

DEFAULT_FRAME = "camera_optical_frame"
JPEG_QUALITY = 85
_ENCODINGS = {"uint8": "rgb8", "uint16": "16UC1", "float32": "32FC1"}
_IDENTITY = [1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0]
_XYZRGB = [
    PointField(name=name, offset=4 * index, datatype=PointField.FLOAT32, count=1)
    for index, name in enumerate(("x", "y", "z", "rgb"))
]


def seconds(stamp: Time) -> float:
    return stamp.sec + stamp.nanosec * 1e-9


def to_stamp(time: float) -> Time:
    sec, nanosec = divmod(round(time * 1e9), 10**9)
    return Time(sec=sec, nanosec=nanosec)


def image(header: Header, pixels: np.ndarray) -> Image:
    """rgb8, 16UC1 or 32FC1, by the array's type."""
    message = Image(header=header, encoding=_ENCODINGS[pixels.dtype.type.__name__])
    message.height, message.width = pixels.shape[:2]
    message.step = pixels.nbytes // message.height
    message.data = _octets(pixels)
    return message


def jpeg(header: Header, rgb: np.ndarray) -> CompressedImage:
    bgr = cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR)
    encoded = cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1]
    return CompressedImage(
        header=header, format="bgr8; jpeg compressed bgr8", data=_octets(encoded)
    )


def camera_info(header: Header, camera: Camera | Size) -> CameraInfo:
    """Given only a size, it says what an uncalibrated camera's does: K is all zeros."""
    if not isinstance(camera, Camera):
        return CameraInfo(header=header, width=camera[0], height=camera[1])
    message = CameraInfo(
        header=header, width=camera.width, height=camera.height, k=camera.k, r=_IDENTITY, p=camera.p
    )
    polynomial = "rational_polynomial" if camera.distortion else "plumb_bob"
    message.distortion_model = "equidistant" if camera.fisheye else polynomial
    message.d = array("d", camera.distortion or [0.0] * 5)
    return message


def cloud(header: Header, points: np.ndarray) -> PointCloud2:
    """An organised cloud from rows x columns x (x, y, z, rgb)."""
    message = PointCloud2(header=header, fields=_XYZRGB, point_step=16, is_dense=False)
    message.height, message.width = points.shape[:2]
    message.row_step = message.width * message.point_step
    message.data = _octets(points)
    return message


def _octets(values: np.ndarray) -> array:
    """The one form of `data` that rclpy takes whole; any other it walks byte by byte."""
    octets = array("B")
    octets.frombytes(values.ravel().view(np.uint8).data)
    return octets
