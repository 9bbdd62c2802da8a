"""Tries one program with chert's tools, and says how that went."""
import os
import re
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from enum import Enum
from pathlib import Path

from . import tensor_files
from .interpreter.errors import Inexact, Unknown
from .interpreter.syntax import parse
from .judge import Judge

PROGRAM, CODE, INPUTS, RUN = "program.mlir", "code", "inputs.safetensors", "run.safetensors"
GENERIC = ["--mlir-print-op-generic", "--mlir-print-local-scope"]


class Kind(Enum):
    PASSED = "passed"
    FAILED = "failed"
    # The compiler gave status 2 and a located reason.
    REFUSED = "refused"
    # The interpreter found that the program has more than one right result.
    INEXACT = "inexact"
    # It does not verify, or the interpreter cannot run it. This counts as a failure.
    INVALID = "invalid"


@dataclass
class Outcome(Exception):
    kind: Kind
    reason: str = ""

    def __reduce__(self) -> tuple[type, tuple[Kind, str]]:
        return Outcome, (self.kind, self.reason)

    def __str__(self) -> str:
        return self.kind.value + f": {self.reason}".replace("\n", "\n  ") * bool(self.reason)

    @property
    def summary(self) -> str:
        """What outcomes with one cause tend to have in common."""
        return re.sub(r"(?<![a-z_\d])-?\d+", "N", self.reason.partition("\n")[0])


def errors_of(run: subprocess.CompletedProcess[str]) -> str:
    lines = [line for line in run.stderr.splitlines() if "note: running" not in line]
    return "\n".join(line[:300] for line in lines[:12])


def check_status(run: subprocess.CompletedProcess[str]) -> None:
    refusal = re.search(rf"^{PROGRAM}:\d+:\d+: error: (.*)", run.stderr, re.MULTILINE)
    if run.returncode == 2 and refusal:
        raise Outcome(Kind.REFUSED, refusal[1])
    if run.returncode != 0:
        raise Outcome(Kind.FAILED, f"{run.args[0]} gave status {run.returncode}: {errors_of(run)}")


def printed(text: str, *flags: str) -> str:
    """The program as chert-opt prints it."""
    run = subprocess.run(["chert-opt", *flags], input=text, capture_output=True, text=True)
    if run.returncode != 0:
        raise Outcome(Kind.INVALID, errors_of(run))
    return run.stdout


@dataclass
class Trial:
    compile_only: bool
    # For each tool.
    seconds: int

    def run_tool(self, folder: Path, *command: str) -> subprocess.CompletedProcess[str]:
        try:
            # A tool that crashes leaves a copy of its input in TMPDIR.
            return subprocess.run(command, cwd=folder, env=os.environ | {"TMPDIR": str(folder)},
                                  capture_output=True, text=True, errors="replace",
                                  timeout=self.seconds)
        except subprocess.TimeoutExpired:
            raise Outcome(Kind.FAILED, f"{command[0]} took over {self.seconds} s") from None

    def compile(self, folder: Path) -> None:
        check_status(self.run_tool(folder, "chert-translate", PROGRAM, "--emit=object", "-o", CODE))
        target = re.search(rb"^\.target (sm_\w+)", (folder / CODE).read_bytes(), re.MULTILINE)
        if target and shutil.which("ptxas"):
            check_status(self.run_tool(folder, "ptxas", "-arch", target[1].decode(), CODE))

    def run(self, folder: Path, judge: Judge) -> None:
        tensor_files.write(folder / INPUTS, judge.inputs)
        run = self.run_tool(folder, "chert-run", PROGRAM, "--inputs", INPUTS, "-o", RUN)
        # Gaps in a result give status 1 too. The run file says what it was, if there is one.
        if run.returncode != 1 or not (folder / RUN).exists():
            check_status(run)
        if faults := judge.faults(folder / RUN):
            raise Outcome(Kind.FAILED, "\n".join(faults))

    def attempt(self, text: str, keep: Path | None = None) -> Outcome:
        """The files of a failure are copied to the folder `keep`."""
        with tempfile.TemporaryDirectory(prefix="fuzz-tiles-") as name:
            folder = Path(name)
            (folder / PROGRAM).write_text(text)
            try:
                judge = Judge(parse(printed(text, *GENERIC)))
                if self.compile_only:
                    self.compile(folder)
                else:
                    self.run(folder, judge)
                return Outcome(Kind.PASSED)
            except Inexact as error:
                return Outcome(Kind.INEXACT, str(error))
            except Unknown as error:
                outcome = Outcome(Kind.INVALID, f"the interpreter cannot run {error}")
            except Outcome as early:
                outcome = early
            if keep and outcome.kind != Kind.REFUSED:
                shutil.copytree(folder, keep, dirs_exist_ok=True)
            return outcome
