import hashlib
import os
import shutil
import sqlite3
import struct

import numpy as np
import pytest
from bag_builder import START
from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores

from mono_depth_ros.errors import InputError
from mono_depth_ros.evaluation.opening import open_source
from mono_depth_ros.sources.bags.reader import Bag
from mono_depth_ros.sources.bags.writer import BagWriter
from mono_depth_ros.sources.source import Notes

KINDS = [
    *(("mcap", how) for how in (None, "storage", "file", "message")),
    *(("sqlite3", how) for how in (None, "file", "message")),
    *(("ros1", how) for how in (None, "bz2", "lz4")),
]


def write(flight, folder, storage, compression, **options):
    if storage == "ros1":
        bag = flight(store=Stores.ROS1_NOETIC, **options)
        return bag.write(folder / "flight.bag", compression=compression)
    return flight(**options).write(folder / "flight", storage, compression)


def data_file(path):
    return next(path.glob("flight*")) if path.is_dir() else path


def read(path):
    with open_source(path) as source:
        return list(source.frames()), " ".join(source.notes)


@pytest.mark.parametrize(("storage", "compression"), KINDS)
def test_every_kind_reads_as_a_folder_and_as_a_file(
    flight, make_picture, tmp_path, storage, compression
):
    path = write(flight, tmp_path, storage, compression)
    for frames, notes in map(read, {path, data_file(path)}):
        assert notes == ""
        assert [f.stamp - START for f in frames] == pytest.approx(np.arange(6) / 10, abs=1e-6)
        assert (frames[3].picture.rgb() == make_picture(64, 48, 3)).all()
        assert frames[3].camera.horizontal_fov_deg == pytest.approx(60)
        assert (frames[3].truth == 2.5).all()


@pytest.mark.parametrize(("storage", "compression"), KINDS)
@pytest.mark.parametrize("padding", [0, 5000])
def test_a_cut_off_bag_gives_what_it_holds(
    flight, make_picture, tmp_path, storage, compression, padding
):
    path = write(flight, tmp_path, storage, compression, frames=24, size=(192, 144))
    file = data_file(path)
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 2 // 3] + bytes(padding))
    (tmp_path / "flight/metadata.yaml").unlink(missing_ok=True)
    before = hashlib.sha1(file.read_bytes()).digest(), sorted(tmp_path.rglob("*"))
    frames, notes = read(path)
    assert (4 if compression else 14) <= len(frames) < 24
    assert f"{file.name} is cut off" in notes
    assert (frames[3].picture.rgb() == make_picture(192, 144, 3)).all()
    assert before == (hashlib.sha1(file.read_bytes()).digest(), sorted(tmp_path.rglob("*")))


@pytest.mark.parametrize(("storage", "compression"), KINDS)
def test_damage_anywhere_gives_frames_or_a_clear_error(flight, tmp_path, storage, compression):
    file = data_file(write(flight, tmp_path, storage, compression, frames=3, size=(8, 6)))
    whole, random, outcomes = file.read_bytes(), np.random.default_rng(0), []
    for attempt in range(30):
        data = np.frombuffer(whole, np.uint8).copy()
        data[random.integers(len(data), size=4)] = random.integers(256, size=4)
        file.write_bytes(data[: random.integers(len(data)) if attempt % 3 == 0 else None])
        try:
            outcomes.append(len(read(file)[0]))
        except InputError:
            outcomes.append(0)
    assert max(outcomes) <= 3


@pytest.mark.parametrize("side", [8, 40])
def test_rows_behind_a_lost_interior_page_are_salvaged(flight, tmp_path, side):
    bag, random = flight(0), np.random.default_rng(0)
    pictures = random.integers(256, size=(1500, side + 24, 30, 3), dtype=np.uint8)
    for index, picture in enumerate(pictures):
        bag.image("/image", index / 30, picture)
    file = data_file(bag.write(tmp_path / "flight", "sqlite3"))
    os.truncate(file, file.stat().st_size // 5)
    frames, _ = read(file)
    assert 280 <= len(frames) <= 300
    assert (np.array([frame.picture.rgb() for frame in frames]) == pictures[: len(frames)]).all()


def test_split_files_read_in_order_and_a_missing_one_is_named(flight, tmp_path):
    (bag := tmp_path / "split").mkdir()
    for part in (0, 1, 2, 10):
        folder = flight(frames=2, first=2 * part).write(tmp_path / f"flight{part}")
        shutil.move(data_file(folder), bag / f"split_{part}.mcap")
    listed = [f"split_{part}.mcap" for part in (0, 1, 2, 3, 10)]
    (bag / "metadata.yaml").write_text(
        f"rosbag2_bagfile_information: {{relative_file_paths: {listed}}}"
    )
    frames, notes = read(bag)
    assert [round(10 * (f.stamp - START)) for f in frames] == [0, 1, 2, 3, 4, 5, 20, 21]
    assert all(frame.truth is not None for frame in frames)
    assert notes == "Files of the bag are missing: split_3.mcap."


def test_topics_written_one_after_another_still_match(flight, tmp_path):
    frames, _ = read(flight(size=(320, 240)).write(tmp_path / "flight", in_order=False))
    assert [frame.truth is not None for frame in frames] == [True] * 6


def test_an_mcap_file_without_chunks(flight, tmp_path):
    whole = data_file(flight().write(tmp_path / "flight")).read_bytes()
    plain, position = whole[:8], 8
    while position < len(whole) - 8:
        opcode, size = struct.unpack_from("<BQ", whole, position)
        record, position = whole[position : position + 9 + size], position + 9 + size
        plain += record[49:] if opcode == 6 else b"" if opcode == 7 else record
    (tmp_path / "plain.mcap").write_bytes(plain + whole[-8:])
    frames, notes = read(tmp_path / "plain.mcap")
    assert (len(frames), notes) == (6, "")


@pytest.mark.parametrize("store", [Stores.ROS2_HUMBLE, Stores.ROS2_JAZZY])
def test_a_database_without_definitions(flight, tmp_path, store):
    bag = flight(store=store)
    bag.add("/range", "Range", 0, range=1.5)
    path = bag.write(tmp_path / "flight", "sqlite3")
    with sqlite3.connect(data_file(path)) as database:
        database.executescript("DROP TABLE message_definitions; UPDATE schema SET schema_version=3")
    assert len(read(path)[0]) == 6
    assert Bag(path, Notes()).first("/range").range == 1.5


def test_messages_still_in_the_write_ahead_log_are_read(flight, tmp_path):
    path = flight().write(tmp_path / "flight", "sqlite3")
    database = sqlite3.connect(data_file(path))
    database.executescript(
        "PRAGMA journal_mode=WAL; INSERT INTO messages(topic_id, timestamp, data) "
        "SELECT topic_id, timestamp, data FROM messages"
    )
    left = shutil.copytree(path, tmp_path / "what? #1")
    database.close()
    assert len(read(left)[0]) == 12
    assert len(read(shutil.copytree(path, tmp_path / "so? #2"))[0]) == 12


def test_the_writer_gives_a_bag_that_rosbags_reads(flight, tmp_path):
    bag = flight()
    with BagWriter(tmp_path / "new") as writer:
        for arrival, topic, kind, message in bag.rows:
            writer.write(topic, kind, arrival, bag.store.serialize_cdr(message, kind))
    with AnyReader([tmp_path / "new"]) as reader:
        assert reader.message_count == 18
    with pytest.raises(InputError, match="never replaced"):
        BagWriter(tmp_path / "new")


@pytest.mark.parametrize("name", ["a.mcap", "a.db3", "a.bag", "a.mcap.zstd"])
@pytest.mark.parametrize("content", [b"", b"not a bag at all" * 9])
def test_a_file_that_is_no_bag(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match="no readable message"):
        open_source(tmp_path / name)
