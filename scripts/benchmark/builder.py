"""Writes graphs in the migraphx dialect, op by op as an exporter does."""
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Union

from .records import Fill, Recipe

Shape = Sequence[int]
Operand = Union["Value", float]


def strides_of(shape: Shape, channels_last: bool = False) -> list[int]:
    order = [0, 2, 3, 1] if channels_last else list(range(len(shape)))
    return [math.prod(shape[inner] for inner in order[order.index(axis) + 1:])
            for axis in range(len(shape))]


def joined(numbers: Shape) -> str:
    return "x".join(map(str, numbers))


@dataclass(eq=False)
class Value:
    """A tensor of a graph. Arithmetic broadcasts as NumPy's does."""
    graph: "Graph"
    name: str
    shape: list[int]
    dtype: str
    strides: list[int]

    def __str__(self) -> str:
        return f"!migraphx.shaped<{joined(self.shape)}x{self.dtype}, {joined(self.strides)}>"

    def apply(self, op: str, *others: Operand, dtype: str = "") -> "Value":
        """An element-wise op."""
        values = [self] + [other if isinstance(other, Value)
                           else self.graph.literal(other, self.dtype) for other in others]
        rank = max(len(value.shape) for value in values)
        shape = [max(sizes) for sizes in zip(*(value.padded_shape(rank) for value in values))]
        return self.graph.emit(op, [value.broadcast(shape) for value in values], shape,
                               dtype or self.dtype)

    def __add__(self, other: Operand) -> "Value":
        return self.apply("add", other)

    def __sub__(self, other: Operand) -> "Value":
        return self.apply("sub", other)

    def __mul__(self, other: Operand) -> "Value":
        return self.apply("mul", other)

    def __truediv__(self, other: Operand) -> "Value":
        return self.apply("div", other)

    def to(self, dtype: str) -> "Value":
        return self if dtype == self.dtype else self.apply("convert", dtype=dtype)

    def padded_shape(self, rank: int) -> list[int]:
        return [1] * (rank - len(self.shape)) + self.shape

    def broadcast(self, shape: Shape) -> "Value":
        if list(shape) == self.shape:
            return self
        own = self.padded_shape(len(shape))
        result = self.graph.emit("multibroadcast", [self], shape, self.dtype, out_lens=list(shape))
        result.strides = [stride if size > 1 else 0 for size, stride in zip(own, strides_of(own))]
        return result

    def reshape(self, *shape: int) -> "Value":
        """One size may be -1, for what the others leave."""
        rest = math.prod(self.shape) // abs(math.prod(shape))
        dims = [rest if size < 0 else size for size in shape]
        if dims == self.shape:
            return self
        return self.graph.emit("reshape", [self], dims, self.dtype, dims=dims)

    def repeat(self, axis: int, times: int) -> "Value":
        """Each index of the axis so many times in a row."""
        if times == 1:
            return self
        before, after = self.shape[:axis + 1], self.shape[axis + 1:]
        spread = self.reshape(*before, 1, *after).broadcast([*before, times, *after])
        return spread.reshape(*before[:-1], -1, *after)

    def permute(self, *order: int) -> "Value":
        return self.graph.emit("transpose", [self], [self.shape[axis] for axis in order],
                               self.dtype, permutation=list(order))

    def split(self, axis: int, *sizes: int) -> list["Value"]:
        return [self.graph.emit("slice", [self], [*self.shape[:axis], size, *self.shape[axis + 1:]],
                                self.dtype, axes=[axis], starts=[sum(sizes[:index])],
                                ends=[sum(sizes[:index + 1])])
                for index, size in enumerate(sizes)]

    def reduce(self, kind: str, axis: int = -1) -> "Value":
        shape = list(self.shape)
        shape[axis] = 1
        return self.graph.emit("reduce_" + kind, [self], shape, self.dtype,
                               axes=[axis % len(shape)])

    def softmax(self) -> "Value":
        return self.graph.emit("softmax", [self], self.shape, self.dtype, axis=len(self.shape) - 1)

    def __matmul__(self, other: "Value") -> "Value":
        shape = self.shape[:-1] + other.shape[-1:]
        self.graph.recipe.operations += 2 * math.prod(shape) * self.shape[-1]
        if sums := {"si8": "si32", "f8E4M3FN": "f32"}.get(self.dtype):
            return self.graph.emit("quant_dot", [self, other], shape, sums)
        return self.graph.emit("dot", [self, other], shape, self.dtype)

    def convolve(self, weights: "Value") -> "Value":
        """With a stride of 1, and the padding that keeps the image's size."""
        shape = [self.shape[0], weights.shape[0], *self.shape[2:]]
        self.graph.recipe.operations += 2 * math.prod(shape) * math.prod(weights.shape[1:])
        return self.graph.emit("convolution", [self, weights], shape, self.dtype, dilation=[1, 1],
                               group=self.shape[1] // weights.shape[1], stride=[1, 1],
                               padding=[weights.shape[2] // 2] * 4)


@dataclass
class Graph:
    """Its name is that of the PyTorch function that takes the same arguments."""
    name: str
    dtype: str
    # Whether the arguments and results of four axes are stored as NHWC.
    channels_last: bool = False
    recipe: Recipe = field(default_factory=Recipe)
    arguments: list[Value] = field(default_factory=list)
    # Each op's text up to its result's type, whose strides `finish` may still change.
    ops: list[tuple[str, Value]] = field(default_factory=list)

    def stored_strides(self, shape: Shape) -> list[int]:
        return strides_of(shape, self.channels_last and len(shape) == 4)

    def argument(self, shape: Shape, fill: Fill, dtype: str = "") -> Value:
        self.recipe.fills.append(fill)
        self.arguments.append(Value(self, f"%arg{len(self.arguments)}", list(shape),
                                    dtype or self.dtype, self.stored_strides(shape)))
        return self.arguments[-1]

    def define(self, text: str, shape: Shape, dtype: str) -> Value:
        self.ops.append((text, Value(self, f"%{len(self.ops)}", list(shape), dtype,
                                     strides_of(shape))))
        return self.ops[-1][1]

    def emit(self, op: str, operands: list[Value], shape: Shape, dtype: str,
             **attributes: int | list[int]) -> Value:
        listed = ", ".join(f"{name} = {value}" for name, value in attributes.items())
        words = ["migraphx." + op, ", ".join(value.name for value in operands),
                 listed and "{" + listed + "}", ":", ", ".join(map(str, operands)),
                 "to" if op == "convert" else "->"]
        return self.define(" ".join(filter(None, words)), shape, dtype)

    def literal(self, value: float | list[int], dtype: str) -> Value:
        size = len(value) if isinstance(value, list) else 1
        text = str(value) if "i" in dtype else f"{value:.9e}"
        if value == -math.inf:
            text = {"f32": "0xFF800000", "f16": "0xFC00", "bf16": "0xFF80"}[dtype]
        return self.define(f"migraphx.literal(dense<{text}> : tensor<{size}x{dtype}>) :", [size],
                           dtype)

    def finish(self, *results: Value) -> str:
        """The file's text. A result that an op uses must keep row-major strides."""
        for result in results:
            result.strides = self.stored_strides(result.shape)
        arguments = ",".join(f"\n    {value.name}: {value}" for value in self.arguments)
        types = ", ".join(map(str, results))
        return "\n".join([self.recipe.line(),
                          f"func.func @{self.name}({arguments})\n    -> ({types}) {{",
                          *(f"  {value.name} = {text} {value}" for text, value in self.ops),
                          f"  return {', '.join(value.name for value in results)} : {types}",
                          "}\n"])
