"""Reads problems, and compiles them through chert's command line."""
import json
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import Executor
from dataclasses import replace
from pathlib import Path

from . import sizes
from .records import (DEFAULT, RECIPE_MARK, STATIC, TUNED, BenchError, Entry, Fill, Problem, Recipe,
                      Variant)

COMPILE_SECONDS = 120


def call(command: list[str], given: bytes = b"") -> "subprocess.CompletedProcess[bytes]":
    try:
        done = subprocess.run(command, input=given, capture_output=True, timeout=COMPILE_SECONDS)
    except subprocess.TimeoutExpired as error:
        raise BenchError(f"{command[0]} took over {COMPILE_SECONDS} s") from error
    if done.returncode != 0:
        raise BenchError(done.stderr.decode(errors="replace").strip() or f"{command[0]} failed")
    return done


def read_recipe(graph: Path) -> Recipe | None:
    """A graph that cannot be read is left for chert-gen to report, in its own row."""
    text = graph.read_text(errors="replace") if graph.is_file() else ""
    if not text.startswith(RECIPE_MARK):
        return None
    try:
        recipe = Recipe(**json.loads(text.splitlines()[0].removeprefix(RECIPE_MARK)))
        recipe.fills = [Fill(*fill) for fill in recipe.fills]
    except (ValueError, TypeError) as error:
        raise BenchError(f"{graph}:1: this is no recipe of the benchmark: {error}") from error
    return recipe


def read_problems(path: Path) -> list[Problem]:
    problems = []
    for number, line in enumerate(path.read_text(encoding="utf-8-sig").splitlines(), 1):
        if not line.strip() or line.startswith("#"):
            continue
        if line.count("\t") != 2:
            raise BenchError(f"{path}:{number}: expected name, group and problem between tabs")
        name, group, text = line.strip().split("\t")
        graph = path.parent / text
        problems.append(Problem(name, group, [str(graph)], read_recipe(graph))
                        if text.endswith(".mlir") else Problem(name, group, shlex.split(text)))
    return problems


def read_list(path: Path) -> list[Problem]:
    """The lines of a rocMLIR problem list in f16, without those that are then the same."""
    listed = call(["chert-gen", "--suite", str(path), "--arch", "sm_90"]).stdout.decode()
    untyped = re.sub(r" (-t|--fil_dtype|--in_dtype|--out_dtype) \S+", "", listed)
    return [Problem(f"{path.stem}-{number}", path.stem, shlex.split(line) + ["-t", "f16"])
            for number, line in enumerate(dict.fromkeys(untyped.splitlines()), 1)]


def assemble(ptx: bytes) -> str:
    """What ptxas says of it, if that is installed."""
    if not shutil.which("ptxas"):
        return ""
    with tempfile.TemporaryDirectory() as folder:
        source, cubin = Path(folder, "kernel.ptx"), Path(folder, "kernel.cubin")
        source.write_bytes(ptx)
        log = call(["ptxas", "-v", "-arch=sm_90a", str(source), "-o", str(cubin)]).stderr.decode()
        remarks = ["+".join(re.findall(r"Used (\d+) registers", log)) + " registers"]
        if spilled := sum(map(int, re.findall(r"(\d+) bytes spill stores", log))):
            remarks.append(f"{spilled} bytes spilled")
        remarks += dict.fromkeys(re.findall(r"Potential Performance Loss: .{0,100}", log))
        return "; ".join(remarks)


def generate(problem: Problem, *flags: str) -> bytes:
    return call(["chert-gen", *problem.words, "--arch", problem.arch, *flags]).stdout


def flags_of(source: bytes) -> list[str]:
    flags = re.search(rb'chert\.problem = "([^"]*)"', source)
    return shlex.split(flags[1].decode()) if flags else []


def compile_variant(problem: Problem, variant: Variant, options: list[str]) -> None:
    try:
        source = generate(problem)
        problem.flags = flags_of(source)
        binary = call(["chert-translate"] + options, source).stdout
        plan = json.loads(call(["chert-translate", "--emit=json"], binary).stdout)
        variant.launch_plan = sizes.evaluated(plan, sizes.given_sizes(problem.flags))
        variant.entry.perf_config = variant.launch_plan["perf_config"]
        variant.entry.launches = len(variant.launch_plan["launches"])
        ptx = call(["chert-translate", "--emit=object"], binary).stdout
        variant.text, variant.entry.remarks = binary, assemble(ptx)
    except BenchError as error:
        variant.entry.failure = str(error)


def compile_static(problem: Problem) -> None:
    if "--dynamic" in problem.flags and problem.with_peers:
        problem.static = Variant(Entry(STATIC))
        compile_variant(replace(problem, words=sizes.static_flags(problem.flags)), problem.static,
                        [])


def tune_all(problems: list[Problem], database: Path | None) -> None:
    if not database:
        raise BenchError("--tune needs --tuning-db")
    for problem in problems:
        source = generate(problem)
        report = call(["chert-run", "--tune", "--tuning-db", str(database)], source).stdout
        print(f"{problem.name}: {report.decode().strip()}", file=sys.stderr, flush=True)


def best_by_model(problem: Problem, count: int) -> list[str]:
    if count == 0:
        return []
    try:
        space = generate(problem, "--emit-tuning-space")
    except BenchError:
        return []  # The default variant fails too, and says why.
    return space.decode().split()[:count]


def compile_all(problems: list[Problem], top: int, database: Path | None, pool: Executor) -> None:
    jobs = []
    for problem, best in zip(problems, pool.map(best_by_model, problems, [top] * len(problems))):
        configs: dict[str, list[str]] = {DEFAULT: []}
        if database:
            configs[TUNED] = ["--tuning-db", str(database)]
        configs |= {config: ["--perf_config", config] for config in problem.trials + best}
        for name, words in configs.items():
            problem.variants.append(Variant(Entry(name)))
            jobs.append(pool.submit(compile_variant, problem, problem.variants[-1], words))
    for job in jobs:
        job.result()
    list(pool.map(compile_static, problems))
