"""/tf and /tf_static without tf2_ros, whose listener costs a callback for each message."""

from collections.abc import Iterable
from importlib.util import find_spec

from geometry_msgs.msg import Quaternion, Transform, TransformStamped, Vector3
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import Header

from mono_depth_ros.nodes.support.subscriptions import Unwatched
from mono_depth_ros.perception.geometry.pose import Pose

# Every distribution has tf2_msgs. The wheels on which the demo runs do not.
AVAILABLE = find_spec("tf2_msgs") is not None
MISSING = "tf2_msgs is not installed, so TF is neither read nor published"
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
if AVAILABLE:
    from tf2_msgs.msg import TFMessage


def transform(parent: str, child: str, pose: Pose) -> TransformStamped:
    x, y, z = map(float, pose.translation)
    qx, qy, qz, qw = map(float, pose.quaternion)
    return TransformStamped(
        header=Header(frame_id=parent),
        child_frame_id=child,
        transform=Transform(
            translation=Vector3(x=x, y=y, z=z), rotation=Quaternion(x=qx, y=qy, z=qz, w=qw)
        ),
    )


class StaticBroadcaster:
    """A late subscriber gets only the last message, so each one holds all the transforms so far."""

    def __init__(self, node: Node):
        self._transforms: dict[str, TransformStamped] = {}
        self._publisher = node.create_publisher(
            TFMessage, "/tf_static", LATCHED, callback_group=Unwatched()
        )

    def send(self, transforms: Iterable[TransformStamped]) -> None:
        """Add transforms, or replace those with the same child."""
        self._transforms |= {each.child_frame_id: each for each in transforms}
        self._publisher.publish(TFMessage(transforms=list(self._transforms.values())))
