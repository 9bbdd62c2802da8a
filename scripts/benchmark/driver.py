"""Launches a compiled program through chert's C API, and asks the CUDA driver about the memory."""
import ctypes
import os
import shutil
from collections.abc import Callable
from ctypes import byref, c_char_p, c_int, c_int64, c_size_t, c_void_p
from pathlib import Path

from .records import BenchError

# The build, an installation and the bundle all have the library there.
TOOLS = Path(shutil.which("chert-translate") or ".").resolve().parent
CHERT = ctypes.CDLL(str(TOOLS.parent / "lib/libchert-c.so"))
CHERT.chert_message.restype = CHERT.chert_size_name.restype = c_char_p
CHERT.chert_function_at.restype = c_void_p

# From cuda.h.
MEMORY_KILOHERTZ, MEMORY_BUS_BITS = 36, 37


def peak_bandwidth() -> float:
    """Bytes in a second, by the first GPU's memory clock and bus, at two transfers a cycle."""
    cuda = ctypes.CDLL(os.environ.get("CHERT_CUDA_LIBRARY", "libcuda.so.1"))
    kilohertz, bits = c_int(), c_int()
    for value, which in (kilohertz, MEMORY_KILOHERTZ), (bits, MEMORY_BUS_BITS):
        if status := cuda.cuDeviceGetAttribute(byref(value), which, 0):
            raise BenchError(f"cuDeviceGetAttribute gave {status}")
    return 2 * 1000 * kilohertz.value * bits.value / 8


def check(status: int) -> None:
    if status:
        raise BenchError(CHERT.chert_message().decode(errors="replace"))


class Program:
    """It is loaded on the thread's current GPU, and stays there until it is freed."""

    def __init__(self, source: bytes | Path, sizes: dict[str, int]) -> None:
        self.handle = c_void_p()
        if isinstance(source, Path):
            check(CHERT.chert_load_file(bytes(source), None, byref(self.handle)))
        else:
            check(CHERT.chert_load(source, c_size_t(len(source)), None, byref(self.handle)))
        self.function = c_void_p(CHERT.chert_function_at(self.handle, c_size_t(0)))
        names = (CHERT.chert_size_name(self.function, c_size_t(i)) for i in range(len(sizes)))
        self.sizes = (c_int64 * len(sizes))(*(sizes[name.decode()] for name in names))

    def workspace_bytes(self) -> int:
        count = c_size_t()
        check(CHERT.chert_workspace_bytes(self.function, self.sizes, byref(count)))
        return count.value

    def bind(self, arguments: list[int], workspace: int, stream: int) -> Callable[[], None]:
        buffers = (c_void_p * len(arguments))(*arguments)
        return lambda: check(CHERT.chert_launch(self.function, self.sizes, buffers,
                                                c_void_p(workspace), c_void_p(stream)))

    def free(self) -> None:
        CHERT.chert_free(self.handle)
