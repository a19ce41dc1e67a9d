"""What every bag and data set looks like from outside: a stream of frames."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

import numpy as np

from mono_depth_ros.perception.camera import Camera, Size
from mono_depth_ros.perception.geometry.pose import Pose
from mono_depth_ros.perception.imaging.pixels import Picture
from mono_depth_ros.perception.settings import Settings
from mono_depth_ros.sources.health import Health
from mono_depth_ros.sources.media import natural_order
from mono_depth_ros.sources.readings import Reading

_BAG_SUFFIXES = (".mcap", ".db3", ".mcap.zstd", ".db3.zstd", ".bag", ".bag.active")
_Source = TypeVar("_Source", bound="Source")


@dataclass(frozen=True)
class Frame:
    """One picture, and what else the source knows of that moment."""

    name: str
    stamp: float | None
    """Seconds; None in a set of unrelated stills."""
    picture: Picture
    camera: Camera
    truth: np.ndarray | None = None
    """float32 metres along Z, of any size, over the field of view of the rectified picture.

    Zero and NaN are no measurement and +Inf is sky. Do not write to it.
    """
    scene: str = ""
    recorded: np.ndarray | None = None
    """The depth node's answer to this picture, over the same field of view."""
    readings: Sequence[Reading] = ()
    """What came since the last frame, if `Selection.sensors` asks for it."""
    frame_id: str = ""
    """The image's frame in a bag's transform tree."""
    frame_names: Sequence[str] = ()
    """Every name that a bag has for the camera's optical frame, best first."""
    pose: Pose | None = None
    """The camera's optical frame in a fixed frame, where a file of poses gives it."""
    true_pose: Pose | None = None
    """The same by a data set's ground truth. It is never given to a pipeline."""
    calibrated: bool = True
    """False where `camera` is only a field of view that was assumed."""


@dataclass(frozen=True)
class Selection:
    """Which part of a source to read. A topic left empty is found; `none` leaves it out."""

    split: str = "test"
    scenes: Sequence[str] = ()
    origins: Sequence[str] = ()
    image_topic: str = ""
    truth_topic: str = ""
    depth_topic: str = ""
    range_topic: str = ""
    points_topic: str = ""
    imu_topic: str = ""
    power_topic: str = ""
    odom_topic: str = ""
    sensors: bool = False
    """Whether frames carry a bag's readings."""
    odometry: bool = False
    """Whether they carry those that place the camera, at least: transforms, odometry and IMU."""
    frame_id: str = ""
    """The node's parameter of this name: what the transforms call the camera's optical frame."""
    truth: bool = False
    """Whether to look for ground truth in a bag."""
    truth_scale: float | None = None
    """What to multiply ground truth by, if it is not in the unit that its format states."""
    poses: str = ""
    """A file of camera poses in TUM's format. Empty takes a data set's own, and `none` no file."""
    camera: Camera | None = None
    """The calibration of images that have none of their own."""
    truth_pose: Sequence[float] = ()
    """x, y, z in metres and roll, pitch, yaw in degrees, in the camera's optical frame."""
    max_gap: float | None = None
    settings: Settings = field(default_factory=Settings)
    fov_given: bool = False
    """Whether the user stated the field of view in `settings`, even if it is the default."""

    @property
    def knows_fov(self) -> bool:
        """Whether the user described the camera of images that have no calibration."""
        changed = self.settings.horizontal_fov_deg != Settings.horizontal_fov_deg
        return self.fov_given or changed or self.camera is not None


class Notes:
    """Warnings for the user, each said once."""

    def __init__(self) -> None:
        self._texts: dict[str, str] = {}
        self._counts: Counter[str] = Counter()

    def add(self, text: str) -> None:
        self._texts[text] = ""

    def count(self, text: str, cause: object = "") -> None:
        """Note one more case of a recurring fault, and keep the first one's cause."""
        self._texts.setdefault(text, f" The first: {cause}" if cause else "")
        self._counts[text] += 1

    @contextmanager
    def muted(self) -> Iterator[None]:
        """Forget what is noted in this block, such as on a first look at the frames."""
        kept = self._texts.copy(), self._counts.copy()
        try:
            yield
        finally:
            self._texts, self._counts = kept

    def __iter__(self) -> Iterator[str]:
        for text, cause in self._texts.items():
            yield f"{text} ({self._counts[text]}).{cause}" if self._counts[text] else text


class Source(ABC):
    """Streams frames in constant memory. Use it in a `with` block."""

    kind: str
    count: int | None = None
    """How many frames to expect."""
    recorded_model: str = ""
    """The `model` parameter of the node that was recorded, where a bag says."""

    def __init__(self, path: Path, selection: Selection) -> None:
        self.path, self.selection, self.notes = path, selection, Notes()
        self.restores = False
        """Whether the source's own protocol restores colour."""
        self.settings = selection.settings
        """The settings to run a model with on this source."""
        self.parts: dict[str, str] = {}
        """What was chosen to be read, such as the topic in each role."""

    @abstractmethod
    def frames(self) -> Iterator[Frame]:
        """Yield the frames from the start. Unreadable ones are left out, and noted."""

    def recorded_frames(self) -> Iterator[Frame]:
        """Yield a frame for each depth image of the node. A picture that is missing is grey."""
        return iter(())

    def truths(self, split: str) -> Iterator[np.ndarray]:
        """Yield an even sample of the truth in a data set's split, of origins that are tested.

        A bag has only the split `all`, and gives its first frames.
        """
        return iter(())

    def has_odometry(self) -> bool:
        """Whether the frames say how the camera moved, by a pose or in their readings."""
        return "poses" in self.parts

    def health(self) -> Health:
        """Return rates, latency, drops and energy, once all the frames have been read."""
        return Health()

    def close(self) -> None:  # noqa: B027
        """Free what the source holds."""

    def assumed_camera(self, size: Size, fov: float | None = None) -> Camera:
        """Return the camera of a picture that has no calibration."""
        if self.selection.camera:
            return self.selection.camera.fitted(size)
        fov = fov or self.settings.horizontal_fov_deg
        self.notes.add(
            f"Pictures without a calibration were taken to be {fov:.4g} degrees wide. Metres "
            "depend on this: give the true figure with --fov."
        )
        return Camera.from_fov(*size, fov)

    def __enter__(self: _Source) -> _Source:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def bag_files(path: Path) -> list[Path]:
    """List the files of a bag in order; none if `path` is no bag."""
    files = [
        file
        for file in (path.iterdir() if path.is_dir() else [path])
        if file.name.lower().endswith(_BAG_SUFFIXES) and file.is_file() and file.name[:2] != "._"
    ]
    # A recorder that is stopped while it compresses a file leaves both versions.
    plain = set(files)
    files = [f for f in files if f.suffix != ".zstd" or f.with_suffix("") not in plain]
    return sorted(files, key=natural_order)
