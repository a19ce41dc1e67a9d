"""Prints the table of parameters in docs/depth-node.md."""

import json
from collections.abc import Iterable

from mono_depth_ros.nodes.depth.settings import NodeSettings
from mono_depth_ros.perception.settings import Spec


def parameter_table(specs: Iterable[Spec]) -> str:
    rows = ["| Parameter | Default | Allowed | Meaning |", "|---|---|---|---|"]
    for spec in specs:
        allowed = "{:g} to {:g}".format(*spec.limits) if spec.limits else ", ".join(spec.choices)
        name = f"`{spec.name}`" + ("" if spec.live else " †")
        rows.append(f"| {name} | `{json.dumps(spec.default)}` | {allowed} | {spec.description} |")
    return "\n".join(rows)


if __name__ == "__main__":
    print(parameter_table(NodeSettings.specs()))
