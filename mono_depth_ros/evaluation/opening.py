"""Opens a source for scoring: its frames with their ground truth."""

from pathlib import Path
from typing import Any

from mono_depth_ros.sources.opening import open_frames
from mono_depth_ros.sources.source import Source


def open_source(path: str | Path, **choices: Any) -> Source:
    """Open whatever lies at `path`. The keywords are the fields of `Selection`."""
    return open_frames(path, **{"truth": True, **choices})
