"""Sizes that a program learns only at run time."""
import itertools
from collections.abc import Callable
from functools import reduce
from operator import add, mul
from typing import Any

OPERATIONS: dict[str, Callable[[int, int], int]] = {
    "+": add, "*": mul, "//": lambda a, b: a // max(b, 1), "max": max, "min": min}
# Of the fields that the benchmark reads, those that may hold an expression, and that list some.
SINGLE = ("bytes", "workspace_bytes", "grid")
LISTS = ("shape", "strides")


def given_sizes(flags: list[str]) -> dict[str, int]:
    return {name: int(number) for flag, value in itertools.pairwise(flags) if flag == "--size"
            for name, number in (each.split("=") for each in value.split(","))}


def static_flags(flags: list[str]) -> list[str]:
    """The same problem with the run's sizes written in. Both are in chert-gen's own spelling."""
    sizes, kept = given_sizes(flags), []
    for flag, word in itertools.pairwise(["", *flags]):
        if not {flag, word} & {"--size", "--dynamic"}:
            kept.append(str(sizes.pop(flag.lstrip("-"), word)))
    return kept + [word for name, size in sizes.items() for word in ("-" + name, str(size))]


def evaluated(plan: dict[str, Any], given: dict[str, int]) -> dict[str, Any]:
    """The JSON with a number for each expression and size, and without launches of no work."""
    sizes = {each["name"]: each["typical"] for each in plan.get("sizes", [])} | given

    def value(expression: Any) -> int:
        if isinstance(expression, list):
            return reduce(OPERATIONS[expression[0]], map(value, expression[1:]))
        return int(sizes.get(expression, expression))

    def visit(key: str, node: Any) -> Any:
        if key in SINGLE:
            return value(node)
        if isinstance(node, list):
            return [value(each) if key in LISTS else visit("", each) for each in node]
        return {name: visit(name, node[name]) for name in node} if isinstance(node, dict) else node

    result: dict[str, Any] = visit("", plan | {"sizes": []})
    return result | {"launches": [launch for launch in result["launches"] if launch["grid"]],
                     "sizes": sizes}
