"""Entry point of depth_node."""

from mono_depth_ros.nodes.support.process import run
from mono_depth_ros.nodes.support.transport import receive_over_udp


def main() -> int:
    receive_over_udp()
    return run("mono_depth_ros.nodes.depth.node", "DepthNode")


if __name__ == "__main__":
    raise SystemExit(main())
