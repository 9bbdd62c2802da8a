"""Random inputs, and results held against a reference in higher precision."""
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .records import BenchError, Fill

DEVICE = "cuda"
TYPES = {"f32": torch.float32, "f16": torch.float16, "bf16": torch.bfloat16, "i8": torch.int8,
         "si8": torch.int8, "ui8": torch.uint8, "i32": torch.int32,
         "f8E4M3FN": torch.float8_e4m3fn, "f8E5M2": torch.float8_e5m2}

# The relative error allowed for a problem, by its coarsest type: four roundings for the 16-bit
# floats, far less than TF32's for f32, and for fp8 what Hopper's short accumulators lose.
TOLERANCES = {"f32": 2e-5, "f16": 2e-3, "bf16": 1.6e-2, "f8E4M3FN": 1e-2, "f8E5M2": 1e-2}


def tolerance_of(arguments: list[dict[str, Any]]) -> float:
    return max(TOLERANCES.get(argument["type"], 0) for argument in arguments)


def view(storage: Tensor, argument: dict[str, Any]) -> Tensor:
    """The bytes of a buffer as the tensor that an argument of the JSON describes."""
    typed = storage.view(TYPES[argument["type"]])
    return typed.as_strided(argument["shape"], argument["strides"]).detach()


def views(buffers: list[Tensor], arguments: list[dict[str, Any]], role: str) -> list[Tensor]:
    return [view(storage, argument) for storage, argument in zip(buffers, arguments)
            if argument["role"] == role]


def random_bytes(argument: dict[str, Any], fill: Fill | None) -> Tensor:
    """With no fill, floats are uniform in [-1, 1), and integers over their whole range."""
    if argument["type"] not in TYPES:
        raise BenchError(f"the benchmark has no {argument['type']} tensors")
    dtype, size = TYPES[argument["type"]], argument["bytes"]
    if not dtype.is_floating_point:
        low, high, _ = fill or Fill(0, 256)
        return torch.randint(int(low), int(high), (size,), dtype=dtype if fill else torch.uint8,
                             device=DEVICE).view(torch.uint8)
    low, high, is_uneven = fill or Fill(-1, 1)
    values = torch.empty(size // dtype.itemsize, device=DEVICE).uniform_(low, high)
    shape = argument["shape"]
    for axis in range(len(shape) - 1) if is_uneven else []:
        factors = values.new_empty(shape[axis], *[1] * len(shape[axis + 1:])).uniform_(0.5, 1.5)
        values.as_strided(shape, argument["strides"]).mul_(factors)
    return values.to(dtype).view(torch.uint8)


def random_buffers(arguments: list[dict[str, Any]], fills: dict[int, Fill],
                   given: dict[int, Tensor]) -> list[Tensor]:
    return [given[index].flatten().view(torch.uint8) if index in given
            else random_bytes(argument, fills.get(index))
            for index, argument in enumerate(arguments)]


def widened(operands: Sequence[Tensor]) -> list[Tensor]:
    """Packed unsigned codes and indices are left as they are."""
    wide = torch.float64 if operands[0].dtype in (torch.float32, torch.int8) else torch.float32
    return [tensor if tensor.dtype in (torch.uint8, torch.int32) else tensor.to(wide)
            for tensor in operands]


def listed(results: Tensor | Sequence[Tensor]) -> list[Tensor]:
    return [results] if isinstance(results, Tensor) else list(results)


def distance(result: Tensor, expected: Tensor) -> Tensor:
    """Of an 8-bit result, only what its own rounding does not explain: up to half a step."""
    difference = (result.to(expected.dtype) - expected).abs()
    if result.dtype == torch.int8:
        return (difference - 0.5).clamp(min=0)
    if result.dtype.itemsize == 1:
        info = torch.finfo(result.dtype)
        step = info.eps * expected.abs().clamp(min=info.smallest_normal).log2().floor().exp2()
        return (difference - step / 2).clamp(min=0)
    return difference


def error_of(result: Tensor, expected: Tensor, tolerance: float) -> float:
    """Fails if the error is over the tolerance as a whole, or far over it in any one element."""
    if result.shape != expected.shape:
        raise BenchError(f"the result has shape {result.shape}, not {expected.shape}")
    difference = distance(result, expected)
    norm = float(expected.norm())
    error = float(difference.norm()) / norm
    bound = tolerance * (4 * expected.abs() + 8 * norm / expected.numel() ** 0.5)
    if wrong := int((~(difference <= bound)).sum()):
        raise BenchError(f"wrong result: {wrong} of {expected.numel()} elements, error {error:.2g}")
    if not error <= tolerance:
        raise BenchError(f"wrong result: the error is {error:.2g}, and {tolerance:.2g} is allowed")
    return error


def relative_error(results: list[Tensor], expected: list[Tensor], tolerance: float) -> float:
    """That of the worst result."""
    return max(error_of(*pair, tolerance) for pair in zip(results, expected, strict=True))
