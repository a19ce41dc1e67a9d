"""A command's output folder. It replaces only what an earlier run of that command wrote."""

import json
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from mono_depth_ros.errors import InputError
from mono_depth_ros.files import replacing

_CHUNK_BYTES = 1 << 20


class OutputFolder:
    """Results named after `inputs`. A hidden ledger lists each with its checksum."""

    def __init__(self, folder: Path, command: str, inputs: Sequence[Path]) -> None:
        stems: dict[str, Path] = {}
        for path in inputs:
            if (other := stems.setdefault(path.stem, path)) != path:
                raise InputError(
                    f"{other} and {path} would give results of the same name; rename one, or run "
                    "them into different folders"
                )
        self._folder, self._command = folder.expanduser(), command
        self._inputs = {path.resolve() for path in inputs}
        self._ledger = self._folder / f".mono_depth_{command}.jsonl"
        self._earlier = _read_ledger(self._ledger)
        self._written: set[str] = set()

    def check(self, name: str) -> None:
        """Raise InputError if writing `name` would replace somebody else's file."""
        path = self._folder / name
        if not path.exists():
            return
        if path.resolve() in self._inputs:
            raise InputError(f"{path} lies among the inputs and is kept; choose another --out")
        if not path.is_file() or (name, _checksum(path)) not in self._earlier:
            raise InputError(
                f"{path} was not written by `mono_depth {self._command}`, and is kept; "
                "choose another --out, or move it away"
            )

    @contextmanager
    def open(self, name: str) -> Iterator[BinaryIO]:
        """Write one file, whole or not at all; `name` may begin with a subfolder."""
        if name in self._written:
            raise InputError(f"two inputs give {self._folder / name}; rename one")
        self.check(name)
        with replacing(self._folder / name) as file:
            yield file
            file.flush()
            with self._ledger.open("a") as ledger:  # First, so that no result is ever unlisted.
                ledger.write("\n" + json.dumps([name, _checksum(Path(file.name))]))
        self._written.add(name)

    def write(self, name: str, data: bytes) -> None:
        with self.open(name) as file:
            file.write(data)


def _read_ledger(path: Path) -> set[tuple[str, str]]:
    entries = set()
    for line in path.read_bytes().splitlines() if path.is_file() else []:
        with suppress(ValueError, TypeError):  # A killed run leaves half a line.
            name, checksum = json.loads(line)
            entries.add((name, checksum))
    return entries


def _checksum(path: Path) -> str:
    crc = 0
    with path.open("rb") as file:
        while chunk := file.read(_CHUNK_BYTES):
            crc = zlib.crc32(chunk, crc)
        return f"{file.tell()}:{crc:08x}"
