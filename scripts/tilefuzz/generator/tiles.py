"""One method for each op on tiles in registers, but the dot."""
from typing import Callable, Sequence

import numpy as np

from ..elements import I1, I32, I64, Element
from .elementwise import Elementwise, Term, limit_of
from .memory import Buffer, Memory
from .scalars import Scalars
from .writer import Dice, Scalar, Shape, Tile, Value, Writer, braced, names, types

Body = Callable[[list[Term]], Term]
# Of what a result holds before its update.
UPDATED_BOUND = 3


class Tiles:
    def __init__(self, dice: Dice, writer: Writer, memory: Memory, scalars: Scalars) -> None:
        self.dice, self.writer, self.memory, self.scalars = dice, writer, memory, scalars
        self.ops = Elementwise(dice, writer)

    def define(self, op: str, shape: Shape, element: Element, bound: int, region: str = "") -> Tile:
        """`op` ends where its result's type belongs."""
        tile = Tile(self.writer.name(), shape, element, bound)
        self.writer.write(f"{tile.name} = {op} {tile.type} {region}".rstrip())
        self.writer.offer(tile)
        return tile

    def region(self, arguments: list[Term], body: Body) -> tuple[str, Term]:
        with self.writer.region() as scope:
            result = body(arguments)
        label = ", ".join(f"{term.name}: {term.element}" for term in arguments)
        lines = [f"^bb0({label}):"] * bool(arguments) + scope.lines
        return braced([*lines, f"tile.yield {result.name} : {result.element}"]), result

    def map(self, inputs: Sequence[Value], shape: Shape, body: Body) -> Tile:
        terms = [Term(self.writer.name(), I32, each.high) if isinstance(each, Scalar)
                 else Term(self.writer.name(), each.element, each.bound) for each in inputs]
        region, result = self.region(terms, body)
        op = f"tile.map {names(list(inputs))} : ({types(list(inputs))}) ->"
        return self.define(op, shape, result.element, result.bound, region)

    def splat(self, value: int, shape: Shape, element: Element) -> Tile:
        return self.map([], shape, lambda _: self.ops.constant(value, element))

    def mix(self, inputs: Sequence[Value], shape: Shape, element: Element, limit: int) -> Tile:
        ops = self.ops
        return self.map(inputs, shape, lambda xs: ops.convert(ops.mix(xs, element), element, limit))

    def fitted(self, tile: Tile, element: Element, limit: int) -> Tile:
        if tile.element == element and tile.bound <= limit:
            return tile
        return self.map([tile], tile.shape, lambda xs: self.ops.convert(xs[0], element, limit))

    def read(self, buffer: Buffer, access: str, shape: Shape) -> Tile:
        op = f"tile.load {buffer.name} as {access} : {buffer.type} ->"
        return self.define(op, shape, buffer.element, buffer.bound)

    def load(self, shape: Shape, element: Element, limit: int,
             depth_axis: int | None = None) -> Tile:
        buffer = self.memory.input(element, min(limit, element.exact, 127))
        block = self.scalars.block(shape, depth_axis)
        return self.read(buffer, self.memory.access(buffer, block, shape), shape)

    def table(self, shape: Shape, element: Element) -> Tile:
        """A load from a tile.constant."""
        buffer = Buffer(self.writer.name(), element, 7)
        access = self.memory.access(buffer, [self.scalars.constant(0)] * 3, shape)
        data = element.encode(np.array(self.dice.choices(range(-7, 8), k=buffer.length)))
        type = f"memref<{buffer.length}x{element}>"
        with self.writer.outside(0):
            self.writer.write(f'{buffer.name} = tile.constant dense<"0x{data.hex()}"> : '
                              f"tensor<{buffer.length}xi{element.bits}> -> {type}")
        return self.define(f"tile.load {buffer.name} as {access} : {type} ->", shape, element, 7)

    def inside(self, shape: Shape) -> Tile:
        access = self.memory.access(None, self.scalars.block(shape), shape)
        return self.define(f"tile.inside {access} :", shape, I1, 1)

    def index(self, shape: Shape) -> Tile:
        block = self.scalars.block(shape)
        room = Buffer("", I32)
        access = self.memory.access(room, block, shape, is_ragged=False)
        return self.define(f"tile.index {access} :", shape, self.dice.choice([I32, I32, I64]),
                           room.length)

    def transpose(self, tile: Tile) -> Tile:
        return self.define(f"tile.transpose {tile.name} : {tile.type} ->",
                           (tile.shape[1], tile.shape[0]), tile.element, tile.bound)

    def convert_layout(self, tile: Tile) -> Tile:
        return self.define(f"tile.convert_layout {tile.name} : {tile.type} ->", tile.shape,
                           tile.element, tile.bound)

    def reduce(self, tile: Tile, axis: int, element: Element, only: str | None = None) -> Tile:
        """`shifted` is x + y + 1, for which padding with 0 is wrong."""
        length, limit = tile.shape[axis], limit_of(element)
        choices = ["max", "min"] + ["add", "add", "shifted"] * (limit >= 2 * length)
        if not element.is_float:
            choices = choices * (element != I1) + ["xori", "andi", "ori", "maxui", "addi"]
        op = only or self.dice.choice(choices)
        is_sum = op in ("add", "shifted")
        tile = self.fitted(tile, element, limit // length - 1 if is_sum else limit)
        bounds = {"max": tile.bound, "min": tile.bound, "maxui": tile.bound,
                  "add": tile.bound * length, "shifted": (tile.bound + 1) * length}
        bound = bounds.get(op, 1 if element == I1 else element.exact + 1)

        def body(terms: list[Term]) -> Term:
            x, y = self.dice.sample(terms, 2)
            if op == "shifted":
                x = self.ops.typed("add", x, self.ops.constant(1, element), bound)
                return self.ops.typed("add", x, y, bound)
            return (self.ops.binary if op.endswith("i") else self.ops.typed)(op, x, y, bound)

        region, _ = self.region([Term(self.writer.name(), element, bound) for _ in "xy"], body)
        shape = (tile.shape[0], 1) if axis else (1, tile.shape[1])
        return self.define(f"tile.reduce {tile.name} along {axis} : {tile.type} ->", shape, element,
                           bound, region)

    def store(self, tile: Tile, element: Element, updates: bool = False) -> None:
        if not (block := self.scalars.own_block(tile.shape)):
            return
        buffer = self.memory.result(element, updates)
        access = self.memory.access(buffer, block, tile.shape, is_store=True)
        if updates:
            buffer.bound = UPDATED_BOUND
            before = self.read(buffer, access, tile.shape)
            tile = self.mix(self.dice.sample([before, tile], 2), tile.shape, element, element.exact)
            # The load and the map of an update may have no other use.
            del self.writer.scopes[-1].tiles[-2:]
        tile = self.fitted(tile, element, element.exact + (not element.is_float))
        self.writer.write(
            f"tile.store {tile.name}, {buffer.name} as {access} : {tile.type} -> {buffer.type}")
