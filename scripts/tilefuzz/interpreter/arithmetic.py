"""The scalar ops of arith and math, on whole arrays at once.

Every float must be a whole number that its type holds exactly. Then the order of a sum, a fused
multiply-add and spare precision change nothing, and a kernel has one right result.
"""
from typing import Any, Callable

import numpy as np

from ..elements import Array, Element
from .errors import Inexact, Unknown
from .syntax import Op, element_of


def remainder(x: Array, y: Array) -> Any:
    if np.any(y == 0):
        raise Unknown("a division by zero")
    return np.fmod(x, y)


def quotient(x: Array, y: Array) -> Any:
    return (x - remainder(x, y)) // y


Function = Callable[..., Any]
# An op on unsigned operands ends in "ui", or is uitofp.
MEANINGS: dict[str, Function] = {
    "addf addi": np.add, "subf subi": np.subtract, "mulf muli": np.multiply, "negf": np.negative,
    "divsi divui": quotient, "remsi remui": remainder,
    "maximumf maxnumf maxsi maxui": np.maximum, "minimumf minnumf minsi minui": np.minimum,
    "andi": np.bitwise_and, "ori": np.bitwise_or, "xori": np.bitwise_xor, "select": np.where,
    "extf truncf extsi extui trunci sitofp uitofp fptosi": np.asarray}
FUNCTIONS = {f"arith.{name}": each for names, each in MEANINGS.items() for name in names.split()}
FUNCTIONS |= {"math.absf": np.abs, "math.absi": np.abs, "math.fma": lambda x, y, z: x * y + z}

ORDERINGS: list[Function] = [np.less, np.less_equal, np.greater, np.greater_equal]
INTEGER_ORDERINGS: list[Function] = [np.equal, np.not_equal, *ORDERINGS, *ORDERINGS]
INTEGER_PREDICATES = dict(enumerate(INTEGER_ORDERINGS))
FIRST_UNSIGNED_PREDICATE = 6
# There is no NaN, so the ordered and the unordered ones agree.
FLOAT_ORDERINGS: list[Function] = [np.equal, *ORDERINGS[2:], *ORDERINGS[:2], np.not_equal]
FLOAT_PREDICATES = dict(enumerate(FLOAT_ORDERINGS, 1)) | dict(enumerate(FLOAT_ORDERINGS, 8))

DEFAULTS = {"fastmath": "#arith.fastmath<none>", "overflowFlags": "#arith.overflow<none>"}


def as_element(values: Any, element: Element) -> Array:
    """Integers wrap. A true i1 is -1."""
    if not element.is_float:
        spare = np.int64(64 - element.bits)
        return np.asarray(np.asarray(values).astype(np.int64) << spare >> spare)
    floats = np.asarray(values, np.float64)
    if not np.all((np.abs(floats) <= element.exact) & (floats == np.floor(floats))):
        raise Inexact(f"a value that {element} may round")
    return floats


def unsigned(values: Array, type: str) -> Array:
    return np.asarray(values.astype(np.uint64) & np.uint64((1 << element_of(type).bits) - 1))


def constant(text: str, element: Element) -> Any:
    literal = text.partition(" : ")[0]
    if literal in ("true", "false"):
        return literal == "true"
    if literal.startswith("0x"):
        return element.decode(int(literal, 16).to_bytes(element.bits // 8, "little"))[0]
    return float(literal) if element.is_float else int(literal)


def evaluate(op: Op, operands: list[Array]) -> Array:
    element = element_of(op.type)
    if op.name == "arith.constant":
        return as_element(constant(op.attributes["value"], element), element)
    function = FUNCTIONS.get(op.name)
    is_unsigned = op.name.endswith(("ui", "uitofp"))
    for name, value in op.attributes.items():
        if name == "predicate":
            number = int(value.partition(" : ")[0])
            is_integer = op.name == "arith.cmpi"
            function = (INTEGER_PREDICATES if is_integer else FLOAT_PREDICATES).get(number)
            is_unsigned = is_integer and number >= FIRST_UNSIGNED_PREDICATE
        elif DEFAULTS.get(name) != value:
            raise Unknown(f"{op.name} with {name} = {value}")
    if function is None:
        raise Unknown(f"the op {op.name}")
    if op.name == "arith.fptosi" and np.any(np.abs(operands[0]) > element.exact):
        raise Inexact(f"a float beyond {element}")
    if is_unsigned:
        operands = list(map(unsigned, operands, op.operand_types))
    with np.errstate(over="ignore"):
        return as_element(function(*operands), element)
