"""The text of a kernel as it grows, and the values that are in scope."""
import random
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Iterator, TypeVar

from ..elements import Element

T = TypeVar("T")
Shape = tuple[int, int]


class Dice(random.Random):
    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def weighted(self, *options: tuple[float, T]) -> T:
        return self.choices([each for _, each in options], [weight for weight, _ in options])[0]


@dataclass(frozen=True)
class Scalar:
    """An i32 from 0 to `high`."""
    name: str
    high: int
    type = "i32"


@dataclass(frozen=True)
class Tile:
    """Whole numbers of a magnitude up to `bound`."""
    name: str
    shape: Shape
    element: Element
    bound: int
    is_stage: bool = False

    @property
    def type(self) -> str:
        kind = "memref" if self.is_stage else "tensor"
        return f"{kind}<{self.shape[0]}x{self.shape[1]}x{self.element}>"


Value = Scalar | Tile


def names(values: list[Value]) -> str:
    return ", ".join(value.name for value in values)


def types(values: list[Value]) -> str:
    return ", ".join(value.type for value in values)


def braced(lines: list[str]) -> str:
    return "{\n" + "".join(f"  {part}\n" for line in lines for part in line.splitlines()) + "}"


@dataclass
class Scope:
    # In a loop's body, a scalar that is different in each step.
    counter: Scalar | None = None
    is_stage: bool = False
    lines: list[str] = field(default_factory=list)
    scalars: list[Scalar] = field(default_factory=list)
    tiles: list[Tile] = field(default_factory=list)


class Writer:
    """An op with regions is written once they are complete. So a line that is added to an outer
    scope meanwhile comes before that op."""

    def __init__(self) -> None:
        self.scopes = [Scope()]
        self.count = 0

    def name(self) -> str:
        self.count += 1
        return f"%v{self.count}"

    def write(self, line: str) -> None:
        self.scopes[-1].lines.append(line)

    def define(self, op: str) -> str:
        name = self.name()
        self.write(f"{name} = {op}")
        return name

    def offer(self, *values: Value) -> None:
        """Lets later ops use the values."""
        self.scopes[-1].tiles += [value for value in values if isinstance(value, Tile)]
        self.scopes[-1].scalars += [value for value in values if isinstance(value, Scalar)]

    def tiles(self, stages: bool = False) -> list[Tile]:
        return [tile for scope in self.scopes for tile in scope.tiles if tile.is_stage == stages]

    def scalars(self) -> list[Scalar]:
        return [scalar for scope in self.scopes for scalar in scope.scalars]

    def counters(self) -> list[Scalar]:
        return [scope.counter for scope in self.scopes if scope.counter]

    @contextmanager
    def region(self) -> Iterator[Scope]:
        self.scopes.append(Scope())
        yield self.scopes[-1]
        self.scopes.pop()

    @contextmanager
    def outside(self, depth: int) -> Iterator[None]:
        """Writes to the scope that has `depth` scopes around it."""
        scopes, self.scopes = self.scopes, self.scopes[:depth + 1]
        yield
        self.scopes = scopes
