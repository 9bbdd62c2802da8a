#!/usr/bin/env python3
"""Runs a GEMM on an AMD GPU from its object and its JSON alone, with HIP and NumPy.

  chert-gen --operation gemm -t f16 -m 256 -n 256 -k 256 | chert-translate -o gemm.mlir
  chert-translate gemm.mlir --emit=object -o gemm.hsaco
  chert-translate gemm.mlir --emit=json -o gemm.json
  launch.py gemm.hsaco gemm.json

With `chert-gen -dynamic m`, add `--size m=N`.
A host that can load libchert-c.so needs none of this: see examples/torch.
"""
import argparse
import json
import sys
from collections.abc import Callable
from ctypes import CDLL, addressof, byref, c_size_t, c_uint64, c_void_p, sizeof
from functools import reduce
from operator import add, mul
from pathlib import Path
from typing import Any

import numpy as np

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("object", type=Path)
parser.add_argument("json", type=Path)
parser.add_argument("--hip", default="libamdhip64.so", help="the HIP library")
parser.add_argument("--size", action="append", default=[], metavar="NAME=N")
options = parser.parse_args()
plan = json.loads(options.json.read_text())
image = options.object.read_bytes()
library = CDLL(options.hip)


def hip(name: str, *arguments: Any) -> None:
    if status := getattr(library, "hip" + name)(*arguments):
        sys.exit(f"hip{name} failed with status {status}")


OPERATIONS: dict[str, Callable[[int, int], int]] = {
    "+": add, "*": mul, "//": lambda a, b: a // max(b, 1), "max": max, "min": min}
sizes = {each["name"]: each["typical"] for each in plan.get("sizes", [])}
sizes.update((name, int(number)) for name, number in (each.split("=") for each in options.size))


def value(expression: Any) -> int:
    """Of a number, the name of a size, or a list of an operation and its operands."""
    if isinstance(expression, list):
        return reduce(OPERATIONS[expression[0]], map(value, expression[1:]))
    return int(sizes.get(expression, expression))


def allocate(size: int) -> c_uint64:
    address = c_uint64()
    hip("Malloc", byref(address), c_size_t(max(size, 1)))
    return address


module, stream = c_void_p(), c_void_p()
hip("Init", 0)
hip("ModuleLoadData", byref(module), image)
hip("StreamCreateWithFlags", byref(stream), 0)

types = {"f16": np.float16, "f32": np.float32}
a, b, c = tensors = [
    np.random.uniform(-1, 1, list(map(value, argument["shape"]))).astype(types[argument["type"]])
    for argument in plan["arguments"]]
buffers: dict[int | str, c_uint64] = {"workspace": allocate(value(plan["workspace_bytes"]))}
for index, tensor in enumerate(tensors):
    buffers[index] = allocate(tensor.nbytes)
    hip("MemcpyHtoD", buffers[index], c_void_p(tensor.ctypes.data), c_size_t(tensor.nbytes))

for launch in plan["launches"]:
    if not (grid := value(launch["grid"])):
        continue
    function = c_void_p()
    hip("ModuleGetFunction", byref(function), module, launch["kernel"].encode())
    words = [buffers[each["argument"]].value + value(each["offset"]) for each in launch["buffers"]]
    words += map(value, launch.get("scalars", []))
    packed = (c_uint64 * len(words))(*words)
    size = c_size_t(sizeof(packed))
    # HIP_LAUNCH_PARAM_BUFFER_POINTER, HIP_LAUNCH_PARAM_BUFFER_SIZE and HIP_LAUNCH_PARAM_END.
    extra = (c_void_p * 5)(1, addressof(packed), 2, addressof(size), 3)
    hip("ModuleLaunchKernel", function, grid, 1, 1, launch["block"], 1, 1,
        launch["shared_bytes"], stream, None, extra)

hip("StreamSynchronize", stream)
hip("MemcpyDtoH", c_void_p(c.ctypes.data), buffers[2], c_size_t(c.nbytes))
for address in buffers.values():
    hip("Free", address)
hip("StreamDestroy", stream)
hip("ModuleUnload", module)

if not np.allclose(c, a.astype(np.float64) @ b.astype(np.float64), rtol=2e-3, atol=2e-3):
    sys.exit("the result differs from NumPy's")
print("the result agrees with NumPy's")
