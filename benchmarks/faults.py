"""depth_node through each fault, under a 640x480 camera at 30 Hz. Exits with 1 if one is failed.

Needs ROS. Run it with .ci/loopback-only.
"""

import argparse
import itertools
import re
import signal
import sys
import time

import numpy as np
from rosgraph_msgs.msg import Clock
from std_msgs.msg import Float64
from stream import Rig, Stream, milliseconds, resident_mb

from mono_depth_ros.nodes.support.messages import to_stamp
from mono_depth_ros.reporting import text_table

SLOW_SECONDS = 10 / 30
SLOW_MODEL = """
import signal, time
from mono_depth_ros.nodes.support import process
signal.pthread_sigmask(signal.SIG_BLOCK, process.STOP_SIGNALS)
from mono_depth_ros.perception.inference.model import Model

def invoke(*arguments, once=Model.invoke):
    end = time.monotonic() + {seconds}
    while time.monotonic() < end:
        result = once(*arguments)
    return result

Model.invoke = invoke
"""
# Gives the node a subscription of its own, which prints how late each message is handled.
OTHER_SUBSCRIPTION = """
from mono_depth_ros.nodes.depth.node import DepthNode
from std_msgs.msg import Float64

def build(node, build=DepthNode.__init__):
    build(node)
    heard = lambda sent: print("late", time.monotonic() - sent.data, flush=True)
    node.create_subscription(Float64, "other", heard, 100)

DepthNode.__init__ = build
"""
READER = """
import rclpy, sys
from sensor_msgs.msg import PointCloud2
rclpy.init()
node = rclpy.create_node("stalling", namespace=sys.argv[1])
heard = lambda cloud: print("cloud", flush=True)
node.create_subscription(PointCloud2, "depth/points", heard, 10, raw=True)
try:
    rclpy.spin(node)
except BaseException:
    pass
"""
CHANGES = (
    {"output_size": "160x120", "smoothing": 0.5},
    {"restoration": True, "horizontal_fov_deg": 100},
    {"flat_port": True, "min_depth": 0.5, "max_depth": 5},
    {"output_size": "model", "restoration": False, "flat_port": False, "max_depth": 0},
)


def start(rig, args, *ros_args, **parameters):
    node, stream = rig.start("depth", *ros_args, model=args.model, **parameters), Stream(rig)
    stream.settle()
    return node, stream


def answered(stream):
    """Whether 95 % of the frames were answered, and the count in words."""
    stream.rig.pause(0.3)
    count = len(stream.latencies)
    return count >= 0.95 * stream.sent, f"{count} of {stream.sent} frames answered"


def slow_model(rig, args):
    """The network is run again and again, for ten frame periods."""
    _, stream = start(rig, args, prelude=SLOW_MODEL.format(seconds=SLOW_SECONDS))
    stream.play(args.seconds)
    worst, latencies = max(stream.latencies) / SLOW_SECONDS, stream.latencies
    facts = rig.status("mono_depth: camera").facts
    result = f"worst latency {milliseconds(latencies, 100)} ms, {worst:.2f} processing times"
    return worst <= 2, result, f"frames overtaken or lost: {facts['frames overtaken or lost']}"


def other_subscription(rig, args):
    """The network takes 50 ms, and the node has a callback for a 100 Hz topic."""
    node, stream = start(rig, args, prelude=SLOW_MODEL.format(seconds=0.05) + OTHER_SUBSCRIPTION)
    other = rig.node.create_publisher(Float64, "other", 100)
    rig.until(other.get_subscription_count)
    timer = rig.node.create_timer(0.01, lambda: other.publish(Float64(data=time.monotonic())))
    stream.play(args.seconds)
    timer.cancel()
    rate = rig.status("mono_depth: output", each=stream.send).facts["output rate (Hz)"]
    lags = [float(lag) for lag in re.findall(r"late (\S+)", node.log)]
    result = f"{len(lags)} callbacks, p99 {milliseconds(lags, 99)} ms behind"
    result += f", worst {milliseconds(lags, 100)} ms"
    return np.percentile(lags, 99) < 0.02, result, f"output rate (Hz): {rate}"


def camera_dies(rig, args):
    _, stream = start(rig, args)
    stream.unplug()
    said = rig.status("mono_depth: camera", lambda status: "silent" in status.message).message
    stream.plug()
    wait = stream.settle()
    stream.play(args.seconds)
    good, count = answered(stream)
    rig.status("mono_depth: camera", lambda status: "listening" in status.message, stream.send)
    return (
        good,
        f"depth {wait:.2f} s after its return; then {count}",
        said.replace(rig.namespace, ""),
    )


def subscriber_stalls(rig, args):
    """A reliable reader of the cloud is frozen, and later thawed."""
    node, stream = start(rig, args)
    reader = rig.run(sys.executable, "-c", READER, rig.namespace)
    rig.until(lambda: "cloud" in reader.log, stream.send)
    stream.settle()
    before = resident_mb(node)
    reader.popen.send_signal(signal.SIGSTOP)
    try:
        stream.play(args.seconds)
        facts = rig.status("mono_depth: output", each=lambda: stream.play(0.2)).facts
        good, count = answered(stream)
    finally:
        reader.popen.send_signal(signal.SIGCONT)
    result = f"{count} to the other reader, worst {milliseconds(stream.latencies, 100)} ms"
    result += f"; memory {resident_mb(node) - before:+.1f} MB"
    rig.pause(0.5)
    heard = len(reader.log)
    rig.until(lambda: len(reader.log) > heard, stream.send)
    return good, result, f"output rate (Hz): {facts['output rate (Hz)']}"


def clock_jumps(rig, args):
    """The stamps and /clock go a day ahead, and then two days back."""
    clock = rig.node.create_publisher(Clock, "clock", 1)
    remap = "-r", f"/clock:={rig.namespace}/clock"
    _, stream = start(rig, args, *remap, use_sim_time=True, smoothing=0.5)
    for stream.clock_offset in (0, 86400, -86400):
        clock.publish(Clock(clock=to_stamp(time.time() + stream.clock_offset)))
        stream.play(args.seconds / 3)
    result = answered(stream)
    status = rig.status("mono_depth: camera", lambda status: status.facts["clock jumps"] == "2")
    return *result, f"{status.message}; clock jumps: 2"


def lifecycle_cycles(rig, args):
    """Each cycle unloads and reloads the model, and ends with an answered frame."""
    node, stream = start(rig, args)
    memory, good = [], True
    for _ in range(args.cycles):
        for label in ("deactivate", "cleanup", "configure", "activate"):
            good &= rig.transition(label=label)
        stream.settle()
        memory.append(resident_mb(node))
    early = memory[len(memory) // 10]
    result = (
        f"{args.cycles} cycles; {early:.1f} MB after a tenth of them, {memory[-1]:.1f} after all"
    )
    return good and memory[-1] < early + 5, result, rig.status("mono_depth: model").message


def parameters_change(rig, args):
    """Four times a second, each with a wrong value too."""
    _, stream = start(rig, args)
    good = True
    for change in itertools.islice(itertools.cycle(CHANGES), round(4 * args.seconds)):
        good &= not rig.set(**change) and bool(rig.set(output_size="huge"))
        stream.play(0.25)
    enough, count = answered(stream)
    bad = rig.status("mono_depth: camera").facts["frames dropped as bad"]
    return good and enough and bad == "0", count, f"frames dropped as bad: {bad}"


FAULTS = {
    fault.__name__: fault
    for fault in (
        slow_model,
        other_subscription,
        camera_dies,
        subscriber_stalls,
        clock_jumps,
        lifecycle_cycles,
        parameters_change,
    )
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=FAULTS, help="repeat it for several")
    parser.add_argument("--seconds", type=float, default=10, help="of frames for each fault")
    parser.add_argument("--cycles", type=int, default=200)
    parser.add_argument("--model", default="terrestrial")
    args = parser.parse_args()
    rows = []
    for name in args.only or FAULTS:
        with Rig() as rig:
            passed, *words = FAULTS[name](rig, args)
        rows.append((name.replace("_", " "), "passed" if passed else "FAILED", *words))
    print(text_table(("fault", "", "result", "diagnostics"), rows))
    return int(any(row[1] != "passed" for row in rows))


if __name__ == "__main__":
    raise SystemExit(main())
