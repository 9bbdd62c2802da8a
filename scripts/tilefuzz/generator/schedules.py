"""The chips, and a random schedule that one of them takes."""
import subprocess
from dataclasses import dataclass

from .writer import Dice


@dataclass(frozen=True)
class Chip:
    name: str
    wave_size: int
    shared_bytes: int
    capabilities: frozenset[str]


def known_chips() -> dict[str, Chip]:
    table = subprocess.check_output(["chert-gen", "--list-archs"], text=True)
    rows = (line.split() for line in table.splitlines()[1:])
    return {name: Chip(name, int(wave), int(shared) * 1024, frozenset(capabilities))
            for name, wave, _, shared, *capabilities in rows}


@dataclass
class Schedule:
    # None leaves the kernel without a schedule.
    waves: tuple[int, int] | None = None
    loads: str = "registers"
    stages: int = 1
    ping_pong: bool = False
    cluster: int = 1
    occupancy: int = 1

    def attributes(self) -> str:
        if not self.waves:
            return ""
        return (f" attributes {{schedule = #rock.schedule<waves = {list(self.waves)}, "
                f"loads = {self.loads}, stages = {self.stages}, "
                f"ping_pong = {str(self.ping_pong).lower()}, cluster = {self.cluster}, "
                f"occupancy = {self.occupancy}>}}")

    def threads(self, chip: Chip) -> int:
        return self.waves[0] * self.waves[1] * chip.wave_size if self.waves else 256

    @property
    def splits_tiles(self) -> bool:
        """Whether warpgroups take alternate tiles, which only simple programs may ask for."""
        return self.loads == "tma" and self.ping_pong


WAVES = [(1, 1), (2, 1), (1, 2), (2, 2), (2, 2), (4, 1), (4, 1), (1, 4), (4, 2), (2, 4), (8, 1),
         (3, 1), (1, 3), (3, 2), (2, 3), (5, 1), (4, 4)]
WARPGROUPS = [(4, 1), (4, 1), (4, 1), (8, 1), (8, 1), (4, 2), (2, 2), (1, 4), (12, 1), (8, 2)]


def draw_schedule(dice: Dice, chip: Chip) -> Schedule:
    has = chip.capabilities.__contains__
    if dice.chance(0.1):
        return Schedule()
    if has("tensor_copies") and dice.chance(0.6):
        ping_pong = dice.chance(0.25)
        return Schedule((4, 1) if ping_pong else dice.choice(WARPGROUPS), "tma",
                        dice.randint(2, 4), ping_pong, cluster=dice.choice([1, 1, 2]))
    waves = dice.choice(WARPGROUPS if has("wgmma") and dice.chance(0.6) else WAVES)
    schedule = Schedule(waves, stages=dice.choice([1, 1, 2, 2, 3, 4]),
                        occupancy=dice.choice([1, 1, 1, 2]))
    if (has("direct_to_lds") or has("mma_sync")) and dice.chance(0.45):
        schedule.loads = "async_copy"
        schedule.stages = dice.choice([2, 2, 3, 3, 4, 5, 8]) if has("mma_sync") else 2
    schedule.ping_pong = has("ping_pong") and waves[0] * waves[1] % 2 == 0 and dice.chance(0.35)
    return schedule
