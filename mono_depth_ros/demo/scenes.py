"""What the demo plays."""

import dataclasses
import itertools
import math
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from mono_depth_ros import rendering
from mono_depth_ros.perception.camera import Camera
from mono_depth_ros.perception.imaging.pixels import Picture
from mono_depth_ros.perception.settings import Settings
from mono_depth_ros.sources.opening import open_frames
from mono_depth_ros.sources.readings import range_reading
from mono_depth_ros.sources.source import Frame

RATE = 10.0
FRAMES = 20
MAX_FRAMES = 150
DIVE_SEED = 1_000_022  # Far past the seeds that training draws.
DIVE_PITCH_DEG = 30.0
DRIVE_SEED = 1_000_000
DRIVE_FRAMES, FRAMES_WITHOUT_ODOMETRY = 40, 14
DRIVE_SPEED, DRIVE_HEIGHT, WEAVE_METRES = 1.0, 0.6, 0.2  # Metres a second, and metres.


@dataclasses.dataclass(frozen=True)
class Scene:
    """Frames of our own, or the `path` of the user's, and the settings that they call for."""

    name: str
    title: str
    settings: dict[str, Any]
    own_frames: tuple[Frame, ...] = ()
    path: Path | None = None
    animated: bool = False

    def frames(self) -> Iterator[Frame]:
        if self.path is None:
            yield from self.own_frames
            return
        with open_frames(
            self.path, truth=True, sensors=True, settings=Settings(**self.settings)
        ) as source:
            yield from itertools.islice(source.frames(), MAX_FRAMES)
            for note in source.notes:
                print(f"warning: {note}", file=sys.stderr)


def motorcycle(model: str = "terrestrial") -> Scene:
    """Middlebury 2014 (Scharstein et al.), with the calibration that scikit-image documents."""
    from skimage.data import stereo_motorcycle

    rgb, _, disparity = stereo_motorcycle()
    focal, baseline, centre_offset = 994.978, 0.193001, 31.086
    truth = np.where(np.isfinite(disparity), focal * baseline / (disparity + centre_offset), 0)
    camera = Camera(rgb.shape[1], rgb.shape[0], focal, focal, 311.193, 254.877)
    picture, truth = Picture.from_rgb(rgb), truth.astype(np.float32)
    frames = tuple(Frame("photo", 1 + n / RATE, picture, camera, truth) for n in range(FRAMES))
    name = "photo" if model == "terrestrial" else f"photo_{Path(model).stem}"
    return Scene(name, f"A real photo (Middlebury 2014) through {model}", {"model": model}, frames)


def drive() -> Scene:
    """A small robot weaves down a street. Its odometry starts late, to show what that adds."""
    street = rendering.Scene("street", DRIVE_SEED, models=False)
    size, fov, frames = (320, 240), 80.0, []
    for index in range(DRIVE_FRAMES):
        seconds = index / RATE
        x, y = DRIVE_SPEED * seconds, WEAVE_METRES * math.sin(seconds)
        heading = math.degrees(math.atan2(WEAVE_METRES * math.cos(seconds), DRIVE_SPEED))
        pose = rendering.camera_pose((x, y, street.ground_height(x, y) + DRIVE_HEIGHT), heading)
        shot = street.render(pose, size, fov, index)
        image, camera = Picture.from_rgb(shot.rgb), Camera.from_fov(*size, fov)
        odometry = pose if index >= FRAMES_WITHOUT_ODOMETRY else None
        frames.append(Frame("drive", 1 + seconds, image, camera, shot.depth, pose=odometry))
    title = "A rendered drive, whose exact odometry starts late"
    return Scene("drive", title, {"model": "terrestrial"}, tuple(frames), animated=True)


def dive() -> Scene:
    frames = tuple(_dive_frame(index) for index in range(FRAMES))
    settings = {"model": "underwater", "camera_pitch_deg": DIVE_PITCH_DEG}
    return Scene("dive", "A rendered dive, with a simulated echo sounder", settings, frames)


def users(path: Path, fov: float) -> Scene:
    return Scene("input", path.resolve().name, {"horizontal_fov_deg": fov}, path=path)


def _dive_frame(index: int) -> Frame:
    stamp, size = 1 + index / RATE, (320, 240)
    shot = rendering.render_dive(
        DIVE_SEED,
        size,
        altitude=1.4,
        pitch=DIVE_PITCH_DEG,
        roll=0,
        fov=80,
        water="II",
        travel=0.05 * index,
    )
    echo = range_reading(stamp, shot.altitude)
    picture, camera = Picture.from_rgb(shot.rgb), Camera.from_focal(*size, shot.fx)
    return Frame("dive", stamp, picture, camera, shot.depth, readings=[echo])
