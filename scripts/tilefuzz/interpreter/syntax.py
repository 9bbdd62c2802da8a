"""MLIR's generic form, which chert-opt prints with one op a line, as a tree."""
import re
from dataclasses import dataclass, field
from typing import Iterator

from ..elements import ELEMENTS, Element
from .errors import Unknown

HEAD = re.compile(r'(?:(%\w+)(?::(\d+))? = )?"([\w.]+)"\(([^)]*)\)(?: <\{(.*)\}>)?(.*)')
TAIL = re.compile(r"(?: \{(.*)\})? : \(([^)]*)\) -> \(?([^)]*)\)?")


@dataclass
class Block:
    # The type of each, by name.
    arguments: dict[str, str] = field(default_factory=dict)
    ops: list["Op"] = field(default_factory=list)


@dataclass
class Op:
    name: str
    operands: list[str]
    attributes: dict[str, str]
    results: dict[str, str] = field(default_factory=dict)
    operand_types: list[str] = field(default_factory=list)
    # Each region is one block.
    regions: list[Block] = field(default_factory=list)

    @property
    def type(self) -> str:
        (only,) = self.results.values()
        return only

    def walk(self) -> Iterator["Op"]:
        yield self
        for block in self.regions:
            for op in block.ops:
                yield from op.walk()

    def only(self, name: str) -> "Op":
        found = [op for op in self.walk() if op.name == name]
        if len(found) != 1:
            raise Unknown(f"a program with {len(found)} of {name}")
        return found[0]


def split(text: str) -> list[str]:
    """At the commas outside brackets and strings."""
    depth, cuts = 0, [-1]
    for token in re.finditer(r'"[^"]*"|->|[][(){}<>,]', text):
        depth += (token[0] in "([{<") - (token[0] in ")]}>")
        if token[0] == "," and depth == 0:
            cuts.append(token.start())
    parts = (text[begin + 1:end].strip() for begin, end in zip(cuts, cuts[1:] + [len(text)]))
    return [part for part in parts if part]


def named(text: str | None, separator: str = " = ") -> dict[str, str]:
    return dict(part.partition(separator)[::2] for part in split(text or ""))


def element_of(type: str) -> Element:
    name = re.sub(r"^(?:tensor|memref)<(?:\d+x)*(\w+)>$", r"\1", type)
    if name not in ELEMENTS:
        raise Unknown(f"the type {type}")
    return ELEMENTS[name]


def shape_of(type: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"(\d+)x", type)))


def parse_op(line: str, lines: Iterator[str]) -> Op:
    if not (head := HEAD.fullmatch(line)):
        raise Unknown(f"the line {line}")
    result, count, name, operands, properties, rest = head.groups()
    op = Op(name, split(operands), named(properties))
    if rest == " ({":
        op.regions.append(Block())
        while not (line := next(lines)).startswith("})"):
            if line == "}, {":
                op.regions.append(Block())
            elif line.startswith("^bb0"):
                op.regions[-1].arguments = named(line[len("^bb0("):-len("):")], ": ")
            else:
                op.regions[-1].ops.append(parse_op(line, lines))
        rest = line[2:]
    if not (tail := TAIL.fullmatch(rest)):
        raise Unknown(f"the line {line}")
    op.attributes |= named(tail[1])
    op.operand_types = split(tail[2])
    op.results = {f"{result}#{number}" if count else result: type
                  for number, type in enumerate(split(tail[3]))}
    return op


def parse(text: str) -> Op:
    lines = (line.strip() for line in text.splitlines())
    return parse_op(next(lines), lines)


def unparse(op: Op) -> str:
    def block_text(block: Block) -> str:
        arguments = ", ".join(map(": ".join, block.arguments.items()))
        label = f"^bb0({arguments}):\n" if block.ops or arguments else ""
        return "{\n" + label + "".join(map(unparse, block.ops)) + "}"

    results = f"{min(op.results).partition('#')[0]}:{len(op.results)} = " if op.results else ""
    regions = f" ({', '.join(map(block_text, op.regions))})" if op.regions else ""
    attributes = ", ".join(f"{name} = {value or 'unit'}" for name, value in op.attributes.items())
    return (f'{results}"{op.name}"({", ".join(op.operands)}){regions} {{{attributes}}} : '
            f'({", ".join(op.operand_types)}) -> ({", ".join(op.results.values())})\n')
