"""Prints the tables of parameters in docs/depth-node.md."""

import inspect
import json
from collections.abc import Iterable

from mono_depth_ros.nodes.depth.settings import NodeSettings
from mono_depth_ros.perception.declared import Declared, Spec

# Other groups are named after their class.
TITLES = {
    "View": "Camera and output size",
    "Placement": "Where the sensors are",
    "Obstacle": "Obstacles and cloud",
    "Health": "Camera health",
    "Ros": "ROS",
}


def parameter_table(specs: Iterable[Spec]) -> str:
    rows = ["| Parameter | Default | Allowed | Meaning |", "|---|---|---|---|"]
    for spec in specs:
        allowed = "{:g} to {:g}".format(*spec.limits) if spec.limits else ", ".join(spec.choices)
        name = f"`{spec.name}`" + ("" if spec.live else " †")
        rows.append(f"| {name} | `{json.dumps(spec.default)}` | {allowed} | {spec.description} |")
    return "\n".join(rows)


def tables_by_stage(settings: type[Declared]) -> str:
    """A heading and a table for each group of settings that `settings` inherits."""
    sections = []
    for group in reversed(settings.__mro__):
        own = inspect.get_annotations(group)
        if specs := [spec for spec in settings.specs() if spec.name in own]:
            name = group.__name__.removesuffix("Settings")
            sections.append(f"### {TITLES.get(name, name)}\n\n{parameter_table(specs)}")
    return "\n\n".join(sections)


if __name__ == "__main__":
    print(tables_by_stage(NodeSettings))
