"""The power_node executable."""

import sys

from mono_depth_ros.nodes.support.process import run


def main() -> int:
    return run("mono_depth_ros.nodes.power_node", "PowerNode")


if __name__ == "__main__":
    sys.exit(main())
