"""The integers that index tiles, bound loops and choose branches."""
from ..elements import I32
from .memory import Block, Memory, span
from .writer import Dice, Scalar, Shape, Writer

MOST_ELEMENTS_IN_ACCESS = 150_000


class Scalars:
    def __init__(self, dice: Dice, writer: Writer, memory: Memory, grid: Block) -> None:
        self.dice, self.writer, self.memory, self.grid = dice, writer, memory, grid

    def number(self, value: int) -> str:
        """Some stand before the grid."""
        with self.writer.outside(0 if self.dice.chance(0.2) else len(self.writer.scopes)):
            return self.writer.define(f"arith.constant {value} : i32")

    def constant(self, value: int) -> Scalar:
        return Scalar(self.number(value), value)

    def apply(self, op: str, x: str, y: str | int) -> str:
        y = y if isinstance(y, str) else self.number(y)
        return self.writer.define(f"arith.{op} {x}, {y} : i32")

    def wrapped(self, name: str, high: int) -> Scalar:
        return Scalar(self.apply("remui", name, high + 1), high)

    def joined(self, x: Scalar, y: Scalar) -> Scalar:
        """Different for each pair."""
        name = self.apply("addi", self.apply("muli", x.name, y.high + 1), y.name)
        return Scalar(name, x.high * (y.high + 1) + y.high)

    def from_memory(self) -> Scalar:
        buffer = self.memory.input(I32, 100)
        access = self.memory.access(buffer, [self.known() for _ in range(3)], (1, 1))
        tile = self.writer.define(
            f"tile.load {buffer.name} as {access} : {buffer.type} -> tensor<1x1xi32>")
        return self.from_tile(tile)

    def from_tile(self, tile: str) -> Scalar:
        name = self.writer.define(f"tile.scalar {tile} : tensor<1x1xi32>")
        scalar = self.wrapped(name, self.dice.randint(1, 4))
        self.writer.offer(scalar)
        return scalar

    def known(self) -> Scalar:
        """One that is there already; more often a late one."""
        scalars = self.writer.scalars()
        return self.dice.choice(scalars[-3:] if self.dice.chance(0.5) else scalars)

    def computed(self) -> Scalar:
        x, y = self.known(), self.known()
        kind = self.dice.choice(["sum", "mirror", "least", "select"])
        if kind == "sum":
            return self.wrapped(self.apply("addi", x.name, y.name), self.dice.randint(1, 4))
        if kind == "mirror":
            return Scalar(self.apply("subi", self.number(x.high), x.name), x.high)
        if kind == "least":
            return Scalar(self.apply("minsi", x.name, y.name), min(x.high, y.high))
        name = self.apply("select", f"{self.comparison(x, self.known())}, {x.name}", y.name)
        return Scalar(name, max(x.high, y.high))

    def linear(self, factor: int, addend: int) -> str:
        return self.apply("addi", self.apply("muli", self.known().name, factor), addend)

    def any(self) -> Scalar:
        may_load = not self.writer.scopes[-1].is_stage
        return self.dice.weighted((5, self.known), (2, self.computed),
                                  (may_load, self.from_memory))()

    def comparison(self, x: Scalar, y: Scalar) -> str:
        predicate = self.dice.choice(["eq", "ne", "slt", "sge", "ule", "ugt"])
        return self.apply(f"cmpi {predicate},", x.name, y.name)

    def condition(self) -> str:
        x = self.any()
        return self.comparison(x, self.constant(self.dice.randint(0, x.high)))

    def block(self, shape: Shape, depth_axis: int | None = None) -> Block:
        """Indices to load at: mostly those that a GEMM would use, with K on `depth_axis`."""
        block = list(self.grid)
        if counters := self.writer.counters():
            block[1 + (self.dice.randrange(2) if depth_axis is None else depth_axis)] = counters[-1]
        block = [self.any() if self.dice.chance(self.memory.oddity / 2) else each for each in block]
        while span(block, shape) > MOST_ELEMENTS_IN_ACCESS:
            block[self.dice.randrange(3)] = self.constant(0)
        return block

    def own_block(self, shape: Shape) -> Block | None:
        """Indices to store at, which no other step or tile of the grid has."""
        block, counters = list(self.grid), self.writer.counters()
        if span(block + counters, shape) > MOST_ELEMENTS_IN_ACCESS and counters:
            return None
        if self.dice.chance(0.15):
            self.dice.shuffle(block)
        for counter in counters:
            axis = self.dice.randrange(3)
            block[axis] = self.joined(block[axis], counter)
        return block
