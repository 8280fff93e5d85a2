"""Keeps freed memory in the process while a model trains."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from malloc.h
_LARGEST_REUSED_BYTES = 2**25  # the most that every glibc takes
_KEPT_BYTES = 2**30


@contextmanager
def reusing_memory() -> Iterator[None]:
    """glibc would give each step's tensors back to the kernel, and the next step would fault them in anew."""
    if platform.libc_ver()[0] != "glibc":
        yield
        return
    libc = ctypes.CDLL(None)
    libc.mallopt(_M_MMAP_THRESHOLD, _LARGEST_REUSED_BYTES)
    libc.mallopt(_M_TRIM_THRESHOLD, _KEPT_BYTES)
    try:
        yield
    finally:
        libc.mallopt(_M_TRIM_THRESHOLD, 2 * _LARGEST_REUSED_BYTES)  # where glibc's own rule would have put it
        libc.malloc_trim(0)
