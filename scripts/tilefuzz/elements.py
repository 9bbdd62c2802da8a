"""Element types, and their bytes. Floats are held as float64, and integers as signed int64."""
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


@dataclass(frozen=True)
class Element:
    name: str
    bits: int
    # What safetensors calls it.
    dtype: str
    # A float's stored mantissa bits; 0 for an integer.
    mantissa: int = 0

    def __str__(self) -> str:
        return self.name

    @property
    def is_float(self) -> bool:
        return self.mantissa > 0

    @property
    def exact(self) -> int:
        """The type holds every whole number of at most this magnitude."""
        return 2 << self.mantissa if self.is_float else max((1 << self.bits - 1) - 1, 1)

    def decode(self, data: bytes) -> Array:
        if not self.is_float:
            return np.frombuffer(data, f"<i{self.bits // 8}").astype(np.int64)
        if self.bits == 8:
            return self.all_values().take(np.frombuffer(data, np.uint8))
        if self.name == "bf16":
            return F32.decode((np.frombuffer(data, "<u2").astype("<u4") << 16).tobytes())
        with np.errstate(invalid="ignore"):
            return np.frombuffer(data, f"<f{self.bits // 8}").astype(np.float64)

    def encode(self, values: Array) -> bytes:
        """The type must hold the values exactly."""
        if self.is_float and self.bits == 8:
            table = self.all_values()
            order = np.argsort(table)
            return order.take(np.searchsorted(table[order], values)).astype(np.uint8).tobytes()
        if self.name == "bf16":
            return np.frombuffer(F32.encode(values), "<u2")[1::2].tobytes()
        return values.astype(f"<{'f' if self.is_float else 'i'}{self.bits // 8}").tobytes()

    def all_values(self) -> Array:
        """Of an 8-bit float, by code. Infinities count as NaN."""
        code = np.arange(128)
        exponent, fraction = code >> self.mantissa, code % (1 << self.mantissa)
        is_fnuz = self.name.endswith("FNUZ")
        bias = (1 << 6 - self.mantissa) - 1 + is_fnuz
        significand = (exponent > 0) + fraction / (1 << self.mantissa)
        positive = significand * 2.0 ** (np.maximum(exponent, 1) - bias)
        if not is_fnuz:
            positive[127 if self.name.endswith("FN") else 124:] = np.nan
        values: Array = np.concatenate([positive, -positive])
        if is_fnuz:
            values[128] = np.nan
        return values


I1, I8, I16, I32, I64 = (Element(f"i{bits}", bits, f"I{bits}") for bits in (1, 8, 16, 32, 64))
F16, BF16 = Element("f16", 16, "F16", 10), Element("bf16", 16, "BF16", 7)
F32, F64 = Element("f32", 32, "F32", 23), Element("f64", 64, "F64", 52)
FP8 = [Element("f8E4M3FN", 8, "F8_E4M3", 3), Element("f8E5M2", 8, "F8_E5M2", 2),
       Element("f8E4M3FNUZ", 8, "F8_E4M3FNUZ", 3), Element("f8E5M2FNUZ", 8, "F8_E5M2FNUZ", 2)]
ELEMENTS = {each.name: each for each in [I1, I8, I16, I32, I64, F16, BF16, F32, F64, *FP8]}
