"""A whole module: a function that launches one random kernel."""
from ..elements import I1
from .control import Control
from .elementwise import limit_of
from .expressions import Expressions, accumulator_for
from .memory import Buffer, Memory
from .scalars import Scalars
from .schedules import Chip, Schedule, draw_schedule
from .style import Style
from .tiles import Tiles
from .writer import Dice, Scalar, Tile, Value, Writer, braced


def draw_grid(dice: Dice, schedule: Schedule) -> tuple[list[int], str]:
    """The extents, and the rest of the op's syntax. A cluster must divide rows and band."""
    extents = [dice.choice([1, 1, 1, 2]), dice.choice([1, 2, 2, 3]), dice.choice([1, 1, 2, 3])]
    if dice.chance(0.06):
        extents = [1, dice.randint(5, 7), dice.randint(3, 4)]
    extents[1] += extents[1] % schedule.cluster
    band = dice.choice([1, 1, 2, 3, 8]) * schedule.cluster
    is_uneven = schedule.cluster == 1 and dice.chance(0.15)
    return extents, f"band {band}{' uneven' * is_uneven}"


def initial_value(expressions: Expressions, is_first: bool) -> Tile:
    dice, style, tiles = expressions.dice, expressions.style, expressions.tiles
    shape, element = style.dot_shape(), accumulator_for(dice.choice(style.operand_types))
    if not is_first and dice.chance(1.5 * style.reductions):
        shape = dice.choice([(shape[0], 1), (shape[0], 1), (1, shape[1])])
    elif dice.chance(0.05 if is_first else 0.2) and not style.schedule.splits_tiles:
        shape, element = style.shape(), I1 if dice.chance(0.15) else style.any_type()
    if dice.chance(0.3) and (tile := expressions.earlier(shape)):
        return tiles.fitted(tile, element, limit_of(element))
    if dice.chance(0.65):
        return tiles.splat(dice.choice([0, 0, 0, 1]), shape, element)
    return tiles.fitted(expressions.draw(shape, 2), element, min(element.exact, 1000))


def write_body(control: Control) -> None:
    dice, style, expressions = control.dice, control.style, control.expressions
    count = dice.choice([1, 1, 2, 2, 3, 4])
    values: list[Value] = [initial_value(expressions, number == 0) for number in range(count)]
    for _ in range(1 if style.schedule.splits_tiles else dice.choice([1, 1, 1, 2])):
        values = dice.weighted((0.8, control.loop), (0.15, control.advance),
                               (style.branches, control.branch))(values)
    if dice.chance(style.early_stores):
        dice.choice([control.loop, control.branch])([])
    for tile in (value for value in values if isinstance(value, Tile)):
        if dice.chance(0.4):
            tile = expressions.changed(tile, style.any_type())
        if dice.chance(style.transposes):
            tile = control.tiles.transpose(tile)
        results = [tile]
        if dice.chance(style.reductions):
            results.append(expressions.reduced(tile, dice.randrange(2)))
        if dice.chance(style.register_operands / 2):
            results.append(expressions.draw(style.shape()))
        for result in results:
            keeps_type = result.element != I1 and dice.chance(0.6)
            control.tiles.store(result, result.element if keeps_type else style.stored_type(),
                                updates=dice.chance(0.15))


def module_text(memory: Memory, attributes: str, kernel_attributes: str, body: list[str]) -> str:
    def tensor(buffer: Buffer) -> str:
        return f"tensor<{buffer.length}x{buffer.element}>"

    inputs, results = memory.inputs, memory.results
    arguments = ", ".join(
        f"{each.name}: {tensor(each)} {{chert.range = [-{each.bound}, {each.bound}]}}"
        for each in inputs)
    returned = ", ".join(tensor(each) + " {rock.accumulate}" * each.is_updated for each in results)
    values, types = ", ".join(each.name for each in results), ", ".join(map(tensor, results))
    launch = (f"{values} = rock.launch @chert.kernels::@random"
              f"({', '.join(each.name for each in inputs)})"
              f" : ({', '.join(map(tensor, inputs))}) -> ({types})")
    parameters = ", ".join(f"{each.name}: {each.type}" for each in inputs + results)
    kernel = f"tile.kernel @random({parameters}){kernel_attributes} {braced(body)}"
    for buffer in inputs + results:
        kernel = kernel.replace(buffer.type, tensor(buffer).replace("tensor", "memref"))
    function = braced([launch, f"return {values} : {types}"])
    contents = [f"func.func @random({arguments}) -> ({returned}) {function}",
                f"module @chert.kernels {braced([kernel])}"]
    return f"module attributes {{{attributes}}} {braced(contents)}\n"


def generate(seed: int, chip: Chip) -> str:
    dice, writer = Dice(f"{seed} {chip.name}"), Writer()
    schedule = draw_schedule(dice, chip)
    style = Style(dice, chip, schedule)
    memory = Memory(dice, style.odd_accesses)
    extents, options = draw_grid(dice, schedule)
    grid = [Scalar(name, count - 1) for name, count in zip(("%batch", "%row", "%column"), extents)]
    with writer.region() as scope:
        writer.offer(*grid)
        tiles = Tiles(dice, writer, memory, Scalars(dice, writer, memory, grid))
        write_body(Control(Expressions(tiles, style)))
    label = "^bb0(%batch: i32, %row: i32, %column: i32):"
    writer.write(f"tile.grid {extents} {options} {braced([label, *scope.lines])}")
    # With few compute units, a persistent workgroup takes several tiles.
    units = f", rock.num_cu = {dice.randint(2, 4)}" if schedule.loads == "tma" else ""
    return module_text(memory, f'rock.arch = "{chip.name}"{units}', schedule.attributes(),
                       writer.scopes[0].lines)
