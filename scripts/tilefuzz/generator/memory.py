"""A kernel's buffers, and random ways for tiles to lie in them."""
from dataclasses import dataclass
from math import prod

from ..elements import Element
from .writer import Dice, Scalar, Shape

Block = list[Scalar]


def span(block: Block, shape: Shape) -> int:
    """The elements in all tiles that the indices can name."""
    return prod(index.high + 1 for index in block) * prod(shape)


@dataclass
class Buffer:
    name: str
    element: Element
    # Of an input's magnitudes.
    bound: int = 0
    length: int = 0
    is_updated: bool = False

    @property
    def type(self) -> str:
        """A placeholder, since the buffer may yet grow."""
        return f"<type of {self.name}>"


@dataclass
class Digit:
    """A term of the offset, from 0 to `extent` - 1. If it may leave that range, it has a bound."""
    expression: str
    extent: int
    is_bounded: bool = False


class Memory:
    def __init__(self, dice: Dice, oddity: float) -> None:
        self.dice = dice
        # How often an access is other than aligned rows or columns.
        self.oddity = oddity
        self.inputs: list[Buffer] = []
        self.results: list[Buffer] = []

    def input(self, element: Element, bound: int) -> Buffer:
        alike = [each for each in self.inputs if (each.element, each.bound) == (element, bound)]
        if alike and self.dice.chance(0.3):
            return self.dice.choice(alike)
        self.inputs.append(Buffer(f"%in{len(self.inputs)}_", element, bound))
        return self.inputs[-1]

    def result(self, element: Element, is_updated: bool) -> Buffer:
        alike = [each for each in self.results if each.element == element and not each.is_updated]
        if alike and not is_updated and self.dice.chance(0.3):
            return self.dice.choice(alike)
        self.results.append(Buffer(f"%out{len(self.results)}_", element, is_updated=is_updated))
        return self.results[-1]

    def digits(self, variable: str, length: int, may_repeat: bool) -> list[Digit]:
        dice = self.dice
        if length < 4 or not dice.chance(self.oddity / 2):
            return [Digit(variable, length)]
        part, pad = dice.choice([2, 3, 4, 8, 16]), dice.choice([1, 2, 8] if length > 16 else [1])
        high = Digit(f"{variable} floordiv {part}", -(-length // part))
        padded = Digit(f"{variable} - {pad}", length - pad - dice.choice([0, pad]), True)
        window = Digit(f"{variable} floordiv {part} + {variable} mod {part} - 1", high.extent, True)
        return dice.weighted((3, [padded]), (2, [high, Digit(f"{variable} mod {part}", part)]),
                             (1, [Digit(f"{length - 1} - {variable}", length)]),
                             (may_repeat, [high]), (may_repeat, [window]), (may_repeat, []))

    def access(self, buffer: Buffer | None, block: Block, shape: Shape, is_ragged: bool = True,
               is_store: bool = False) -> str:
        """An access with its indices. The buffer grows to hold it. A store gets a new part."""
        dice = self.dice
        lengths = [(index.high + 1) * size for index, size in zip(block, (1, *shape))]
        for axis, size in enumerate(shape, 1):
            if is_ragged and dice.chance(0.3):
                is_odd = dice.chance(0.15 + self.oddity)
                lengths[axis] -= dice.randrange(0, size, 1 if is_odd else 8)
        batch, rows, columns = (
            self.digits(variable, length, not is_store) if is_ragged else [Digit(variable, length)]
            for variable, length in zip(("d0", "d1", "d2"), lengths))
        digits = batch + (columns + rows if dice.chance(0.35) else rows + columns)
        if dice.chance(self.oddity / 4):
            dice.shuffle(digits)
        # TMA and the widest loads need multiples of 16 bytes.
        unit = 128 // buffer.element.bits if buffer and not dice.chance(self.oddity) else 1
        offset = -(-buffer.length // unit) * unit if buffer and is_store else 0
        offset += dice.choice([0, 0, 0, 1, 2, 3]) * unit
        stride, terms, last = 2 if dice.chance(self.oddity / 6) else 1, [], offset
        for digit in reversed(digits):
            terms.append(f"({digit.expression}) * {stride}")
            last += (digit.extent - 1) * stride
            stride = (-(-stride * digit.extent // unit) + dice.choice([0, 0, 0, 1, 2])) * unit
        if buffer:
            buffer.length = max(buffer.length, last + 1)
        bounded = [digit for digit in digits if digit.is_bounded]
        results = [" + ".join([*terms, str(offset)]), *(digit.expression for digit in bounded)]
        under = f" under {[digit.extent for digit in bounded]}" if bounded else ""
        return (f"#tile.access<{lengths}, (d0, d1, d2) -> ({', '.join(results)}){under}>"
                f"[{', '.join(index.name for index in block)}]")
