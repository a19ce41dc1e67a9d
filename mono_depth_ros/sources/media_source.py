"""Images and videos as frames, each with its camera and pose. They have no ground truth."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from mono_depth_ros.errors import InputError
from mono_depth_ros.perception.camera import Camera
from mono_depth_ros.perception.geometry.pose import Pose
from mono_depth_ros.sources.datasets.dataset import NO_POSES
from mono_depth_ros.sources.media import Still, is_video, list_files, read_file
from mono_depth_ros.sources.source import Frame, Selection, Source
from mono_depth_ros.sources.trajectory import Timed, Trajectory, read_trajectory
from mono_depth_ros.sources.video import count_frames


class MediaSource(Source):
    """Each file is a scene of its own, unless poses make the images one sequence."""

    kind = "pictures"

    def __init__(self, inputs: Sequence[Path], selection: Selection) -> None:
        super().__init__(inputs[0], selection)
        self.files = list_files(inputs, self.notes.add)
        if not any(map(is_video, self.files)):
            self.count = len(self.files)
        self._trajectory: Trajectory | None = None
        self._image_poses: dict[Path, Timed] = {}
        if selection.poses not in ("", NO_POSES):
            self._pair(read_trajectory(Path(selection.poses)))

    def frames(self) -> Iterator[Frame]:
        for path in self.files:
            try:
                yield from (frame for _, frame in self.frames_of(path))
            except InputError as error:
                self.notes.count("Unreadable files were left out", error)

    def frames_of(self, path: Path) -> Iterator[tuple[Still, Frame]]:
        """The frames of one of `files`, each with what its file says of it."""
        scene = self.path.name if self._image_poses else path.name
        for still in read_file(path, self.notes.add):
            stamp, pose = self._image_poses.get(path) or self._video_pose(still)
            camera = self._camera(still, path)
            calibrated = self.selection.camera is not None
            yield (
                still,
                Frame(
                    still.name,
                    stamp,
                    still.picture,
                    camera,
                    scene=scene,
                    pose=pose,
                    calibrated=calibrated,
                ),
            )

    def _camera(self, still: Still, path: Path) -> Camera:
        if self.selection.camera:
            try:
                return still.calibrated(self.selection.camera)
            except InputError as error:
                raise InputError(f"{path}: {error}") from None
        if self.selection.knows_fov:
            return Camera.from_fov(*still.picture.size, self.settings.horizontal_fov_deg)
        if still.focal:
            self.notes.add(
                "Photos' focal lengths were taken from their EXIF data. Behind a flat port under "
                "water, or after cropping, give the true field of view with --fov."
            )
            return Camera.from_focal(*still.picture.size, still.focal)
        return self.assumed_camera(still.picture.size)

    def _pair(self, trajectory: Trajectory) -> None:
        self.parts["poses"] = trajectory.path.name
        if self.count is not None:
            pairs = trajectory.paired([_time_in_name(path) for path in self.files])
            self._image_poses = dict(zip(self.files, pairs, strict=True))
            return
        if len(self.files) > 1:
            raise InputError("poses belong to one recording; give one video, or only images")
        count = count_frames(self.files[0])
        self._trajectory = trajectory
        if count != len(trajectory):
            raise InputError(
                f"{trajectory.path} has {len(trajectory)} poses, and {self.files[0]} has {count} "
                "frames. Give one row for each frame, in order"
            )

    def _video_pose(self, still: Still) -> tuple[float | None, Pose | None]:
        if self._trajectory is None or still.number >= len(self._trajectory):
            return still.stamp, None
        return self._trajectory.row(still.number)


def _time_in_name(path: Path) -> float | None:
    """The Unix time of a file that is named by it, in seconds or nanoseconds."""
    match = re.fullmatch(r"(\d{10})(?:\.(\d+)|(\d{9}))", path.stem)
    return float(f"{match[1]}.{match[2] or match[3]}") if match else None
