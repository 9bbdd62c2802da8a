"""Modelled times on AMD's GPUs, through chert's command line."""
import json
from typing import Any

from .programs import call


def estimate(options: list[str], source: bytes = b"") -> dict[str, Any]:
    report: dict[str, Any] = json.loads(
        call(["chert-run", "--estimate", "--json", "-", *options], source).stdout)
    return report


def estimate_problem(flags: list[str]) -> dict[str, Any]:
    return estimate([], call(["chert-gen", *flags]).stdout)
