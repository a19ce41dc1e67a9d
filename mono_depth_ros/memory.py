"""The C allocator's settings."""

import ctypes
from contextlib import suppress

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, M_ARENA_MAX = -1, -3, -8


def keep_large_blocks(spare_bytes: int = 256 << 20) -> None:
    """Have glibc reuse frame-sized blocks; mapping each afresh costs more than the network."""
    with suppress(AttributeError):  # other C libraries have no mallopt
        libc = ctypes.CDLL(None)
        libc.mallopt(M_MMAP_THRESHOLD, 32 << 20)
        libc.mallopt(M_TRIM_THRESHOLD, spare_bytes)


def share_one_heap() -> None:
    """Call before threads start. A thread's own heap gives back large blocks whatever is set."""
    with suppress(AttributeError):
        ctypes.CDLL(None).mallopt(M_ARENA_MAX, 1)
