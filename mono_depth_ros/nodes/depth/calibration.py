"""The camera's calibration as the depth node hears it."""

from rclpy.node import Node
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import CameraInfo

from mono_depth_ros.errors import InputError
from mono_depth_ros.nodes.depth.settings import NodeSettings
from mono_depth_ros.nodes.support.diagnostics import OK, WARN, Status
from mono_depth_ros.nodes.support.subscriptions import MatchedSubscription
from mono_depth_ros.perception.camera import Camera, Size
from mono_depth_ros.sensor_messages import camera_from_info, is_rectified

FIRST_INFO_WAIT = 0.5
AFTER_STAMP = slice(12, None)  # Of a serialised message that starts with a header.


class Calibration:
    """The latest CameraInfo, or the field of view that stands in for it."""

    def __init__(self, node: Node):
        topic = node.resolve_topic_name("camera_info")
        self.subscription = MatchedSubscription(node, CameraInfo, topic, raw=True)
        self.frame_id = ""
        self._node = node
        self._info = b""
        self._waited = False
        self._used: tuple[object, Camera] | None = None
        self._problem = ""

    @property
    def guessed(self) -> bool:
        """Whether the last camera came from `horizontal_fov_deg`."""
        return bool(self._problem)

    def camera(self, size: Size, settings: NodeSettings, image_topic: str) -> Camera:
        """The camera that took an image of `size` just now."""
        self._listen()
        rectified = settings.rectified or is_rectified(image_topic)
        key = size, rectified, settings.horizontal_fov_deg, self._info[AFTER_STAMP]
        if self._used is None or self._used[0] != key:
            try:
                camera = self._read(rectified).fitted(size)
                problem = ""
            except InputError as error:
                camera = Camera.from_fov(*size, settings.horizontal_fov_deg)
                problem = f"using horizontal_fov_deg = {settings.horizontal_fov_deg:g}: {error}"
                if problem != self._problem:
                    self._node.get_logger().warning(f"Uncalibrated, {problem}")
            self._used, self._problem = (key, camera), problem
        return self._used[1]

    def status(self) -> Status:
        if self._used is None:
            return Status("calibration", OK, "no frame yet")
        camera = self._used[1]
        lens = "fisheye" if camera.fisheye else "distorted" if camera.distortion else "pinhole"
        values: dict[str, object] = {
            "source": "horizontal_fov_deg" if self._problem else "CameraInfo",
            "image size": f"{camera.width}x{camera.height}",
            "horizontal field of view (deg)": f"{camera.horizontal_fov_deg:.1f}",
            "lens": lens,
        }
        crop = f"; {camera.crop_note}" if camera.crop_note else ""
        if self._problem:
            return Status("calibration", WARN, self._problem + crop, values)
        return Status("calibration", OK, f"CameraInfo from {self.subscription.topic}{crop}", values)

    def _listen(self) -> None:
        if not (self._info or self._waited) and self._node.count_publishers(
            self.subscription.topic
        ):
            # Drivers send the image first. Without this wait, its metres would be a guess.
            self._waited = True
            self.subscription.open()
            self.subscription.wait(FIRST_INFO_WAIT)
        self._info = next(self.subscription.take(), self._info)

    def _read(self, rectified: bool) -> Camera:
        if not self._info:
            raise InputError(f"no CameraInfo on {self.subscription.topic}")
        info = deserialize_message(self._info, CameraInfo)
        self.frame_id = info.header.frame_id
        return camera_from_info(info, rectified)
