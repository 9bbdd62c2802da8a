"""Modelled times on AMD's GPUs, through chert's command line."""
import json
import os
import re
from pathlib import Path
from typing import Any

from .programs import call


def use_built_tools() -> None:
    """With default configurations, whatever the user has tuned."""
    os.environ["PATH"] += os.pathsep + str(Path(__file__).resolve().parents[2] / "build/bin")
    os.environ.pop("CHERT_TUNING_DB", None)


def estimate(options: list[str], source: bytes = b"") -> dict[str, Any]:
    report: dict[str, Any] = json.loads(
        call(["chert-run", "--estimate", "--json", "-", *options], source).stdout)
    return report


def estimate_problem(flags: list[str]) -> dict[str, Any]:
    return estimate([], call(["chert-gen", *flags]).stdout)


def candidates(flags: list[str], count: int) -> list[str]:
    """The cost model's first choices, its best of each other kind, and some that it ranks lower.

    There are none unless the problem is one matmul.
    """
    fused = call(["chert-opt", "--chert-fuse"], call(["chert-gen", *flags]).stdout).stdout
    if fused.count(b"#rock.plan<") != 1:
        return []
    space = call(["chert-gen", *flags, "--emit-tuning-space"]).stdout.decode().split()
    numbers = r"(tile|waves)=\w+|(?<=stages=)\d|(?<=streamk=)\d+|(?<=split=)(?!1,)\d+"
    kinds = {re.sub(numbers, "", one): one for one in reversed(space[:100])}
    others = sorted(kinds.values(), key=space.index)[:count // 2]
    return list(dict.fromkeys([*space[:count // 3 + 1], *others, *space[7::11]]))[:count]
