"""Reads a ROS 2 sqlite3 file, whole or cut off, and never writes to it."""

import sqlite3
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from mono_depth_ros.sources.bags.salvage import Salvage


class SqliteFile:
    """One .db3 file, with the interface of `ChunkedFile`."""

    def __init__(self, path: Path, private_copy: bool = False) -> None:
        # SQLite replays a write-ahead log only where it may write.
        self._uri = path.resolve().as_uri() + ("" if private_copy else "?immutable=1")
        self.whole = True
        topics = list(self._rows("SELECT id, name, type FROM topics"))
        self.types: dict[str, str] = {str(name): str(kind) for _, name, kind in topics}
        self._ids = {str(name): number for number, name, _ in topics}
        counts = Counter(row[0] for row in self._rows("SELECT topic_id FROM messages NOT INDEXED"))
        for (pages,) in self._rows("PRAGMA page_count"):
            with path.open("rb") as file:
                self.whole &= int.from_bytes(file.read(32)[28:], "big") <= pages
        self._salvage = Salvage(path) if topics and not self.whole else None
        counts = self._salvage.counts if self._salvage else counts
        self.counts = Counter({name: counts[number] for name, number in self._ids.items()})

    def close(self) -> None:
        """Do nothing: each read has a connection of its own."""

    def messages(self, topic: str) -> Iterator[tuple[int, bytes]]:
        """Yield the time of arrival and the bytes of each message on a topic."""
        if self._salvage:
            return self._salvage.messages(self._ids[topic])
        query = "SELECT timestamp, data FROM messages NOT INDEXED WHERE topic_id = ?"
        return self._rows(query, self._ids[topic])

    def _rows(self, query: str, *values: object) -> Iterator:
        try:
            with closing(sqlite3.connect(self._uri, uri=True, check_same_thread=False)) as database:
                # Without this, SQLite refuses a file that is shorter than its header says.
                database.execute("PRAGMA writable_schema = ON")
                database.execute("PRAGMA cache_size = 64")
                yield from database.execute(query, values)
        except (sqlite3.DatabaseError, UnicodeDecodeError):
            self.whole = False
