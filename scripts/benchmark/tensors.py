"""Random inputs, and results held against a reference in higher precision."""
from typing import Any

import torch
from torch import Tensor

from .records import BenchError

TYPES = {"f32": torch.float32, "f16": torch.float16, "bf16": torch.bfloat16, "i8": torch.int8,
         "ui8": torch.uint8, "i32": torch.int32, "f8E4M3FN": torch.float8_e4m3fn,
         "f8E5M2": torch.float8_e5m2}

# The relative error allowed for a problem, by its coarsest type: four roundings for the 16-bit
# floats, far less than TF32's for f32, and for fp8 what Hopper's short accumulators lose.
TOLERANCES = {"f32": 2e-5, "f16": 2e-3, "bf16": 1.6e-2, "f8E4M3FN": 1e-2, "f8E5M2": 1e-2}


def view(storage: Tensor, argument: dict[str, Any]) -> Tensor:
    """The bytes of a buffer as the tensor that an argument of the JSON describes."""
    return storage.view(TYPES[argument["type"]]).as_strided(argument["shape"], argument["strides"])


def random_bytes(argument: dict[str, Any], limit: int | None, device: str) -> Tensor:
    """Floats are uniform in [-1, 1), and integers over their whole range or below `limit`."""
    if argument["type"] not in TYPES:
        raise BenchError(f"the benchmark has no {argument['type']} tensors")
    dtype, size = TYPES[argument["type"]], argument["bytes"]
    if not dtype.is_floating_point:
        return torch.randint(limit or 256, (size,), dtype=torch.uint8, device=device)
    values = torch.empty(size // dtype.itemsize, device=device).uniform_(-1, 1)
    return values.to(dtype).view(torch.uint8)


def widened(operands: list[Tensor]) -> list[Tensor]:
    """Packed unsigned codes are left as they are."""
    wide = torch.float64 if operands[0].dtype in (torch.float32, torch.int8) else torch.float32
    return [tensor if tensor.dtype == torch.uint8 else tensor.to(wide) for tensor in operands]


def relative_error(result: Tensor, expected: Tensor, tolerance: float) -> float:
    """Fails if the error is over the tolerance as a whole, or far over it in any one element."""
    if result.shape != expected.shape:
        raise BenchError(f"the result has shape {result.shape}, not {expected.shape}")
    difference = (result.to(expected.dtype) - expected).abs()
    norm = float(expected.norm())
    error = float(difference.norm()) / norm
    bound = tolerance * (4 * expected.abs() + 8 * norm / expected.numel() ** 0.5)
    if wrong := int((~(difference <= bound)).sum()):
        raise BenchError(f"wrong result: {wrong} of {expected.numel()} elements, error {error:.2g}")
    if not error <= tolerance:
        raise BenchError(f"wrong result: the error is {error:.2g}, and {tolerance:.2g} is allowed")
    return error
