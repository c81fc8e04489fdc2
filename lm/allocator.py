"""A setting of the C library's allocator, for the whole process: only the command line makes it."""

import ctypes
import platform

_M_TOP_PAD, _M_MMAP_THRESHOLD = -2, -3


def reuse_freed_memory() -> None:
    """Array code frees and takes back the same large blocks over and over. Left alone, glibc
    returns them to the kernel each time, and the page faults can take as long as the arithmetic.
    """
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_TOP_PAD, 256 << 20)
        ctypes.CDLL(None).mallopt(_M_MMAP_THRESHOLD, 32 << 20)
