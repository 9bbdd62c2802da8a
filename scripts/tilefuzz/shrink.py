"""Makes a failing program smaller, one edit at a time, while it fails in the same way."""
import copy
import re
from typing import Callable, Iterator

from .interpreter.syntax import Block, Op, parse, split, unparse
from .trial import GENERIC, Kind, Outcome, Trial, printed

KEPT = ("builtin.module", "func.func", "func.return", "rock.launch", "tile.kernel", "tile.grid",
        "tile.store", "tile.yield", "scf.yield")
Edit = Callable[[], object]


def blocks_of(root: Op) -> list[Block]:
    return [block for op in root.walk() for block in op.regions]


def rename(root: Op, names: dict[str, str]) -> None:
    for op in root.walk():
        op.operands = [names.get(name, name) for name in op.operands]


def used_names(root: Op) -> set[str]:
    return {name for op in root.walk() for name in op.operands}


def erase_dead_ops(module: Op) -> None:
    count = 0
    while count != (count := len(list(module.walk()))):
        used = used_names(module)
        for block in blocks_of(module):
            block.ops = [op for op in block.ops if op.name in KEPT or used & set(op.results)
                         or any(inner.name == "tile.store" for inner in op.walk())]


def remove_result(root: Op, op: Op, number: int) -> None:
    base = min(op.results).partition("#")[0]
    kept = [item for at, item in enumerate(op.results.items()) if at != number]
    op.results = {f"{base}#{at}": type for at, (_, type) in enumerate(kept)}
    rename(root, {old: new for (old, _), new in zip(kept, op.results)})


def remove_operand(op: Op, number: int) -> None:
    del op.operands[number], op.operand_types[number]


def remove_argument(block: Block, number: int) -> None:
    del block.arguments[list(block.arguments)[number]]


def remove_unused_buffers(module: Op) -> None:
    function, launch, kernel = map(module.only, ("func.func", "rock.launch", "tile.kernel"))
    (host,), (body,), used = function.regions, kernel.regions, used_names(kernel)
    for number, name in reversed(list(enumerate(body.arguments))):
        result = number - len(launch.operands)
        if name in used or (result >= 0 and len(launch.results) == 1):
            continue
        remove_argument(body, number)
        key, at = ("res_attrs", result) if result >= 0 else ("arg_attrs", number)
        if entries := split(function.attributes.get(key, "[]")[1:-1]):
            function.attributes[key] = f"[{', '.join(entries[:at] + entries[at + 1:])}]"
        if result >= 0:
            remove_operand(host.ops[-1], result)
            remove_result(module, launch, result)
        else:
            remove_operand(launch, number)
            remove_argument(host, number)
    kernel.attributes["function_type"] = f"({', '.join(body.arguments.values())}) -> ()"
    function.attributes["function_type"] = (
        f"({', '.join(launch.operand_types)}) -> ({', '.join(launch.results.values())})")


def edits_of_op(module: Op, block: Block, op: Op) -> Iterator[Edit]:
    def replace(ops: list[Op], names: dict[str, str]) -> None:
        at = block.ops.index(op)
        block.ops[at:at + 1] = ops
        rename(module, names)

    def inline(region: Block, arguments: list[str]) -> None:
        replace(region.ops[:-1], dict(zip(op.results, region.ops[-1].operands)))
        rename(module, dict(zip(region.arguments, arguments)))

    def stop_carrying(number: int) -> None:
        first = op.operands[3 + number]
        names = {list(op.results)[number]: first, list(op.regions[0].arguments)[1 + number]: first}
        rename(module, names)
        remove_operand(op, 3 + number)
        remove_operand(op.regions[0].ops[-1], number)
        remove_argument(op.regions[0], 1 + number)
        remove_result(module, op, number)

    def constant(name: str, type: str) -> Op:
        if not (tile := re.fullmatch(r"tensor<\d+x\d+x(\w+)>", type)):
            return Op("arith.constant", [], {"value": f"0 : {type}"}, {name: type})
        one = f"{'1' if tile[1].startswith('i') else '1.0'} : {tile[1]}"
        inner = f"%one{name[1:]}"
        body = [Op("arith.constant", [], {"value": one}, {inner: tile[1]}),
                Op("tile.yield", [inner], {}, {}, [tile[1]])]
        return Op("tile.map", [], {}, {name: type}, [], [Block({}, body)])

    if op.name == "tile.store":
        yield lambda: replace([], {})
    elif op.name == "scf.for":
        yield lambda: replace([], dict(zip(op.results, op.operands[3:])))
        yield lambda: inline(op.regions[0], op.operands[:1] + op.operands[3:])
        for number in reversed(range(len(op.results))):
            yield lambda: stop_carrying(number)
    elif op.name == "scf.if":
        for region in (region for region in op.regions if region.ops):
            yield lambda: inline(region, [])
    elif op.name == "tile.stage":
        if op.operands:
            yield lambda: replace([Op(op.name, [], {}, op.results, [], op.regions)], {})
    elif op.name not in KEPT + ("tile.constant", "arith.constant") and op.operands:
        yield lambda: replace([constant(min(op.results), op.type)], {})
        for name, type in zip(op.operands, op.operand_types):
            if type == op.type and op.name in ("tile.map", "tile.dot"):
                yield lambda: replace([], {min(op.results): name})


def edits(module: Op) -> Iterator[Edit]:
    """An edit must be called before the next is taken. Stores and late ops come first."""
    kernel = module.only("tile.kernel")
    owners = (op for op in kernel.walk() if op.name not in ("tile.map", "tile.reduce"))
    places = [(block, op) for owner in owners for block in owner.regions for op in block.ops[::-1]]
    for block, op in sorted(places, key=lambda place: place[1].name != "tile.store"):
        yield from edits_of_op(module, block, op)
    if "schedule" in kernel.attributes:
        yield lambda: kernel.attributes.pop("schedule")
    yield lambda: remove_unused_buffers(module)


def shrink(text: str, trial: Trial) -> str:
    def symptom(outcome: Outcome) -> tuple[object, str]:
        return outcome.kind, re.sub(r"\b(result|arg)\d+", "", outcome.summary)[:80]

    failure = trial.attempt(text)
    if failure.kind not in (Kind.FAILED, Kind.REFUSED):
        raise ValueError(f"there is no failure to shrink: {failure}")
    best, number = parse(printed(text, *GENERIC)), 0
    while True:
        module = copy.deepcopy(best)
        edit = next((edit for at, edit in enumerate(edits(module)) if at == number), None)
        if edit is None:
            return printed(unparse(best))
        edit()
        erase_dead_ops(module)
        if module != best and symptom(trial.attempt(unparse(module))) == symptom(failure):
            best = module
        else:
            number += 1
