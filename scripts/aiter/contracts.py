"""How each family of aiter's assembly kernels is launched."""
import csv
import math
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

HEAD, QUERY_TILE = 128, 256


@dataclass(frozen=True)
class Pointer:
    name: str
    size: int


# Each fills the start of a slot of 16 bytes.
Slots = dict[int, Pointer | int | float]


@dataclass
class Call:
    grid: tuple[int, int, int]
    threads: int
    slots: Slots

    def options(self, given: frozenset[str] = frozenset()) -> list[str]:
        """For chert-run. The pointers that are not `given` as tensors get zeros."""
        words = ["--grid", ",".join(map(str, self.grid)), "--block", str(self.threads)]
        for offset, value in self.slots.items():
            if isinstance(value, Pointer):
                text = f"tensor:{value.name}" if value.name in given else f"buffer:{value.size}"
            else:
                text = f"f32:{value!r}" if isinstance(value, float) else f"u32:{value % 2**32}"
            words += ["--arg", f"{offset}={text}"]
        return words


def in_slots(first: int, *values: Pointer | int | float) -> Slots:
    return {first + 16 * number: value for number, value in enumerate(values)}


def padded(count: int, unit: int) -> int:
    return math.ceil(count / unit) * unit


def attention(batch: int, heads_q: int, heads_kv: int, seq: int, causal: int, **_: int) -> Call:
    """The tensors are [batch, position, head, 128] in bf16."""
    def strides(heads: int) -> tuple[int, int, int]:
        return 2 * HEAD * heads, 2 * HEAD, 2 * HEAD * heads * seq

    wide, narrow = strides(heads_q), strides(heads_kv)
    tiles = math.ceil(seq / QUERY_TILE)
    is_plain = not causal or (seq <= 16384 and heads_q % 8 == 0)
    slots = in_slots(0, Pointer("o", batch * wide[2]), Pointer("q", batch * wide[2]),
                     Pointer("k", batch * narrow[2]), Pointer("v", batch * narrow[2]),
                     Pointer("lse", 4 * batch * heads_q * seq), HEAD**-0.5, seq, wide[0],
                     QUERY_TILE * wide[0], *wide[1:], heads_q // heads_kv, *narrow,
                     5 if is_plain else 3, 0, seq, HEAD, HEAD, heads_q, *narrow, *wide)
    return Call((math.ceil(tiles / 2) if causal else tiles, heads_q, batch), 512,
                slots | {464: 4 * seq})


def gemm_slots(family: str, m: int, n: int, k: int) -> Slots:
    bits = {"bf16": 16, "mxfp4": 4}.get(family, 8)
    d = Pointer("d", 2 * padded(m, 32) * n)
    a, b = Pointer("a", m * k * bits // 8), Pointer("b", n * k * bits // 8)
    if family == "bf16":
        return {0: d, 96: 2 * n, 128: 2 * n, 160: 2 * k, 192: 2 * k,
                **in_slots(32, a, b, 1.0, 0.0), **in_slots(224, m, n, k, 1, 1)}
    if family == "mxfp4":
        strides: Slots = {128: n, 160: k, 192: k, 304: k // 32, 336: k // 32}
        return (strides | in_slots(0, d) | in_slots(32, a, b, 1.0, 0.0)
                | in_slots(224, m, n, k, Pointer("a_scales", padded(m, 256) * k // 32),
                           Pointer("b_scales", padded(n, 256) * k // 32)))
    rows, columns = (m, n) if family == "i8" else (m * k // 128, n // 128 * k // 128)
    slots = in_slots(0, d, a, b, Pointer("a_scales", 4 * rows), Pointer("b_scales", 4 * columns),
                     Pointer("bias", 4 * n), m, n, k, k, k, 2 * n, 1)
    return slots | (in_slots(208, m, n // 128, k // 128) if family == "fp8" else {})


@dataclass(frozen=True)
class Kernel:
    file: str
    path: str
    commit: str

    @property
    def arch(self) -> str:
        return self.file.partition("_")[0]

    @property
    def family(self) -> str:
        marks = {"fwd": "attention", "f4gemm": "mxfp4", "fp8gemm": "fp8", "I8gemm": "i8"}
        return marks.get(self.file.split("_")[1], "bf16")

    @property
    def tile(self) -> tuple[int, int]:
        rows, columns = re.findall(r"_(\d+)x(\d+)[_.]", self.file)[-1]
        return int(rows), int(columns)

    def call(self, sizes: dict[str, int]) -> Call:
        if self.family == "attention":
            return attention(**sizes)
        grid = math.ceil(sizes["n"] / self.tile[1]), math.ceil(sizes["m"] / self.tile[0]), 1
        return Call(grid, 256, gemm_slots(self.family, **sizes))

    def extract(self, clone: Path, folder: Path) -> Path:
        """The object as it was when its timings were published."""
        target = folder / Path(self.file).name
        if not target.exists():
            shown = ["git", "-C", str(clone), "show", "--end-of-options",
                     f"{self.commit}:{self.path}"]
            target.write_bytes(subprocess.run(shown, check=True, stdout=subprocess.PIPE).stdout)
        return target


@dataclass
class Timing:
    kernel: Kernel
    compute_units: int
    sizes: dict[str, int]
    microseconds: float

    def __str__(self) -> str:
        return " ".join(f"{name}={size}" for name, size in self.sizes.items())


def read_timings(path: Path) -> list[Timing]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        return [Timing(Kernel(row["file"], row["object_path"], row["object_commit"]),
                       int(row["compute_units"]),
                       {name: int(size)
                        for name, size in re.findall(r"(\w+)=(\d+)", row["problem"])},
                       float(row["time_us"]))
                for row in csv.DictReader(file, delimiter="\t")]
