"""Runs a tile.kernel: one tile of the grid after another, and one op after another."""
from dataclasses import dataclass
from typing import Callable

import numpy as np

from ..elements import Array
from . import arithmetic
from .access import locate
from .arithmetic import as_element
from .errors import Unknown
from .syntax import Block, Op, element_of, shape_of, split


@dataclass
class Buffer:
    values: Array
    # Which elements hold a value, and which of those the kernel has stored.
    defined: Array
    stored: Array


def numbers(array: str) -> list[int]:
    """Of an attribute such as array<i64: 1, 2> or #rock.sizes<[1, 2]>."""
    listed = array.partition("[")[2][:-2] if "[" in array else array.partition(":")[2][:-1]
    return list(map(int, split(listed)))


class Interpreter:
    def __init__(self, buffers: dict[str, Buffer]) -> None:
        self.buffers = buffers
        self.values: dict[str, Array] = {}
        self.handlers: dict[str, Callable[[Op, list[Array]], list[Array]]] = {
            "tile.grid": self.grid, "tile.constant": self.constant, "tile.load": self.load,
            "tile.store": self.store, "tile.index": self.index, "tile.inside": self.inside,
            "tile.map": self.map, "tile.reduce": self.reduce, "tile.stage": self.stage,
            "tile.dot": self.dot, "scf.for": self.loop,
            "tile.scalar": lambda op, given: [given[0].reshape(())],
            "tile.convert_layout": lambda op, given: given,
            "tile.transpose": lambda op, given: [given[0].T],
            "scf.if": lambda op, given: self.run(op.regions[0 if given[0] else 1], [])}

    def run(self, block: Block, arguments: list[Array]) -> list[Array]:
        """Gives what the block yields."""
        self.values.update(zip(block.arguments, arguments, strict=True))
        for op in block.ops:
            given = [self.values[name] for name in op.operands if name not in self.buffers]
            if op.name in ("tile.yield", "scf.yield"):
                return given
            if op.name.startswith(("arith.", "math.")):
                results = [arithmetic.evaluate(op, given)]
            elif op.name in self.handlers:
                results = self.handlers[op.name](op, given)
            else:
                raise Unknown(f"the op {op.name}")
            self.values.update(zip(op.results, results))
        return []

    def grid(self, op: Op, given: list[Array]) -> list[Array]:
        for place in np.ndindex(*numbers(op.attributes["extents"])):
            self.run(op.regions[0], list(map(np.array, place)))
        return []

    def loop(self, op: Op, given: list[Array]) -> list[Array]:
        begin, end, step, *carried = given
        if step <= 0:
            raise Unknown("a loop whose step is not positive")
        for counter in range(int(begin), int(end), int(step)):
            carried = self.run(op.regions[0], [np.array(counter), *carried])
        return carried

    def constant(self, op: Op, given: list[Array]) -> list[Array]:
        element, (length,) = element_of(op.type), shape_of(op.type)
        literal = op.attributes["value"].removeprefix("dense<").partition(">")[0]
        if literal.startswith('"0x'):
            data = bytes.fromhex(literal[3:-1])
        else:
            words = list(map(int, split(literal.strip("[]"))))
            data = np.array(words, f"<i{element.bits // 8}").tobytes()
        values = np.broadcast_to(as_element(element.decode(data), element), length)
        self.buffers[min(op.results)] = Buffer(values, np.ones(length, bool), np.ones(length, bool))
        return []

    def load(self, op: Op, given: list[Array]) -> list[Array]:
        buffer = self.buffers[op.operands[0]]
        offsets, exists = locate(op.attributes["access"], given, shape_of(op.type))
        read = offsets[exists]
        if np.any((read < 0) | (read >= buffer.values.size)) or not buffer.defined[read].all():
            raise Unknown("a load of what is not there")
        tile = np.zeros(exists.shape, buffer.values.dtype)
        tile[exists] = buffer.values[read]
        return [tile]

    def store(self, op: Op, given: list[Array]) -> list[Array]:
        buffer, (tile, *block) = self.buffers[op.operands[1]], given
        offsets, exists = locate(op.attributes["access"], block, tile.shape)
        written = offsets[exists]
        if np.any((written < 0) | (written >= buffer.values.size)):
            raise Unknown("a store outside its buffer")
        if buffer.stored[written].any() or np.unique(written).size < written.size:
            raise Unknown("two stores of one element")
        buffer.values[written] = tile[exists]
        buffer.defined[written] = buffer.stored[written] = True
        return []

    def index(self, op: Op, given: list[Array]) -> list[Array]:
        offsets, exists = locate(op.attributes["access"], given, shape_of(op.type))
        if not exists.all():
            raise Unknown("the offset of an element that does not exist")
        return [as_element(offsets, element_of(op.type))]

    def inside(self, op: Op, given: list[Array]) -> list[Array]:
        _, exists = locate(op.attributes["access"], given, shape_of(op.type))
        return [as_element(exists, element_of(op.type))]

    def map(self, op: Op, given: list[Array]) -> list[Array]:
        return [np.broadcast_to(self.run(op.regions[0], given)[0], shape_of(op.type))]

    def reduce(self, op: Op, given: list[Array]) -> list[Array]:
        def fold(rows: Array) -> Array:
            while half := len(rows) // 2:
                (pairs,) = self.run(op.regions[0], [rows[:half], rows[half:2 * half]])
                rows = np.concatenate([pairs, rows[2 * half:]])
            return rows

        axis = int(op.attributes["axis"].partition(" : ")[0])
        rows = given[0].swapaxes(0, axis)
        if element_of(op.type).is_float:
            # A sum is exact in every order if that of the magnitudes is.
            fold(np.abs(rows))
        return [fold(rows).swapaxes(0, axis)]

    def stage(self, op: Op, given: list[Array]) -> list[Array]:
        (tile,) = self.run(op.regions[0], [])
        if not given:
            return [tile]
        row = np.arange(len(tile))[:, None]
        return [np.where((row >= given[0]) & (row < given[1]), tile, 0)]

    def dot(self, op: Op, given: list[Array]) -> list[Array]:
        element = element_of(op.type)
        has_scales = numbers(op.attributes["operandSegmentSizes"])[3] > 0
        if has_scales or any(element_of(type).is_float != element.is_float
                             for type in op.operand_types):
            raise Unknown("a dot with scales or packed operands")
        a, b, accumulator = given if len(given) == 3 else (*given, np.array(0))
        if element.is_float:
            # As for a reduction. Matrix units that truncate need a bit to spare.
            as_element(2 * (np.abs(a) @ np.abs(b) + np.abs(accumulator)), element)
        return [as_element(a @ b + accumulator, element)]


def run_kernel(kernel: Op, buffers: list[Buffer]) -> None:
    (body,) = kernel.regions
    Interpreter(dict(zip(body.arguments, buffers, strict=True))).run(Block({}, body.ops), [])
