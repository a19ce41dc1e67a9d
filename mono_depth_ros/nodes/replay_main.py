"""Entry point of replay_node."""

from mono_depth_ros.nodes.support.process import run


def main() -> int:
    return run("mono_depth_ros.nodes.replay_node", "ReplayNode")


if __name__ == "__main__":
    raise SystemExit(main())
