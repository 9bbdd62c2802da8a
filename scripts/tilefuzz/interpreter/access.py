"""Where the elements of one tile of a #tile.access lie."""
import re
from typing import Any

import numpy as np

from ..elements import Array
from .errors import Unknown
from .syntax import split

ACCESS = re.compile(r"#tile\.access<\[(.*?)\], \(d0, d1, d2\) -> \((.*)\)(?: under \[(.*)\])?>")
PRODUCTS: dict[str, np.ufunc] = {"*": np.multiply, "floordiv": np.floor_divide, "mod": np.mod}


def evaluate(expression: str, variables: dict[str, Array]) -> Array:
    """Of an affine expression, by recursive descent."""
    tokens = [""] + re.findall(r"\w+|\S", expression)[::-1]

    def factor() -> Any:
        token = tokens.pop()
        if token == "-":
            return -factor()
        if token == "(":
            return total(")")
        if token not in variables and not token.isdigit():
            raise Unknown(f"the expression {expression}")
        return variables[token] if token in variables else int(token)

    def product() -> Any:
        value = factor()
        while tokens[-1] in PRODUCTS:
            value = PRODUCTS[tokens.pop()](value, factor())
        return value

    def total(end: str) -> Any:
        value = product()
        while tokens[-1] in ("+", "-"):
            value = value + product() if tokens.pop() == "+" else value - product()
        if tokens.pop() != end:
            raise Unknown(f"the expression {expression}")
        return value

    return np.asarray(total(""))


def locate(access: str, block: list[Array], tile: tuple[int, ...]) -> tuple[Array, Array]:
    """Each element's offset, and whether it exists."""
    if not (parts := ACCESS.fullmatch(access)):
        raise Unknown(f"the access {access}")
    exists = np.ones(tile, bool)
    variables = {}
    places = [np.array(0), np.arange(tile[0])[:, None], np.arange(tile[1])]
    for axis, (index, place, length) in enumerate(zip(block, places, map(int, split(parts[1])))):
        if not 0 <= index * place.size < length:
            raise Unknown(f"block {index} on axis {axis} of {access}")
        variables[f"d{axis}"] = index * place.size + place
        exists &= variables[f"d{axis}"] < length
    offsets, *others = (evaluate(result, variables) for result in split(parts[2]))
    for other, limit in zip(others, split(parts[3] or ""), strict=True):
        exists &= (other >= 0) & (other < int(limit))
    return np.broadcast_to(offsets, tile), exists
