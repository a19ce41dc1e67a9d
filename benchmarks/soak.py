"""depth_node under a steady 30 Hz camera: frames answered, latency and memory over time.

Latency runs from the camera's publish to the cloud's arrival. It exits with 1 if under 99 % of the
frames are answered, or memory grows by over 5 MB after the first part. Needs ROS. Run it with
.ci/loopback-only.
"""

import argparse

from drive import PROOFS, Drive
from stream import Rig, Stream, cpu_seconds, milliseconds, resident_mb

from mono_depth_ros.reporting import text_table

PARTS = 6


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=1800)
    parser.add_argument("--size", type=int, nargs=2, default=(640, 480))
    parser.add_argument("--model", default="terrestrial")
    camera = parser.add_mutually_exclusive_group()
    camera.add_argument("--queue", type=int, default=1, help="a still camera's")
    camera.add_argument("--motion", action="store_true", help="a swaying camera, with odometry")
    args = parser.parse_args()

    def row(name, sent, latencies, cpu, megabytes):
        times = (milliseconds(latencies, percentile) for percentile in (50, 99, 100))
        cost = f"{1000 * cpu / sent:.2f}"
        return name, sent, f"{len(latencies) / sent:.2%}", *times, cost, f"{megabytes:.1f}"

    with Rig() as rig:
        node = rig.start("depth", model=args.model)
        if args.motion:
            stream = Drive(rig, "odom")
            stream.resize(tuple(args.size))
            rig.status(*PROOFS["odom"], each=stream.step)
            stream.forget()
        else:
            stream = Stream(rig, tuple(args.size), args.queue)
            stream.settle()
        rows, memory, start = [], [], cpu_seconds(node)
        for part in range(1, PARTS + 1):
            sent, answered, cpu = stream.sent, len(stream.latencies), cpu_seconds(node)
            stream.play(max(args.seconds / PARTS, 0.1))
            rig.pause(0.05)
            memory.append(resident_mb(node))
            new = stream.sent - sent, stream.latencies[answered:], cpu_seconds(node) - cpu
            rows.append(row(f"to {args.seconds * part / PARTS:g} s", *new, memory[-1]))
        rows.append(
            row("all", stream.sent, stream.latencies, cpu_seconds(node) - start, max(memory))
        )
    header = "part", "frames", "answered", "median ms", "p99 ms", "worst ms", "CPU ms", "MB"
    print(text_table(header, rows))
    return int(len(stream.latencies) < 0.99 * stream.sent or memory[-1] > memory[0] + 5)


if __name__ == "__main__":
    raise SystemExit(main())
