"""Loops and branches. Each takes a list of values and gives new ones of the same types."""
from dataclasses import replace

from ..elements import Element
from .elementwise import LARGEST_BOUND, limit_of
from .expressions import Expressions
from .writer import Scalar, Shape, Tile, Value, braced, names, types

# What a loop's sums are taken to stay under. It is an estimate: the interpreter has the last word.
CARRIED_BOUND = LARGEST_BOUND // 8
MOST_SCOPES = 5


class Control:
    def __init__(self, expressions: Expressions) -> None:
        self.expressions, self.tiles, self.style = expressions, expressions.tiles, expressions.style
        self.dice, self.writer = expressions.dice, expressions.writer
        self.scalars = expressions.scalars

    def renamed(self, value: Value) -> Value:
        """For the argument or result of a loop or a branch."""
        if isinstance(value, Scalar):
            return replace(value, name=self.writer.name())
        return replace(value, name=self.writer.name(),
                       bound=min(limit_of(value.element), CARRIED_BOUND))

    def limited(self, values: list[Value]) -> list[Value]:
        return [self.tiles.fitted(each, each.element, limit_of(each.element))
                if isinstance(each, Tile) else each for each in values]

    def yielded(self, values: list[Value]) -> None:
        if values := self.limited(values):
            self.writer.write(f"scf.yield {names(values)} : {types(values)}")

    def write_results(self, values: list[Value], op: str) -> list[Value]:
        results = list(map(self.renamed, values))
        self.writer.write(f"{names(results)} = {op}" if results else op)
        self.writer.offer(*results)
        return results

    def bounds(self) -> tuple[str, int, int]:
        """The loop's range, and the least and the most that its counter can be."""
        dice, scalars = self.dice, self.scalars
        steps = dice.choice([1, 2, 3] if self.writer.counters() else [1, 2, 2, 3, 3, 4, 5, 6, 9])
        steps += 2 * self.style.is_attention
        if not dice.chance(self.style.odd_bounds):
            return "{} to {} step {}".format(*map(scalars.number, (0, steps, 1))), 0, steps - 1

        def bound(least: int, chance_of_run_time: float) -> tuple[str, int]:
            if not dice.chance(chance_of_run_time):
                return scalars.number(least), least
            scalar = scalars.any() if dice.chance(0.5) else scalars.from_memory()
            return scalars.apply("addi", scalar.name, least), least + scalar.high

        first = dice.choice([0, 0, 1, 2, -3])
        begin, _ = bound(first, 0.3)
        end, last = bound(first + dice.choice([-1, 0, 0, 1, steps, steps, steps]), 0.6)
        step, _ = bound(dice.choice([1, 1, 1, 2, 3]), 0.15)
        return f"{begin} to {end} step {step}", first, max(first, last - 1)

    def loop(self, values: list[Value]) -> list[Value]:
        values, count = self.limited(values), len(values)
        if self.dice.chance(self.style.odd_bounds / 2):
            values.append(self.scalars.any())
        order = self.dice.sample(range(len(values)), len(values))
        values = [values[at] for at in order]
        text, first, last = self.bounds()
        counter, arguments = self.writer.name(), list(map(self.renamed, values))
        with self.writer.region() as scope:
            from_zero = self.scalars.apply("subi", counter, first) if first else counter
            scope.counter = Scalar(from_zero, last - first)
            self.writer.offer(scope.counter, *arguments)
            self.yielded(self.swapped(self.advance(arguments)))
        pairs = ", ".join(f"{new.name} = {old.name}" for new, old in zip(arguments, values))
        carried = f" iter_args({pairs}) -> ({types(values)})" if values else ""
        results = self.write_results(
            values, f"scf.for {counter} = {text}{carried} : i32 {braced(scope.lines)}")
        return [results[order.index(at)] for at in range(count)]

    def swapped(self, values: list[Value]) -> list[Value]:
        """At times the values change places, or give way to others."""
        def kind(value: Value) -> object:
            return value.high if isinstance(value, Scalar) else value.type

        if self.dice.chance(0.1):
            return [self.expressions.alias(value) for value in values]
        if not self.dice.chance(0.25):
            return values
        rest = self.dice.sample(values, len(values))
        return [rest.pop(list(map(kind, rest)).index(kind(value))) for value in values]

    def branch(self, values: list[Value]) -> list[Value]:
        condition, regions = self.scalars.condition(), []
        for is_busy in self.dice.choice([(True, False), (True, True), (False, True)]):
            with self.writer.region() as scope:
                self.yielded(self.advance(values) if is_busy else self.swapped(values))
            regions.append(braced(scope.lines))
        results = f" -> ({types(values)})" if values else ""
        return self.write_results(values, f"scf.if {condition}{results} {' else '.join(regions)}")

    def advance(self, values: list[Value]) -> list[Value]:
        """The body of a loop or a branch."""
        dice, style, values = self.dice, self.style, list(values)
        if dice.chance(style.odd_bounds * style.reductions):
            self.expressions.scalar()
        waiting = dice.sample(range(len(values)), len(values))
        while waiting:
            may_nest = len(self.writer.scopes) < MOST_SCOPES
            nest = dice.weighted((may_nest * style.inner_loops, self.loop),
                                 (may_nest * style.branches, self.branch), (0.7, None))
            chosen = [waiting.pop() for _ in range(dice.randint(1, len(waiting)) if nest else 1)]
            given = [values[at] for at in chosen]
            for at, value in zip(chosen, nest(given) if nest else [self.step(given[0])]):
                values[at] = value
        if not values or dice.chance(style.early_stores):
            self.tiles.store(self.expressions.draw(style.shape(), 1), style.stored_type())
        return values

    def factors(self, shape: Shape, element: Element) -> Tile:
        return self.tiles.map([self.expressions.draw(shape, 1)], shape,
                              lambda terms: self.tiles.ops.factor(terms[0], element))

    def rescaled(self, tile: Tile) -> Tile:
        """As an online softmax does to its accumulator."""
        return self.tiles.map([tile, self.factors((tile.shape[0], 1), tile.element)], tile.shape,
                              lambda xs: self.tiles.ops.typed("mul", xs[0], xs[1], 2 * tile.bound))

    def running_sum(self, total: Tile) -> Tile:
        """Adds a reduction by a single op, which lets the compiler move its shuffles."""
        dice, tiles, element = self.dice, self.tiles, total.element
        axis, length = total.shape.index(1), dice.choice(self.style.lengths)
        shape = (total.shape[0], length) if axis else (length, total.shape[1])
        terms = self.expressions.draw(shape)
        inputs = [total, tiles.reduce(tiles.fitted(terms, element, 127), axis, element, "add")]
        bound = 2 * (total.bound + inputs[1].bound)
        if not element.is_float or dice.chance(0.4):
            return tiles.map(dice.sample(inputs, 2), total.shape,
                             lambda xs: tiles.ops.typed("add", xs[0], xs[1], bound))
        scaled, added = inputs if dice.chance(0.8) else inputs[::-1]
        inputs = [*dice.sample([scaled, self.factors(total.shape, element)], 2), added]
        return tiles.map(inputs, total.shape, lambda xs: tiles.ops.fma(xs, bound))

    def step(self, value: Value) -> Value:
        dice, expressions, scalars = self.dice, self.expressions, self.scalars
        if isinstance(value, Scalar):
            if dice.chance(self.style.reductions):
                other = expressions.scalar()
            else:
                other = scalars.any() if dice.chance(0.4) else scalars.constant(1)
            return scalars.wrapped(scalars.apply("addi", value.name, other.name), value.high)
        if dice.chance(0.05):
            return value
        has_room = 4 * value.bound <= limit_of(value.element)
        if has_room and 1 in value.shape and dice.chance(0.7):
            return self.running_sum(value)
        if has_room and dice.chance(self.style.chains / 2):
            value = self.rescaled(value)
        if dice.chance(0.92) and (tile := expressions.dot(value.shape, plus=value)):
            return (dice.chance(0.3) and expressions.dot(value.shape, plus=tile)) or tile
        inputs = dice.sample([value, expressions.draw(value.shape)], 2)
        return self.tiles.mix(inputs, value.shape, value.element, LARGEST_BOUND)
