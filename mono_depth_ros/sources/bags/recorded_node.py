"""What a bag's diagnostics say of the depth node that ran while it was recorded."""

import dataclasses
from collections.abc import Iterable
from typing import Any


@dataclasses.dataclass(frozen=True)
class RecordedNode:
    model: str = ""
    guessed_fov: bool = False
    """It had no calibration. Earlier releases recorded their guess as if it were one."""


def recorded_node(statuses: Iterable[Any], namespace: str) -> RecordedNode:
    """Read DiagnosticStatus messages. A calibration that came late counts as one."""
    node = f"{namespace}/mono_depth: ".lstrip("/")
    said: dict[tuple[str, str], str] = {}
    for status in statuses:
        if status.name.startswith(node):
            part = status.name.removeprefix(node)
            said |= {(part, pair.key): pair.value for pair in status.values}
    return RecordedNode(
        model=said.get(("model", "model"), ""),
        guessed_fov=said.get(("calibration", "source")) == "horizontal_fov_deg",
    )
