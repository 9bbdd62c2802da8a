"""Launches a compiled program from its JSON alone, through the CUDA driver."""
import ctypes
import os
from collections.abc import Sequence
from ctypes import POINTER, byref, c_char_p, c_int, c_uint, c_uint64, c_void_p
from typing import Any

from .records import BenchError

CUDA = ctypes.CDLL(os.environ.get("CHERT_CUDA_LIBRARY", "libcuda.so.1"))

# From cuda.h.
DYNAMIC_SHARED_LIMIT = 8
MEMORY_KILOHERTZ, MEMORY_BUS_BITS = 36, 37
CLUSTER_SIZE, PROGRAMMATIC_SERIALIZATION = 4, 6
UNSIGNED_TYPES = {1: 0, 2: 1, 4: 2, 8: 4}
SWIZZLES = {0: 0, 32: 1, 64: 2, 128: 3}
NO_INTERLEAVE, PROMOTE_128_BYTES, FILL_WITH_ZERO = 0, 2, 0
TENSOR_MAP_BYTES = 128


class LaunchAttribute(ctypes.Structure):
    _fields_ = [("id", c_int), ("padding", c_int), ("value", c_uint * 16)]


class LaunchConfig(ctypes.Structure):
    _fields_ = [("grid", c_uint * 3), ("block", c_uint * 3), ("shared_bytes", c_uint),
                ("stream", c_void_p), ("attributes", POINTER(LaunchAttribute)),
                ("attribute_count", c_uint)]


def call(name: str, *arguments: Any) -> None:
    """A plain Python int is passed as a C int."""
    if status := getattr(CUDA, name)(*arguments):
        text = c_char_p()
        CUDA.cuGetErrorString(status, byref(text))
        raise BenchError(f"{name} gave {status}: {(text.value or b'').decode()}")


def peak_bandwidth() -> float:
    """Bytes in a second, by the first GPU's memory clock and bus, at two transfers a cycle."""
    kilohertz, bits = c_int(), c_int()
    call("cuDeviceGetAttribute", byref(kilohertz), MEMORY_KILOHERTZ, 0)
    call("cuDeviceGetAttribute", byref(bits), MEMORY_BUS_BITS, 0)
    return 2 * 1000 * kilohertz.value * bits.value / 8


def array(element: Any, values: Sequence[Any]) -> Any:
    return (element * max(len(values), 1))(*values)


def encode(tensor_map: dict[str, Any], base: int) -> Any:
    storage = ctypes.create_string_buffer(2 * TENSOR_MAP_BYTES)
    padding = -ctypes.addressof(storage) % TENSOR_MAP_BYTES
    descriptor = (ctypes.c_char * TENSOR_MAP_BYTES).from_buffer(storage, padding)
    sizes, box = tensor_map["sizes"], tensor_map["box"]
    tensor = (descriptor, UNSIGNED_TYPES[tensor_map["element_bytes"]], len(sizes), c_void_p(base),
              array(c_uint64, sizes), array(c_uint64, tensor_map["strides"]))
    access = (array(c_uint, tensor_map["element_strides"]), NO_INTERLEAVE,
              SWIZZLES[tensor_map["swizzle_bytes"]], PROMOTE_128_BYTES, FILL_WITH_ZERO)
    if tensor_map["kind"] == "tiled":
        call("cuTensorMapEncodeTiled", *tensor, array(c_uint, box), *access)
    else:
        call("cuTensorMapEncodeIm2col", *tensor, array(c_int, tensor_map["lower_corner"]),
             array(c_int, tensor_map["upper_corner"]), *box, *access)
    return descriptor


class Launch:
    """One kernel, bound to its buffers and its stream."""

    def __init__(self, module: c_void_p, launch: dict[str, Any], buffers: dict[Any, int],
                 stream: int) -> None:
        def address(reference: dict[str, Any]) -> int:
            return buffers[reference["argument"]] + int(reference["offset"])

        self.function = c_void_p()
        call("cuModuleGetFunction", byref(self.function), module, launch["kernel"].encode())
        call("cuFuncSetAttribute", self.function, DYNAMIC_SHARED_LIMIT, launch["shared_bytes"])
        self.values = [c_uint64(address(reference)) for reference in launch["buffers"]]
        self.values += map(c_uint64, launch.get("scalars", []))
        self.values += [encode(each, address(each["base"])) for each in launch["tensor_maps"]]
        self.parameters = array(c_void_p, [ctypes.addressof(value) for value in self.values])

        attributes = []
        if launch["cluster"] > 1:
            attributes.append(LaunchAttribute(CLUSTER_SIZE, 0, (launch["cluster"], 1, 1)))
        if launch["may_start_early"]:
            attributes.append(LaunchAttribute(PROGRAMMATIC_SERIALIZATION, 0, (1,)))
        self.attributes = array(LaunchAttribute, attributes)
        self.config = LaunchConfig((launch["grid"], 1, 1), (launch["block"], 1, 1),
                                   launch["shared_bytes"], stream, self.attributes, len(attributes))

    def __call__(self) -> None:
        call("cuLaunchKernelEx", byref(self.config), self.function, self.parameters, None)


class Program:
    """It is loaded in the thread's current context, and stays there."""

    def __init__(self, image: bytes, launch_plan: dict[str, Any]) -> None:
        self.launches = launch_plan["launches"]
        self.module = c_void_p()
        call("cuModuleLoadDataEx", byref(self.module), image, 0, None, None)

    def bind(self, arguments: list[int], workspace: int, stream: int) -> list[Launch]:
        buffers = {"workspace": workspace, **dict[Any, int](enumerate(arguments))}
        return [Launch(self.module, launch, buffers, stream) for launch in self.launches]
