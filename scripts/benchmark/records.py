"""What is to be measured, and what was."""
import json
import shlex
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

VERSION = 1
DEFAULT, TUNED = "default", "tuned"
# Peers that are no library.
STATIC, MEMORY = "chert, static", "the memory"

# What the drawn graphs and their PyTorch functions agree on.
EPSILON, NORM_GROUPS, GROUP, FP8_LARGEST = 1e-5, 32, 128, 448
# A drawn graph's first line is this, and its recipe as JSON.
RECIPE_MARK = "// scripts/bench: "


def has_mask(words: list[str]) -> bool:
    """Other than a causal one."""
    return any(word.lstrip("-") in ("causal_window", "packed_lengths") for word in words)


class BenchError(Exception):
    pass


class Fill(NamedTuple):
    """An input's random values are uniform from `low` to below `high`."""
    low: float
    high: float
    # Each index of each axis but the last then has a random factor from 0.5 to 1.5.
    is_uneven: bool = False


@dataclass
class Recipe:
    """What the benchmark must know of a drawn graph, beyond its name and its arguments' types."""
    operations: int = 0
    fills: list[Fill] = field(default_factory=list)
    # Keyword arguments of its PyTorch function.
    options: dict[str, int] = field(default_factory=dict)

    def line(self) -> str:
        return RECIPE_MARK + json.dumps(asdict(self))


@dataclass
class Entry:
    """One contender on one problem: chert with some tuning configuration, or a peer."""
    name: str
    microseconds: float | None = None
    # Against the reference, in the Frobenius norm.
    relative_error: float | None = None
    perf_config: str = ""
    # What ptxas says of registers, spills and lost performance.
    remarks: str = ""
    failure: str = ""
    # Counted for chert alone.
    launches: int = 0


@dataclass
class Variant:
    entry: Entry
    # As `chert-translate --emit=json` gives it.
    launch_plan: dict[str, Any] = field(default_factory=dict)
    # The compiled program.
    text: bytes = b""


@dataclass
class Problem:
    name: str
    group: str
    # For chert-gen.
    words: list[str]
    recipe: Recipe | None = None
    arch: str = "sm_90"
    with_peers: bool = True
    with_compiled_peers: bool = False
    trials: list[str] = field(default_factory=list)
    # In chert-gen's own spelling; empty for a graph.
    flags: list[str] = field(default_factory=list)
    variants: list[Variant] = field(default_factory=list)
    # With sizes at run time, its peer: the same problem compiled for just this run's.
    static: Variant | None = None
    # The peers that took a worker down, and how.
    lost_peers: dict[str, str] = field(default_factory=dict)

    def may_compile_peers(self) -> bool:
        """Only graphs and masks have such peers."""
        return self.with_peers and self.with_compiled_peers and (
            self.words[0].endswith(".mlir") or has_mask(self.words))

    def launch_plan(self) -> dict[str, Any]:
        """That of the first variant that compiled, if any did."""
        return next((each.launch_plan for each in self.variants if each.launch_plan), {})

    def source(self) -> str:
        return shlex.join(self.flags) or Path(self.words[0]).name


@dataclass
class Row:
    name: str
    group: str
    ours: list[Entry]
    peers: list[Entry] = field(default_factory=list)
    operations: float = 0
    # No kernel can take less: the greater of the times for the arithmetic and the traffic.
    floor_microseconds: float = 0
    # chert-gen's flags, or the name of a graph's file.
    source: str = ""

    def has_failed(self) -> bool:
        return any(entry.failure for entry in self.ours if entry.name in (DEFAULT, TUNED))

    def fastest_peer(self) -> Entry | None:
        timed = [peer for peer in self.peers if peer.microseconds]
        return min(timed, key=lambda peer: peer.microseconds or 0) if timed else None

    def ratio(self, name: str) -> float | None:
        """The fastest peer's time over ours."""
        peer = self.fastest_peer()
        time = next((entry.microseconds for entry in self.ours if entry.name == name), None)
        return peer.microseconds / time if peer and peer.microseconds and time else None


@dataclass
class Results:
    machine: str = ""
    rows: list[Row] = field(default_factory=list)
    # Of drawn problems.
    seed: int | None = None

    def caption(self) -> str:
        return self.machine + ("" if self.seed is None else f"; seed {self.seed}")

    def save(self, path: Path) -> None:
        path.write_text(json.dumps({"version": VERSION, **asdict(self)}, indent=1) + "\n")

    @staticmethod
    def load(path: Path) -> "Results":
        try:
            saved = json.loads(path.read_text())
            if saved["version"] != VERSION:
                raise BenchError(f"{path} has version {saved['version']}, not {VERSION}")
            for row in saved["rows"]:
                for side in ("ours", "peers"):
                    row[side] = [Entry(**entry) for entry in row[side]]
            return Results(saved["machine"], [Row(**row) for row in saved["rows"]],
                           saved.get("seed"))
        except (ValueError, KeyError, TypeError) as error:
            raise BenchError(f"{path} holds no results of this script: {error!r}") from error
