"""check-structure.py ROOT prints each breach of the tree's rules, and fails if there is one."""
import re
import sys
from collections.abc import Iterator
from pathlib import Path

# A file includes only from its own layer and those before it. "passes" is passes/*.*.
LAYERS = ["support", "dialect", "targets", "passes/common", "passes/analysis", "passes/planning",
          "passes/arithmetic", "passes/import", "passes/fuse", "passes/tile", "passes/schedule",
          "passes/distribute", "passes", "harness", "api", "cmd"]

# TMA, mbarrier and warpgroup are the field's words for mechanisms, which any target may offer.
VENDOR_WORD = re.compile(
    r"amd\w*|nvidia|nvptx|nvvm|nvgpu|rocdl|cuda|hip|hsa\w*|ptx\w*|sass"
    r"|gfx\d\w*|sm_?\d\d\w*|[cr]dna\d?|hopper|ampere|blackwell|[ah][12]00|mi\d\d\dx?"
    r"|mfma|wmma|wgmma|(ld|st)matrix|setmaxnreg|dpp|permlane\w*|lds", re.IGNORECASE)
VENDOR_INSTRUCTION = re.compile(
    r"\b(cp\.async|mma\.sync|bar\.sync|s_waitcnt|s_barrier|ds_(read|write)\w*|v_[a-z]+_\w+)")


def lines_of(root: Path, folders: list[str]) -> Iterator[tuple[str, str]]:
    for folder in folders:
        for path in sorted((root / folder).rglob("*")):
            if path.is_file():
                for number, line in enumerate(path.read_text().splitlines(), 1):
                    yield f"{path.relative_to(root)}:{number}", line


def vendor_names(root: Path) -> Iterator[str]:
    for place, line in lines_of(root, ["passes", "dialect"]):
        # The words of `isWgmma` and of `use_mfma` count too.
        words = re.findall(r"\w+", line) + re.findall(r"[A-Z]?[a-z]+\d*|[A-Z]+\d*(?![a-z])", line)
        names = [word for word in words if VENDOR_WORD.fullmatch(word)]
        names += [match[0] for match in VENDOR_INSTRUCTION.finditer(line)]
        if names:
            yield f"{place}: names {names[0]}, which belongs in targets/"


def layer_of(path: str) -> int | None:
    parts = path.split("/")
    name = "/".join(parts[:2]) if parts[0] == "passes" and len(parts) > 2 else parts[0]
    return LAYERS.index(name) if name in LAYERS else None


def upward_includes(root: Path) -> Iterator[str]:
    for place, line in lines_of(root, [layer for layer in LAYERS if "/" not in layer]):
        if include := re.match(r'\s*#?include "([^"]+)"', line):
            own, other = layer_of(place), layer_of(include[1])
            if own is None:
                yield f"{place}: is in a folder that has no place among the layers"
            elif other is not None and other > own:
                yield f"{place}: includes {include[1]}, of a later layer"


def untested_passes(root: Path) -> Iterator[str]:
    tests = [*root.glob("testsuites/lit/**/*.mlir"), *root.glob("testsuites/lit/**/*.test")]
    # A flag in quotes is only part of a message that the test looks for.
    flags = {flag for path in tests
             for command in re.findall(r"\bRUN:.*", path.read_text())
             for flag in re.findall(r"--[\w-]+", re.sub(r"'.*?'", "", command))}
    for path in sorted(root.glob("passes/*/Passes.td")):
        for kind, name in re.findall(r'\bdef \w+\s*:\s*(\w+)<\s*"([^"]+)"', path.read_text()):
            flag = f"--tile-{name}" if kind == "TilePass" else f"--{name}"
            if flag not in flags:
                yield f"{path.relative_to(root)}: no RUN line names {flag}"


def main() -> None:
    root = Path(sys.argv[1])
    breaches = [*vendor_names(root), *upward_includes(root), *untested_passes(root)]
    print("\n".join(breaches))
    sys.exit(bool(breaches))


if __name__ == "__main__":
    main()
