"""What one program is mostly made of.

Each program favours a few features and lacks others. An even mix of all would seldom give the tidy
loops that pipelining, TMA and ping-pong apply to.
"""
from ..elements import BF16, F16, F32, F64, FP8, I8, I16, I32, I64, Element
from .schedules import Chip, Schedule
from .writer import Dice, Shape

DOT_LENGTHS = [16, 16, 16, 32, 32, 32, 32, 48, 64, 64, 64, 64, 80, 96, 128, 128, 256]
ODD_LENGTHS = [1, 2, 3, 5, 8, 17, 24, 33, 40, 70]
MOST_ELEMENTS_IN_LANE = 64
# The compiler unrolls a tile's work, so these bound its time.
MOST_WORK_IN_LANE = 700


class Style:
    def __init__(self, dice: Dice, chip: Chip, schedule: Schedule) -> None:
        self.dice, self.chip, self.schedule = dice, chip, schedule

        # One plain loop of chained dots, which the compiler overlaps if they are asynchronous.
        self.is_attention = not schedule.splits_tiles and dice.chance(
            0.3 if schedule.loads == "tma" else 0.05)

        def rate(*choices: float) -> float:
            return 0 if schedule.splits_tiles or self.is_attention else dice.choice(choices)

        # Aligned tiles of the usual types and sizes, which asynchronous copies can bring.
        self.is_tidy = self.is_attention or dice.chance(
            0.3 if schedule.loads == "registers" else 0.8)
        self.odd_accesses = dice.choice([0, 0, 0.05] if self.is_tidy else [0.1, 0.2, 0.6])
        self.register_operands = rate(0, 0, 0.2) if self.is_tidy else rate(0, 0.2, 0.4, 0.7)
        self.chains = 0.9 if self.is_attention else rate(0, 0.3, 0.9)
        self.inner_dots = rate(0.2, 0.5)
        self.computed_stages = rate(0, 0, 0, 0.2, 0.5)
        self.reductions = dice.choice([0, 0.3]) if self.is_attention else rate(0, 0.15, 0.4)
        self.transposes = rate(0, 0.1, 0.3)
        self.branches = rate(0, 0, 0.15, 0.3)
        self.inner_loops = rate(0, 0, 0.1, 0.3)
        self.odd_bounds = rate(0, 0.3, 0.8)
        self.early_stores = rate(0, 0, 0.2)
        self.row_ranges = dice.choice([0, 0, 0.3])
        self.reuse = dice.choice([0.1, 0.4, 0.7])
        self.dots = dice.weighted((0.5, 0), (1, 1), (2, 2), (2, 3), (4, 4), (3, 6))
        self.dots += self.is_attention

        self.operand_types = [self.draw_operand_type() for _ in range(dice.choice([1, 1, 2]))]
        self.threads = schedule.threads(chip)
        # Few lengths, so that tiles often fit each other.
        most = min(MOST_ELEMENTS_IN_LANE * self.threads, chip.shared_bytes // 8)
        fitting = [each for each in DOT_LENGTHS if each * 32 <= most
                   and not (self.is_tidy and each.bit_count() > 1)]
        self.rows = dice.choice(fitting)
        if "wgmma" in chip.capabilities and self.threads % 128 == 0 and dice.chance(0.8):
            self.rows = dice.choice([64, 64, 128])
        fitting = [each for each in fitting if each * max(each, self.rows) <= most]
        self.lengths = dice.choices(fitting, k=dice.choice([1, 2, 2]))
        self.lengths += [self.rows] * (self.rows ** 2 <= most)
        self.shared_bytes = chip.shared_bytes
        self.work = MOST_WORK_IN_LANE * self.threads

    def draw_operand_type(self) -> Element:
        if self.is_tidy:
            return self.dice.weighted((6, F16), (3, BF16), (1, I8))
        return self.dice.weighted((4, F16), (2, BF16), (2, F32), (3, I8), (0.2, F64), (0.2, I16),
                                  (3, self.dice.choice(FP8)))

    def any_type(self) -> Element:
        return self.dice.weighted((8, F32), (4, I32), (3, F16), (1.5, BF16), (1.5, I8), (0.7, I16),
                                  (0.5, I64), (0.5, F64))

    def stored_type(self) -> Element:
        return self.dice.choice(FP8) if self.dice.chance(0.05) else self.any_type()

    def length(self) -> int:
        return self.dice.choice(ODD_LENGTHS if self.dice.chance(0.15) else self.lengths)

    def dot_shape(self) -> Shape:
        rows = self.rows if self.dice.chance(0.8) else self.dice.choice(self.lengths)
        return rows, self.dice.choice(self.lengths)

    def shape(self) -> Shape:
        return self.dot_shape() if self.dice.chance(0.8) else (self.length(), self.length())

    def affords_dot(self, shape: Shape, depth: int, element: Element, in_loop: bool) -> bool:
        """Estimates its shared memory and code, and takes them from what is left."""
        has_unit = {"mfma", "wmma", "wgmma", "mma_sync"} & self.chip.capabilities
        is_lanewise = not has_unit or element in (F32, F64, I16) or depth % 16 != 0
        width = 8 if element == F64 else 4 if is_lanewise else 2
        buffers = 2 if self.schedule.loads == "tma" else self.schedule.stages if in_loop else 1
        size = (shape[0] + shape[1]) * depth * width * buffers
        work = shape[0] * shape[1] * (depth if is_lanewise else 1)
        if self.dots == 0 or size > self.shared_bytes or work > self.work:
            return False
        self.dots -= 1
        self.shared_bytes -= size
        self.work -= work
        return True
