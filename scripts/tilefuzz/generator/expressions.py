"""Draws a tile of a given shape from loads, maps, reductions, transposes, dots and earlier tiles.

Each is made for a use, so little of a program is dead.
"""
from dataclasses import replace

from ..elements import BF16, F16, F32, F64, FP8, I1, I32, Element
from .elementwise import LARGEST_BOUND, limit_of
from .style import Style
from .tiles import Tiles
from .writer import Scalar, Shape, Tile, Value, braced

# Below this many levels of ops, a tile is a load or an earlier tile.
DEEPEST = 3
GRID_DEPTH = 1


def accumulator_for(element: Element) -> Element:
    return F64 if element == F64 else F32 if element.is_float else I32


class Expressions:
    def __init__(self, tiles: Tiles, style: Style) -> None:
        self.tiles, self.style = tiles, style
        self.dice, self.writer, self.scalars = tiles.dice, tiles.writer, tiles.scalars

    def earlier(self, shape: Shape) -> Tile | None:
        found = [tile for tile in self.writer.tiles() if tile.shape == shape]
        return self.dice.choice(found) if found and not self.style.schedule.splits_tiles else None

    def alias(self, value: Value) -> Value:
        """Perhaps another tile of the same type, so that one value has several roles."""
        others = [tile for tile in self.writer.tiles() if tile.type == value.type]
        return self.dice.choice(others) if others and self.dice.chance(0.5) else value

    def scalar(self) -> Scalar:
        """One that no schedule can compute ahead of time."""
        tile = self.tiles.fitted(self.reduction((1, 1), 1), I32, LARGEST_BOUND)
        return self.scalars.from_tile(tile.name)

    def leaf(self, shape: Shape) -> Tile:
        tiles, element = self.tiles, self.style.stored_type()
        if self.dice.chance(0.2):
            return self.dice.choice([tiles.inside, tiles.index])(shape)
        if shape[0] * shape[1] <= 512 and self.dice.chance(0.06):
            return tiles.table(shape, element)
        return tiles.load(shape, element, 15)

    def draw(self, shape: Shape, level: int = 0) -> Tile:
        dice, style = self.dice, self.style
        if dice.chance(style.reuse) and (tile := self.earlier(shape)):
            return tile
        if level >= DEEPEST:
            return self.leaf(shape)
        if 1 in shape and dice.chance(2 * style.reductions):
            return self.reduction(shape, level)
        if dice.chance(style.transposes):
            return self.tiles.transpose(self.draw((shape[1], shape[0]), level + 1))
        if dice.chance(style.transposes / 5):
            return self.tiles.convert_layout(self.draw(shape, level + 1))
        if dice.chance(style.inner_dots):
            plus = self.earlier(shape) if dice.chance(0.3) else None
            if tile := self.dot(shape, level, plus):
                return tile
        if dice.chance(0.4):
            return self.leaf(shape)
        return self.changed(self.draw(shape, level + 1), style.any_type(), level=level + 1)

    def reduction(self, shape: Shape, level: int) -> Tile:
        axis = self.dice.choice([axis for axis in (0, 1) if shape[axis] == 1])
        length = self.style.length()
        source = self.draw((shape[0], length) if axis else (length, shape[1]), level + 1)
        return self.reduced(source, axis)

    def reduced(self, tile: Tile, axis: int) -> Tile:
        element = self.dice.weighted((6 * (tile.element not in FP8), tile.element),
                                     (4, self.style.any_type()), (0.5, I1))
        return self.tiles.reduce(tile, axis, element)

    def companion(self, tile: Tile, level: int) -> Value:
        """A further input for a map of the tile."""
        if self.dice.chance(self.style.reductions):
            return self.reduced(tile, 1 if self.style.is_attention else self.dice.choice([0, 1, 1]))
        if self.dice.chance(0.15):
            return self.scalars.any()
        rows, columns = tile.shape
        return self.draw(self.dice.weighted((5, tile.shape), (2, (rows, 1)), (2, (1, columns)),
                                            (0.5, (1, 1))), level + 1)

    def changed(self, tile: Tile, element: Element, limit: int = LARGEST_BOUND,
                level: int = 0) -> Tile:
        count = self.dice.choice([0, 1, 1, 2])
        inputs = [tile, *(self.companion(tile, level) for _ in range(count))]
        self.dice.shuffle(inputs)
        return self.tiles.mix(inputs, tile.shape, element, limit)

    def stage_body(self, shape: Shape, element: Element, limit: int, depth_axis: int) -> Tile:
        if not self.dice.chance(self.style.computed_stages):
            return self.tiles.load(shape, element, limit, depth_axis)
        inputs: list[Value] = [self.tiles.load(shape, self.style.stored_type(), 7, depth_axis)]
        for _ in range(self.dice.choice([0, 1, 1, 2])):
            part = self.dice.choice([shape, (shape[0], 1), (1, shape[1])])
            inputs.append(self.scalars.known() if self.dice.chance(0.2) else self.leaf(part))
        return self.tiles.mix(inputs, shape, element, limit)

    def stage(self, shape: Shape, element: Element, limit: int, depth_axis: int) -> Tile:
        scalars, rows = self.scalars, ""
        if self.dice.chance(self.style.row_ranges):
            begin = scalars.linear(3, self.dice.randint(-6, 2))
            end = scalars.linear(-5, shape[0] + self.dice.randint(-3, 9))
            rows = f" rows({begin}, {end})"
        with self.writer.region() as scope:
            scope.is_stage = True
            tile = self.stage_body(shape, element, limit, depth_axis)
        stage = replace(tile, name=self.writer.name(), is_stage=True)
        region = braced([*scope.lines, f"tile.yield {tile.name} : {tile.type}"])
        self.writer.write(f"{stage.name} = tile.stage{rows} : {stage.type} {region}")
        self.writer.offer(stage)
        return stage

    def weights(self, scores: Tile, element: Element, limit: int) -> Tile:
        """What stands between the two dots of attention."""
        if self.dice.chance(0.5):
            scores = self.changed(scores, scores.element, level=DEEPEST - 1)
        return self.tiles.fitted(scores, element, limit)

    def operand(self, shape: Shape, element: Element, depth_axis: int, level: int) -> Tile:
        dice = self.dice
        limit = min(limit_of(element), dice.choice([3, 15, 31]))
        alike = [tile for tile in self.writer.tiles(stages=True)
                 if (tile.shape, tile.element) == (shape, element)]
        if alike and dice.chance(self.style.reuse):
            return dice.choice(alike)
        depth = len(self.writer.scopes) - 1
        if depth_axis == 1 and level == 0 and dice.chance(self.style.chains):
            if scores := self.dot(shape, level + 1):
                return self.weights(scores, element, limit)
        is_hoisted = dice.chance(0.5 if level > 0 and depth_axis == 1 else 0.12)
        with self.writer.outside(dice.randint(GRID_DEPTH, depth) if is_hoisted else depth):
            if not dice.chance(self.style.register_operands / (1 if depth_axis else 2)):
                return self.stage(shape, element, limit, depth_axis)
            if dice.chance(0.2):
                return self.tiles.load(shape, element, limit, depth_axis)
            tile = self.dot(shape, level + 1) if dice.chance(0.5) else None
            tile = tile or self.draw(shape, level + 1)
            if dice.chance(0.4):
                return self.changed(tile, element, limit, level + 1)
            return self.tiles.fitted(tile, element, limit)

    def dot(self, shape: Shape, level: int = 0, plus: Tile | None = None) -> Tile | None:
        """None if the shape or the accumulator takes no dot, or the program has enough."""
        dice, style = self.dice, self.style
        elements = [each for each in style.operand_types
                    if not plus or accumulator_for(each) == plus.element]
        if shape[0] % 16 or shape[1] % 16 or not elements:
            return None
        element = dice.choice(elements)
        wanted = dice.choice([1, 4, 8, 20, 24] if dice.chance(0.06) else style.lengths)
        in_loop = bool(self.writer.counters())
        depth = next((each for each in (wanted, 16, 4)
                      if style.affords_dot(shape, each, element, in_loop)), None)
        if depth is None:
            return None
        other = element
        if element.is_float and dice.chance(0.3 if element in FP8 else 0.04):
            other = dice.choice([*FP8, F16, BF16])
        a = self.operand((shape[0], depth), element, 1, level)
        b = self.operand((depth, shape[1]), other, 0, level)
        plus = plus and self.tiles.fitted(plus, plus.element, 2 * LARGEST_BOUND)
        op = f"tile.dot {a.name}, {b.name}{f' plus {plus.name}' if plus else ''}"
        bound = a.bound * b.bound * depth + (plus.bound if plus else 0)
        return self.tiles.define(f"{op} : {a.type}, {b.type} ->", shape, accumulator_for(element),
                                 bound)
