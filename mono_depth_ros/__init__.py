"""Monocular depth for small robots."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mono_depth_ros.perception.camera import Camera
    from mono_depth_ros.perception.pipeline import Pipeline
    from mono_depth_ros.perception.settings import Settings

__all__ = ["Camera", "Pipeline", "Settings"]


def __getattr__(name: str) -> Any:
    """Import the public names on first use, so that the power node never loads OpenCV."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.perception.{name.lower()}"), name)
