"""Writing a file so that an interruption never leaves half of it.

This is for files that the package names itself, such as caches. A command's results go through
`outputs.OutputFolder`, which also protects the user's files.
"""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Write a file that, after a power cut, is either whole or as it was.

    Two processes that write one path take turns. What a killed one left is written over.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    with open_locked(partial) as file:
        try:
            file.truncate()
            yield file
            file.flush()
            os.fsync(file.fileno())
        except BaseException:
            partial.unlink(missing_ok=True)
            raise
        partial.replace(path)


def open_locked(path: Path, wait: bool = True) -> BinaryIO:
    """Open or create a file that no other process holds. Closing it, or dying, lets it go.

    Without `wait`, raises BlockingIOError while another process holds it.
    """
    while True:
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
            # The last holder may have renamed or deleted the file before letting it go.
            if path.exists() and os.path.samestat(os.fstat(descriptor), path.stat()):
                return open(descriptor, "r+b")
        except BaseException:
            os.close(descriptor)
            raise
        os.close(descriptor)
