"""The one reader and the one writer of video files, on PyAV, which is an optional dependency."""

from __future__ import annotations

import bisect
import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from fractions import Fraction
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from mono_depth_ros.errors import InputError
from mono_depth_ros.perception.camera import Size
from mono_depth_ros.perception.imaging.pixels import MAX_SIDE, Picture, resize

VIDEO_SUFFIXES = (
    *(".mp4", ".m4v", ".mov", ".3gp", ".avi", ".mkv", ".webm", ".ogv", ".wmv", ".asf", ".flv"),
    *(".mpg", ".mpeg", ".vob", ".ts", ".mts", ".m2ts", ".m2t", ".mxf", ".dv", ".y4m", ".gif"),
    *(".h264", ".264", ".h265", ".265", ".hevc", ".mjpg", ".mjpeg"),
)
_USUAL_RATE, _MAX_RATE = 30, 1000
_MAX_PIXEL_ASPECT = 4
_MAX_FAILED_READS = 100  # In a row. After that the rest of the file is given up.
_RESTART_SECONDS = 1.0  # A clock that goes back further than this has restarted.
_MISSING_SECONDS = 0.5  # A video that ends this much before its stated length was cut off.
_TICK = Fraction(1, 90000)
_X264 = {"crf": "12", "preset": "veryfast"}
_BT601, _LIMITED_RANGE = 6, 1  # FFmpeg's codes for how it turns RGB into YUV by default.


class VideoFrame(NamedTuple):
    number: int
    """Its place in the file, from 0. Frames that are lost keep their numbers."""
    stamp: float
    """Seconds since the first frame, by the file's own clock."""
    period: float
    """The file's usual time between frames."""
    picture: Picture
    """As a player shows it: upright, and with square pixels."""
    stored_size: Size
    """Its size once upright, but before the pixels are made square."""


def read_video(path: Path, warn: Callable[[str], object]) -> Iterator[VideoFrame]:
    """Every frame that decodes. Damage is reported to `warn`, after the last one."""
    with _opened(path) as stream:
        damage = _Damage()
        rate = stream.guessed_rate or stream.average_rate or 0
        clock = _Clock(1 / float(rate if 0 < rate < _MAX_RATE else _USUAL_RATE))
        shape = float(stream.sample_aspect_ratio or 1)
        shape = shape if 1 / _MAX_PIXEL_ASPECT <= shape <= _MAX_PIXEL_ASPECT else 1
        count, reformatter = 0, _av().video.reformatter.VideoReformatter()
        for frame in _decoded(stream, damage):
            number = count + damage.lost_before(frame.pts)
            try:
                picture, stored_size = _picture(frame, shape, reformatter)
            except InputError as error:
                raise InputError(f"{path}: {error}") from None
            yield VideoFrame(number, clock.stamp(frame.time), clock.period, picture, stored_size)
            count += 1
        if not count:
            raise InputError(
                f"{path}: no frame of this video decodes; copy it again from its source"
            )
        if faults := damage.describe(_missing_seconds(stream, clock)):
            warn(f"{path} is damaged ({faults}). The {count} frames that decode were read")


def count_frames(path: Path) -> int:
    """How many frames a video holds, without decoding them."""
    with _opened(path) as stream:
        return sum(not packet.is_discard for packet in _packets(stream, _Damage()))


class VideoWriter:
    """Writes H.264 in MP4, with each frame at its own time. Use it in a `with` block."""

    def __init__(self, path: Path) -> None:
        self._container = _av().open(str(path.absolute()), "w", format="mp4")
        self._stream: Any = None
        self._tick = -1

    def write(self, rgb: np.ndarray, stamp: float, period: float) -> None:
        """`period` is the usual time between frames. The first frame sets the size of all."""
        if self._stream is None:
            rate = Fraction(1 / period).limit_denominator(1001) or 1
            self._stream = self._container.add_stream("libx264", rate, options=_X264)
            codec = self._stream.codec_context
            codec.height, codec.width = rgb.shape[:2]
            # Every player knows 4:2:0, but it needs an even size.
            codec.pix_fmt = "yuv444p" if codec.width % 2 or codec.height % 2 else "yuv420p"
            codec.time_base, codec.colorspace, codec.color_range = _TICK, _BT601, _LIMITED_RANGE
        frame = _av().VideoFrame.from_ndarray(np.ascontiguousarray(rgb), format="rgb24")
        self._tick = max(round(stamp / _TICK), self._tick + 1)
        frame.pts, frame.time_base = self._tick, _TICK
        self._mux(frame, period)

    def __enter__(self) -> VideoWriter:
        return self

    def __exit__(self, failure: type | None, *_: object) -> None:
        if failure:
            with suppress(Exception):  # The file is thrown away, and the first error says why.
                self._container.close()
            return
        with self._container:
            if self._stream is not None:
                self._mux(None, 1 / float(self._stream.codec_context.framerate))

    def _mux(self, frame: Any, period: float) -> None:
        for packet in self._stream.encode(frame):
            packet.duration = round(period / packet.time_base)  # Only the last frame's is used.
            self._container.mux(packet)


class _Clock:
    """Turns a file's times, which may be missing or restart, into stamps that rise from 0."""

    def __init__(self, period: float) -> None:
        self.period, self.last = period, -period
        self._origin: float | None = None

    def stamp(self, time: float | None) -> float:
        expected = self.last + self.period
        if time is not None:
            if self._origin is None or time - self._origin < self.last - _RESTART_SECONDS:
                self._origin = time - expected
            if time - self._origin > self.last:
                expected = time - self._origin
        self.last = expected
        return expected


class _Damage:
    """What went wrong while a video was read."""

    def __init__(self) -> None:
        self.lost: list[int] = []
        """The times, in order and in the stream's ticks, of frames that did not decode."""
        self.patched = 0
        self.skipped = False

    def lost_before(self, pts: int | None) -> int:
        return len(self.lost) if pts is None else bisect.bisect_left(self.lost, pts)

    def describe(self, missing_seconds: float) -> str:
        faults = {
            f"frames lost: {len(self.lost)}": self.lost,
            f"frames patched up by the decoder: {self.patched}": self.patched,
            f"{missing_seconds:.2f} s shorter than it says": missing_seconds,
            "parts are unreadable": self.skipped,
        }
        return "; ".join(text for text, holds in faults.items() if holds)


def _av() -> ModuleType:
    try:
        import av
    except ModuleNotFoundError:
        raise InputError("videos need PyAV, which is not installed. Run: pip install av") from None
    return av


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    """A file's first video stream."""
    av = _av()
    try:
        # A playlist may pass for a video, and must not make FFmpeg open the addresses in it.
        # Given as plain `options`, this crashes PyAV 15 on files whose streams begin late.
        local = {"protocol_whitelist": "file"}
        # Before version 19, which needs Python 3.11, PyAV refuses tags that are not UTF-8.
        tags = {"metadata_errors": "ignore"} if int(av.__version__.split(".")[0]) < 19 else {}
        container = av.open(str(path.absolute()), container_options=local, **tags)
    except av.FFmpegError as error:
        raise InputError(
            f"{path} does not open as a video ({error.strerror}). Copy it again from its source; "
            "an MP4 whose recording was cut off has no index, and needs repair"
        ) from None
    with container:
        thumbnail = av.stream.Disposition.attached_pic
        streams = [s for s in container.streams.video if not s.disposition & thumbnail]
        stream = next((s for s in streams if s.codec_context is not None), None)
        if stream is None:
            raise InputError(f"{path} holds no video that FFmpeg decodes; convert it to H.264 MP4")
        stream.codec_context.options = {"max_pixels": str(MAX_SIDE**2)}
        yield stream


def _packets(stream: Any, damage: _Damage) -> Iterator[Any]:
    """The stream's packets, reading on after a fault."""
    av, failures = _av(), 0
    packets = stream.container.demux(stream)
    while failures < _MAX_FAILED_READS:
        try:
            with _errors_logged() as errors:
                packet = next(packets, None)
        except (av.FFmpegError, IndexError):  # PyAV's, for a stream that begins mid-file.
            damage.skipped, failures = True, failures + 1
            packets = stream.container.demux(stream)
            continue
        damage.skipped |= bool(errors) or (packet is not None and packet.is_corrupt)
        if packet is None:
            return
        if packet.size:
            failures = 0
            yield packet


@contextmanager
def _errors_logged() -> Iterator[list]:
    """FFmpeg's error messages. Some containers skip what they cannot read, and only log it."""
    logging = _av().logging
    level, skip_repeated = logging.get_level(), logging.get_skip_repeated()
    logging.set_level(logging.ERROR)
    logging.set_skip_repeated(False)
    try:
        with logging.Capture() as errors:
            yield errors
    finally:
        logging.set_level(level)
        logging.set_skip_repeated(skip_repeated)


def _decoded(stream: Any, damage: _Damage) -> Iterator[Any]:
    def decode(packet: Any) -> list:
        try:
            frames = stream.decode(packet)
        except _av().FFmpegError:
            if packet is not None:
                bisect.insort(damage.lost, packet.pts or 0)
            return []
        for frame in frames:
            frame.time_base = stream.time_base
            if _is_avi(stream):  # It stores only the times of decoding.
                frame.pts = frame.dts
            damage.patched += frame.is_corrupt
        return frames

    for packet in _packets(stream, damage):
        yield from decode(packet)
    yield from decode(None)  # The frames that the decoder still holds.


def _missing_seconds(stream: Any, clock: _Clock) -> float:
    """How much shorter the video was than its header says; 0 if that is little."""
    if _is_avi(stream):  # It counts its frames exactly, and closes up those that are lost.
        ticks, margin = stream.frames, clock.period / 2
    else:
        ticks, margin = stream.duration, _MISSING_SECONDS
    missing = float((ticks or 0) * (stream.time_base or 0)) - (clock.last + clock.period)
    return missing if missing > margin else 0.0


def _is_avi(stream: Any) -> bool:
    return stream.container.format.name == "avi"


def _picture(frame: Any, pixel_aspect: float, reformatter: Any) -> tuple[Picture, Size]:
    turns = round(frame.rotation / 90) % 4 if abs(frame.rotation) <= 360 else 0

    def turned(width: int, height: int) -> Size:
        return (height, width) if turns % 2 else (width, height)

    @functools.cache
    def rgb() -> np.ndarray:
        try:
            return reformatter.reformat(frame, format="rgb24").to_ndarray()
        except _av().FFmpegError as error:
            raise InputError(
                f"a {frame.format.name} frame does not convert to RGB ({error.strerror}); "
                "convert the video to H.264 MP4"
            ) from None

    def decode(size: Size) -> np.ndarray:
        return np.ascontiguousarray(np.rot90(resize(rgb(), turned(*size)), turns))

    shown = turned(max(round(frame.width * pixel_aspect), 1), frame.height)
    return Picture(*shown, decode), turned(frame.width, frame.height)
