"""Real nodes in processes of their own, and a probe that talks to them over DDS."""

import copy
import itertools
import os
import signal
import subprocess
import sys
import tempfile
import time
from array import array
from pathlib import Path

import numpy as np
import pytest
import yaml

# Before ROS loads: keep traffic on this computer, and refuse an int in a float field.
os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
os.environ["ROS_PYTHON_CHECK_FIELDS"] = "1"
if os.environ.get("ROS_DISTRO") == "humble":
    os.environ["ROS_LOCALHOST_ONLY"] = "1"
rclpy = pytest.importorskip("rclpy")

from diagnostic_msgs.msg import DiagnosticArray  # noqa: E402
from lifecycle_msgs.srv import ChangeState, GetState  # noqa: E402
from rcl_interfaces.srv import SetParameters  # noqa: E402
from rclpy.executors import SingleThreadedExecutor  # noqa: E402
from rclpy.parameter import Parameter  # noqa: E402
from sensor_msgs.msg import CameraInfo, CompressedImage, Image  # noqa: E402

ROOT = Path(__file__).resolve().parents[2]
TIMEOUT = 40  # Generous, for a busy computer: no test waits this long unless it fails.
OK, WARN, ERROR = b"\0", b"\1", b"\2"
_numbers = itertools.count(1)


class Process:
    """A command whose output is kept in `log`."""

    def __init__(self, *command, env=None, cwd=ROOT):
        self._log = tempfile.NamedTemporaryFile()  # noqa: SIM115
        self.popen = subprocess.Popen(
            list(map(str, command)),
            cwd=cwd,
            env=os.environ | (env or {}),
            stdout=self._log,
            stderr=subprocess.STDOUT,
        )

    @property
    def log(self):
        return Path(self._log.name).read_text()

    def wait(self):
        return self.popen.wait(TIMEOUT)

    def stop(self):
        self.popen.send_signal(signal.SIGINT)
        try:
            return self.wait()
        finally:
            self.popen.kill()


class Rig:
    """A namespace with a probe node in it. Leaving the `with` block stops what was started."""

    def __init__(self):
        self.namespace = f"/test_{os.getpid()}_{next(_numbers)}"
        self._context = rclpy.Context()
        rclpy.init(args=[], context=self._context)
        self.node = rclpy.create_node("probe", namespace=self.namespace, context=self._context)
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)
        self._diagnostics = self.listen("/diagnostics", DiagnosticArray)
        self._clients = {}
        self.processes = []

    def __enter__(self):
        return self

    def __exit__(self, *error):
        for process in self.processes:
            process.stop()
        self._executor.shutdown()
        self.node.destroy_node()
        self._context.try_shutdown()
        for process in self.processes:
            print(process.log)
            assert "Traceback" not in process.log, process.log

    def run(self, *command, **options):
        self.processes.append(Process(*command, **options))
        return self.processes[-1]

    def start(self, name, *ros_args, env=None, prelude="", **parameters):
        """Start depth_node, replay_node or power_node, by its first word, after some Python."""
        arguments = ["--ros-args", "-r", f"__ns:={self.namespace}", *ros_args]
        arguments += ["-r", "/tf:=tf", "-r", "/tf_static:=tf_static"]  # Each rig has its own tree.
        for key, value in parameters.items():
            text = yaml.safe_dump([value], default_flow_style=True, width=1 << 20).strip()[1:-1]
            arguments += ["-p", f"{key}:={text}"]
        code = f"from mono_depth_ros.nodes.{name}_main import main; raise SystemExit(main())"
        return self.run(sys.executable, "-c", f"{prelude}\n{code}", *arguments, env=env)

    def until(self, condition, each=None, period=0.1):
        """Spin until `condition()` gives something true, calling `each` every `period`."""
        deadline, due = time.monotonic() + TIMEOUT, 0
        while not (result := condition()):
            assert time.monotonic() < deadline, "timed out"
            if each and time.monotonic() >= due:
                each()
                due = time.monotonic() + period
            self.spin(0.02)
        return result

    def spin(self, seconds):
        """Run one callback, waiting up to `seconds` for it."""
        self._executor.spin_once(timeout_sec=max(seconds, 0))

    def pause(self, seconds):
        end = time.monotonic() + seconds
        self.until(lambda: time.monotonic() > end)

    def listen(self, topic, kind, qos=100):
        """Return a list that fills with the topic's messages, once `until` spins."""
        messages = Inbox()
        messages.subscription = self.node.create_subscription(kind, topic, messages.append, qos)
        return messages

    def status(self, name, condition=lambda status: True, each=None):
        """Wait for a new diagnostic status; its key-value pairs are in `facts`."""
        self._diagnostics.clear()

        def found():
            for status in (s for report in self._diagnostics for s in report.status):
                if status.name == f"{self.namespace[1:]}/{name}" and condition(Seen(status)):
                    return Seen(status)

        return self.until(found, each)

    def call(self, kind, name, **fields):
        if name not in self._clients:
            self._clients[name] = self.node.create_client(kind, name)
        self.until(self._clients[name].service_is_ready)
        future = self._clients[name].call_async(kind.Request(**fields))
        self.until(future.done)
        return future.result()

    def state(self):
        return self.call(GetState, "mono_depth/get_state").current_state.label

    def transition(self, **id_or_label):
        transition = type(ChangeState.Request().transition)(**id_or_label)
        return self.call(ChangeState, "mono_depth/change_state", transition=transition).success

    def set(self, node="mono_depth", **values):
        """Set parameters, and return why the first refused one was refused, or nothing."""
        parameters = [Parameter(k, value=v).to_parameter_msg() for k, v in values.items()]
        results = self.call(SetParameters, f"{node}/set_parameters", parameters=parameters).results
        return next((result.reason for result in results if not result.successful), "")


class Inbox(list):
    subscription = None

    def stamped(self, header):
        return next((message for message in self if message.header.stamp == header.stamp), None)


class Seen:
    def __init__(self, status):
        self.level, self.message = status.level, status.message
        self.facts = {pair.key: pair.value for pair in status.values}


class Camera:
    """Publishes frames, each with a stamp of its own in the year 2020."""

    def __init__(self, rig, topic="image", kind=Image, qos=5):
        self.rig = rig
        self.publisher = rig.node.create_publisher(kind, topic, qos)

    def connect(self):
        self.rig.until(self.publisher.get_subscription_count)
        return self

    def send(self, message):
        message.header.stamp.sec = 1_600_000_000
        message.header.stamp.nanosec = 1000 * next(_numbers)
        self.publisher.publish(message)

    def ask(self, message, *inboxes):
        """Send a frame until each inbox holds the answer to one and the same, and return those."""
        sent = []

        def send():
            self.send(message)
            sent.append(copy.deepcopy(message.header))

        def answers():
            sets = ([inbox.stamped(header) for inbox in inboxes] for header in sent)
            return next((found for found in sets if all(found)), None)

        found = self.rig.until(answers, send, period=0.2)
        return found if len(inboxes) > 1 else found[0]


def image_message(pixels, encoding="rgb8", frame_id="lens", **fields):
    layout = {"height": len(pixels), "width": pixels.shape[1], "step": pixels[0].nbytes}
    message = Image(encoding=encoding, data=array("B", pixels.tobytes()), **layout | fields)
    message.header.frame_id = frame_id
    return message


def compressed_message(data, format="jpeg"):
    return CompressedImage(format=format, data=array("B", bytes(data)))


def info_message(width=640, height=480, focal=500.0, **fields):
    k = [focal, 0.0, (width - 1) / 2, 0.0, focal, (height - 1) / 2, 0.0, 0.0, 1.0]
    return CameraInfo(**{"width": width, "height": height, "k": k} | fields)


def pixels_of(image):
    kind = {"32FC1": "<f4", "16UC1": "<u2", "rgb8": "u1"}[image.encoding]
    assert len(image.data) == image.step * image.height
    return np.frombuffer(image.data, kind).reshape(image.height, image.width, -1).squeeze()


def points_of(cloud):
    return np.frombuffer(cloud.data, "<f4").reshape(cloud.height, cloud.width, 4)
