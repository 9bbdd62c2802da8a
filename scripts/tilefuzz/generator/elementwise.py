"""The scalar ops inside a tile.map or a tile.reduce, chosen so that no float is ever rounded."""
from dataclasses import dataclass
from math import isqrt

from ..elements import F32, I1, I32, Element
from .writer import Dice, Writer

# Leaves an f32 room for the sums of loops.
LARGEST_BOUND = 1 << 20
LARGEST_PRODUCT = 1 << 12
MODULI = [2, 3, 5, 7, 13, 31, 127, 251, 1021]


def limit_of(element: Element) -> int:
    return min(element.exact, LARGEST_BOUND)


@dataclass(frozen=True)
class Term:
    name: str
    element: Element
    bound: int


class Elementwise:
    def __init__(self, dice: Dice, writer: Writer) -> None:
        self.dice, self.writer = dice, writer

    def define(self, op: str, element: Element, bound: int) -> Term:
        return Term(self.writer.define(f"arith.{op}"), element, bound)

    def constant(self, value: int, element: Element) -> Term:
        literal = float(value) if element.is_float else value
        return self.define(f"constant {literal} : {element}", element, abs(value))

    def binary(self, op: str, x: Term, y: Term, bound: int) -> Term:
        return self.define(f"{op} {x.name}, {y.name} : {x.element}", x.element, bound)

    def typed(self, op: str, x: Term, y: Term, bound: int) -> Term:
        """`op` is add, sub, mul, max or min."""
        if op in ("max", "min"):
            suffix = self.dice.choice(["imumf", "numf"]) if x.element.is_float else "si"
        else:
            suffix = "f" if x.element.is_float else "i"
        return self.binary(op + suffix, x, y, bound)

    def fma(self, terms: list[Term], bound: int) -> Term:
        operands, element = ", ".join(term.name for term in terms), terms[0].element
        return Term(self.writer.define(f"math.fma {operands} : {element}"), element, bound)

    def compare(self, x: Term, y: Term) -> Term:
        order = self.dice.choice(["lt", "le", "gt", "ge"])
        op = "cmpf o" if x.element.is_float else "cmpi " + self.dice.choice("sssu")
        return self.define(f"{op}{order}, {x.name}, {y.name} : {x.element}", I1, 1)

    def select(self, condition: Term, x: Term, y: Term) -> Term:
        return self.binary(f"select {condition.name},", x, y, max(x.bound, y.bound))

    def cast(self, x: Term, to: Element) -> Term:
        source = x.element
        if source == to:
            return x
        if source.is_float and to.is_float:
            if source.bits == to.bits:
                return self.cast(self.cast(x, F32), to)
            op = "extf" if source.bits < to.bits else "truncf"
        elif source.is_float:
            op = "fptosi"
        elif to.is_float:
            op = "uitofp" if source == I1 else "sitofp"
        else:
            op = "trunci" if source.bits > to.bits else "extui" if source == I1 else "extsi"
        return self.define(f"{op} {x.name} : {source} to {to}", to, x.bound)

    def convert(self, x: Term, to: Element, limit: int = LARGEST_BOUND) -> Term:
        """Too large a value is replaced by a remainder, which unlike a clamp hides few errors."""
        limit = min(limit, limit_of(to))
        if x.element != I1 and (x.bound > limit or to == I1):
            if x.element.is_float or x.element.bits < 32:
                x = self.cast(x, I32)
            if to == I1:
                return self.cast(Term(x.name, x.element, 1), I1)
            modulus = self.dice.choice([each for each in MODULI if each <= limit + 1][-2:])
            x = self.binary("remsi", x, self.constant(modulus, x.element), modulus - 1)
        return self.cast(x, to)

    def combine(self, x: Term, y: Term, element: Element) -> Term:
        """Some function of both."""
        if element == I1:
            op = self.dice.choice(["xori", "xori", "andi", "ori"])
            return self.binary(op, self.convert(x, I1), self.convert(y, I1), 1)
        if (element.is_float and element.bits == 8) or self.dice.chance(0.1):
            element = F32 if element.is_float else I32
        op = self.dice.weighted((4, "add"), (3, "sub"), (1.5, "mul"), (0.5, "max"), (0.5, "min"),
                                (1, "select"))
        limit = limit_of(element) // 2
        if op == "mul":
            limit = isqrt(min(limit, LARGEST_PRODUCT))
        x, y = self.convert(x, element, limit), self.convert(y, element, limit)
        if op == "select":
            return self.select(self.compare(x, y), self.typed("sub", x, y, x.bound + y.bound), y)
        bounds = {"add": x.bound + y.bound, "sub": x.bound + y.bound, "mul": x.bound * y.bound}
        return self.typed(op, x, y, bounds.get(op, max(x.bound, y.bound)))

    def mix(self, terms: list[Term], element: Element) -> Term:
        """Some function of them all, in any type."""
        if len(terms) == 1:
            terms = [*terms, self.constant(self.dice.choice([-2, -1, 1, 3]), I32)]
        result = terms[0]
        for term in terms[1:]:
            result = self.combine(result, term, element)
        return result

    def factor(self, x: Term, element: Element) -> Term:
        """Stands for the factor by which a softmax rescales its sums. 0 would erase them."""
        one, other = self.constant(1, element), self.constant(self.dice.choice([-1, 2]), element)
        return self.select(self.convert(x, I1), one, other)
