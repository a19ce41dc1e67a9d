"""Plays a sequence and its odometry to a real depth_node, one frame at a time."""

import numpy as np
from stream import Rig

# isort: split
import ros_rig
from nav_msgs.msg import Odometry
from sensor_msgs.msg import CameraInfo, Image

from mono_depth_ros.nodes import playback
from mono_depth_ros.nodes.support import messages

LEAD = 0.05  # Seconds by which the odometry is sent before its image.


def through_node(frames, late, **parameters):
    """Each frame's depth and uncertainty, as published."""
    with Rig() as rig:
        rig.start("depth", **parameters)
        kinds = {"image": Image, "camera_info": CameraInfo, "odom": Odometry}
        images, info, odom = (rig.node.create_publisher(k, topic, 10) for topic, k in kinds.items())
        inboxes = [rig.listen(topic, Image) for topic in ("depth/image", "depth/uncertainty")]
        rig.until(lambda: all(each.get_subscription_count() for each in (images, info, odom)))
        rig.pause(1)
        waiting = frames[::-1]
        for frame in frames:
            while waiting and waiting[-1].stamp <= frame.stamp + late + 1e-6:
                due = waiting.pop()
                odom.publish(playback.odometry(messages.to_stamp(due.stamp), "lens", due.pose))
            info.publish(ros_rig.info_message(*frame.camera.size, k=frame.camera.k))
            rig.pause(LEAD)
            image = ros_rig.image_message(np.ascontiguousarray(frame.picture.rgb()))
            image.header.stamp = messages.to_stamp(frame.stamp + late)
            images.publish(image)
            yield [_answer(rig, inbox, image.header) for inbox in inboxes]


def _answer(rig, inbox, header):
    message = rig.until(lambda: inbox.stamped(header))
    inbox.clear()
    return ros_rig.pixels_of(message)
