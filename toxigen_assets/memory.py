"""When freed memory goes back to the system: seldom within a step, and always after it."""

import ctypes
import gc
import mmap
import platform

_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_MADV_PAGEOUT, _M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = 21, -1, -3


def reuse_freed() -> None:
    """Otherwise each large tensor gets new pages, and pays a page fault for every 4 KB."""
    if _GLIBC:
        _GLIBC.mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        _GLIBC.mallopt(_M_TRIM_THRESHOLD, 1 << 30)


def release_unused() -> None:
    gc.collect()  # models hold reference cycles
    if _GLIBC:
        _GLIBC.malloc_trim(0)


def page_out(address: int, size: int) -> None:
    """Drop pages that are mapped from a file. They are read again if they are ever used."""
    if _GLIBC:
        start = ctypes.c_void_p(address - address % mmap.PAGESIZE)
        _GLIBC.madvise(start, ctypes.c_size_t(size), _MADV_PAGEOUT)
