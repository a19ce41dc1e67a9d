"""The one way in which commands write results.

A result appears whole or not at all, and replaces only what the same command wrote before.
"""

from __future__ import annotations

import itertools
import json
import os
import re
import shutil
import zlib
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

from mono_depth_ros.errors import InputError
from mono_depth_ros.files import open_locked, replacing

_CHUNK_BYTES = 1 << 20
_MAX_WAITING = 16


class _Entry(NamedTuple):
    """A line of the ledger, stored as a JSON list. Later releases may only add fields."""

    name: str
    checksum: str
    group: str


class OutputFolder:
    """Where one command writes. Use it in a `with` block, which keeps a second run out.

    A hidden ledger lists each result with its checksum, so a result that somebody has edited counts
    as theirs. Names are relative to the folder, and may begin with a subfolder.

    With `background`, the command works on while a thread waits for the disk. A result then appears
    a little later, and a failure to write it is raised by a later call, or at the block's end.
    """

    def __init__(
        self, folder: Path, command: str, inputs: Iterable[Path] = (), background: bool = False
    ) -> None:
        self.folder, self._command = folder.expanduser(), command
        self._inputs = {os.path.realpath(path.expanduser()) for path in inputs}
        self._ledger_path = self.folder / f".mono_depth_{re.sub('[ -]+', '_', command)}.jsonl"
        self._staging = self._ledger_path.with_suffix(".partial")
        self._numbers = itertools.count()
        # A name has two entries if a run was killed between listing a result and moving it in.
        self._entries: dict[str, list[_Entry]] = {}
        self._groups: dict[str, set[str]] = {}
        self._written: set[str] = set()
        self._group = ""
        self._held: dict[str, Path] | None = None
        self._disk = ThreadPoolExecutor(1) if background else None
        self._commits: deque[Future[None]] = deque()

    def __enter__(self) -> OutputFolder:
        if self.folder.exists() and not self.folder.is_dir():
            raise InputError(f"--out {self.folder} is a file; expected a folder. Change --out.")
        self._created = [path for path in (self.folder, *self.folder.parents) if not path.exists()]
        self.folder.mkdir(parents=True, exist_ok=True)
        try:
            self._ledger = open_locked(self._ledger_path, wait=False)
        except BlockingIOError:
            raise InputError(
                f"another `mono_depth {self._command}` is writing into {self.folder}; "
                "wait for it to end, or change --out"
            ) from None
        for line in self._ledger:
            with suppress(ValueError, TypeError, LookupError, RecursionError):  # Half a line.
                entry = _Entry(*map(str, json.loads(line)[:3]))
                if not os.path.isabs(entry.name) and ".." not in entry.name.split("/"):
                    self._entries.setdefault(entry.name, []).append(entry)
                    self._groups.setdefault(entry.group, set()).add(entry.name)
        shutil.rmtree(self._staging, ignore_errors=True)  # What a killed run left.
        return self

    def __exit__(self, failure: type | None, *_: object) -> None:
        if self._disk:
            self._disk.shutdown()
        self._tidy()
        if not failure:
            self._wait()

    def check(self, names: Iterable[str]) -> None:
        """Raise InputError if one of these results would replace somebody else's file.

        Call it before any work. Each write checks again.
        """
        for name in names:
            path = self.folder / name
            if not os.path.lexists(path):
                if blocker := next((p for p in Path(name).parents if self._is_file(p)), None):
                    raise InputError(
                        f"{self.folder / blocker} is a file, where results need a folder; "
                        "move it away, or write to another folder"
                    )
            elif os.path.realpath(path) in self._inputs:
                raise InputError(f"{path} is an input, and is kept; choose another --out")
            elif not self.owns(name):
                fault = "has changed since it was" if name in self._entries else "was not"
                raise InputError(
                    f"{path} {fault} written by `mono_depth {self._command}`, and is kept; "
                    "move it away, or write to another folder"
                )

    def owns(self, name: str) -> bool:
        """Whether this file is there, just as this command wrote it."""
        path = self.folder / name
        if name not in self._entries or os.path.islink(path) or not os.path.isfile(path):
            return False
        return _checksum(path) in {entry.checksum for entry in self._entries[name]}

    def adopt(self, name: str) -> None:
        """Count a file as this command's, because its content shows that it is.

        That is for results from before the ledger, or copied without it.
        """
        if name not in self._entries and (self.folder / name).is_file():
            self._entries[name] = [_Entry(name, _checksum(self.folder / name), "")]

    def earlier(self) -> list[str]:
        """The results of earlier runs that this one has neither replaced nor removed."""
        return [name for name in self._present() if name not in self._written]

    def write(self, name: str, data: bytes) -> None:
        with self.path(name) as path:
            path.write_bytes(data)

    @contextmanager
    def open(self, name: str) -> Iterator[BinaryIO]:
        """A file that becomes the result `name` if the block ends without an error."""
        with self.path(name) as path, path.open("w+b") as file:
            yield file

    @contextmanager
    def path(self, name: str) -> Iterator[Path]:
        """As `open`, for a library that wants a path. It has the suffix of `name`."""
        self._staging.mkdir(exist_ok=True)
        staged = self._staging / f"{next(self._numbers)}{Path(name).suffix}"
        try:
            yield staged
            if self._held is None:
                self._publish({name: staged})
            else:
                self._held[name] = staged
        except BaseException:
            staged.unlink(missing_ok=True)
            raise

    @contextmanager
    def together(self, group: str) -> Iterator[None]:
        """Write results that belong together, such as the frames of one video.

        If the group has earlier results, they stay as they are until the block ends without an
        error. Then the new ones replace them all, so that two runs never mix.
        """
        earlier = self._groups.get(group, set())
        held: dict[str, Path] = {}
        replaces = any(os.path.isfile(self.folder / name) for name in earlier)
        self._group, self._held = group, held if replaces else None
        try:
            yield
            self._publish(held.copy())
            held.clear()
            for name in earlier - self._written:
                if name in self._entries and self._entries[name][-1].group == group:
                    self.remove(name)
        finally:
            self._group, self._held = "", None
            for staged in held.values():
                staged.unlink(missing_ok=True)

    def remove(self, name: str) -> None:
        """Delete a result, unless somebody has edited it or it is an input."""
        self._wait()
        if self.owns(name) and os.path.realpath(self.folder / name) not in self._inputs:
            (self.folder / name).unlink()
            del self._entries[name]

    def _publish(self, staged: dict[str, Path]) -> None:
        if not staged:
            return
        self.check(staged)
        entries = [_Entry(name, _checksum(path), self._group) for name, path in staged.items()]
        for entry in entries:
            self._entries.setdefault(entry.name, []).append(entry)
        self._written.update(staged)
        if self._disk:
            self._wait(leave=_MAX_WAITING)
            self._commits.append(self._disk.submit(self._commit, entries, staged))
        else:
            self._commit(entries, staged)

    def _commit(self, entries: list[_Entry], staged: dict[str, Path]) -> None:
        for path in staged.values():
            with path.open("rb") as file:
                os.fsync(file.fileno())
        # The ledger comes first, so that no result is ever there without its entry.
        self._ledger.write(_lines(entries))
        self._ledger.flush()
        os.fsync(self._ledger.fileno())
        for entry in entries:
            target = self.folder / entry.name
            target.parent.mkdir(parents=True, exist_ok=True)
            staged[entry.name].replace(target)
            self._entries[entry.name] = [entry]

    def _wait(self, leave: int = 0) -> None:
        """Wait until at most `leave` commits are under way, and raise any one's error."""
        while self._commits and (len(self._commits) > leave or self._commits[0].done()):
            self._commits.popleft().result()

    def _tidy(self) -> None:
        shutil.rmtree(self._staging, ignore_errors=True)
        # Only tidying is left: the ledger is right as it is, even if the disk is now full.
        with suppress(OSError), self._ledger:
            entries = [e for name in self._present() for e in self._entries[name]]
            if not entries:
                self._ledger_path.unlink()
                for folder in self._created:
                    folder.rmdir()
            elif self._written:
                with replacing(self._ledger_path) as file:
                    file.write(_lines(entries))

    def _present(self) -> list[str]:
        return [name for name in self._entries if os.path.isfile(self.folder / name)]

    def _is_file(self, name: Path) -> bool:
        return name != Path() and (self.folder / name).is_file()


def _lines(entries: Iterable[_Entry]) -> bytes:
    """Each line begins with its break, so that it never continues a killed run's half line."""
    return "".join("\n" + json.dumps(entry) for entry in entries).encode()


def _checksum(path: Path) -> str:
    crc = 0
    with path.open("rb") as file:
        while chunk := file.read(_CHUNK_BYTES):
            crc = zlib.crc32(chunk, crc)
        return f"{file.tell()}:{crc:08x}"
