"""Loops and branches. Each takes a list of values and gives new ones of the same types."""
from dataclasses import replace

from ..elements import I32
from .elementwise import LARGEST_BOUND, Term, limit_of
from .expressions import Expressions
from .writer import Scalar, Tile, Value, braced, names, types

# What a loop's sums are taken to stay under. It is an estimate: the interpreter has the last word.
CARRIED_BOUND = LARGEST_BOUND // 8
MOST_SCOPES = 5


class Control:
    def __init__(self, expressions: Expressions) -> None:
        self.expressions, self.tiles, self.style = expressions, expressions.tiles, expressions.style
        self.dice, self.writer, self.scalars = self.tiles.dice, self.tiles.writer, self.tiles.scalars

    def renamed(self, value: Value) -> Value:
        """For the argument or result of a loop or a branch."""
        if isinstance(value, Scalar):
            return replace(value, name=self.writer.name())
        return replace(value, name=self.writer.name(),
                       bound=min(limit_of(value.element), CARRIED_BOUND))

    def yielded(self, values: list[Value]) -> None:
        values = [self.tiles.fitted(each, each.element, limit_of(each.element))
                  if isinstance(each, Tile) else each for each in values]
        if values:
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
        values = [self.tiles.fitted(each, each.element, limit_of(each.element))
                  if isinstance(each, Tile) else each for each in values]
        count = len(values)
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
        def kind(value: Value) -> object:
            return value.high if isinstance(value, Scalar) else value.type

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

    def rescaled(self, tile: Tile, plus: Tile | None = None) -> Tile:
        """As in an online softmax: each row times a factor, and perhaps plus a sum."""
        ops, element = self.tiles.ops, tile.element

        def body(terms: list[Term]) -> Term:
            result = ops.typed("mul", terms[0], ops.factor(terms[1], element), 2 * tile.bound)
            return ops.typed("add", result, terms[2], result.bound + plus.bound) if plus else result

        factors = self.expressions.draw((tile.shape[0], 1), 1)
        return self.tiles.map([tile, factors, *([plus] if plus else [])], tile.shape, body)

    def step(self, value: Value) -> Value:
        dice, expressions, scalars = self.dice, self.expressions, self.scalars
        if isinstance(value, Scalar):
            if dice.chance(self.style.reductions):
                other = scalars.from_tile(self.tiles.fitted(
                    expressions.reduction((1, 1), 1), I32, LARGEST_BOUND).name)
            else:
                other = scalars.any() if dice.chance(0.4) else scalars.constant(1)
            return scalars.wrapped(scalars.apply("addi", value.name, other.name), value.high)
        if dice.chance(0.05):
            return value
        has_room = 4 * value.bound <= limit_of(value.element)
        if has_room and value.shape[1] == 1 and dice.chance(2 * self.style.reductions):
            terms = expressions.draw((value.shape[0], self.style.length()), 1)
            terms = self.tiles.fitted(terms, value.element, 255)
            return self.rescaled(value, self.tiles.reduce(terms, 1, value.element, "add"))
        if has_room and dice.chance(self.style.reductions):
            value = self.rescaled(value)
        if dice.chance(0.85) and (tile := expressions.dot(value.shape, plus=value)):
            is_followed = dice.chance(self.style.reuse / 2) and not self.style.schedule.splits_tiles
            return (is_followed and expressions.dot(value.shape, plus=tile)) or tile
        inputs = dice.sample([value, expressions.draw(value.shape)], 2)
        return self.tiles.mix(inputs, value.shape, value.element, LARGEST_BOUND)
