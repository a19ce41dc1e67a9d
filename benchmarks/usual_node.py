"""The baselines of node.py. Run as `usual_node.py usual|tuned|listen MODEL`.

usual   The steps of the common Python depth nodes: the whole frame to RGB and to floats, a cubic
        resize, the network, depth enlarged to the camera's size, bytes as cv_bridge makes them, and
        a cloud from a fresh pixel grid. It is spared their worst: it has one executor thread, no
        4x4 product for each pixel, no colour map that nobody reads, and it assigns array('B').
tuned   The same outputs with this package's own code: shrunk in uint8, cached rays, float32.
listen  A subscriber that does nothing.
"""

import sys
from array import array

import cv2
import numpy as np
import rclpy
from sensor_msgs.msg import CameraInfo, Image, PointCloud2, PointField

from mono_depth_ros.nodes.support import messages
from mono_depth_ros.perception.camera import Camera
from mono_depth_ros.perception.inference.interpreter import open_cpu
from mono_depth_ros.perception.inference.model import Model
from mono_depth_ros.perception.products.cloud import back_project

FIELDS = [
    PointField(name=name, offset=4 * index, datatype=PointField.FLOAT32, count=1)
    for index, name in enumerate(("x", "y", "z", "rgb"))
]


def usual(model):
    """For a float model that gives log depth."""
    network, facts = open_cpu(model.path, 1)[0], model.facts
    mean, std = np.divide(facts.mean, 255), np.divide(facts.std, 255)
    source, result = network.get_input_details()[0], network.get_output_details()[0]

    def answer(header, rgb, k):
        height, width = rgb.shape[:2]
        small = cv2.resize(rgb / 255.0, model.input_size, interpolation=cv2.INTER_CUBIC)
        network.set_tensor(source["index"], ((small - mean) / std).astype(np.float32)[None])
        network.invoke()
        depth = np.exp(network.get_tensor(result["index"])[0, ..., 0])
        depth = np.clip(cv2.resize(depth, (width, height)), 0, facts.max_depth).astype(np.float32)
        layout = {"header": header, "height": height, "width": width}
        image = Image(**layout, encoding="32FC1", step=4 * width, data=array("B", depth.tobytes()))

        u, v = np.meshgrid(np.arange(width), np.arange(height))
        r, g, b = rgb.astype(np.uint32).transpose(2, 0, 1)
        colour = (r << 16 | g << 8 | b).view(np.float32)
        columns = (u - k[2]) * depth / k[0], (v - k[5]) * depth / k[4], depth, colour
        data = array("B", np.stack(columns, axis=-1, dtype=np.float32).tobytes())
        cloud = PointCloud2(**layout, fields=FIELDS, point_step=16, row_step=16 * width, data=data)
        return image, cloud

    return answer


def tuned(model):
    cameras = {}

    def answer(header, rgb, k):
        size = rgb.shape[1::-1]
        camera = cameras.setdefault(size, Camera.from_focal(*size, float(k[0])))
        small = cv2.resize(rgb, model.input_size, interpolation=cv2.INTER_AREA)
        depth = cv2.resize(np.exp(model.predict(small, camera).log_depth), size)
        points = back_project(depth, rgb, camera)
        return messages.image(header, depth), messages.cloud(header, points)

    return answer


def serve(node, answer):
    infos = {}
    depth_out = node.create_publisher(Image, "depth/image", 3)
    cloud_out = node.create_publisher(PointCloud2, "depth/points", 3)
    node.create_subscription(CameraInfo, "camera_info", lambda info: infos.update(last=info), 1)

    def on_image(message):
        if infos:
            bgr = np.frombuffer(message.data, np.uint8).reshape(message.height, message.width, 3)
            rgb = cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB)
            depth, cloud = answer(message.header, rgb, infos["last"].k)
            depth_out.publish(depth)
            cloud_out.publish(cloud)

    return on_image


def main():
    cv2.setNumThreads(1)
    rclpy.init()
    node = rclpy.create_node("usual")
    kind = {"usual": usual, "tuned": tuned}.get(sys.argv[1])
    callback = serve(node, kind(Model(sys.argv[2], "cpu"))) if kind else lambda message: None
    node.create_subscription(Image, "image", callback, 1)
    try:
        rclpy.spin(node)
    except KeyboardInterrupt:
        pass
    except Exception:  # Ctrl-C also surfaces as any of several errors.
        if rclpy.ok():
            raise


if __name__ == "__main__":
    main()
