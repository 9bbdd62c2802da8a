"""The inputs of a program, the results that it must give, and what is wrong with a run of it."""
import re
from pathlib import Path

import numpy as np

from . import tensor_files
from .elements import Array, Element
from .interpreter.errors import Unknown
from .interpreter.kernel import Buffer, run_kernel
from .interpreter.syntax import Op, element_of, named, shape_of, split

# For an argument with no `chert.range`, and for a result that is updated in place.
DEFAULT_RANGE = "[-3, 3]"


def attributes_of(function: Op, list_name: str, number: int) -> dict[str, str]:
    entries = split(function.attributes.get(list_name, "[]")[1:-1])
    return named(entries[number][1:-1]) if entries else {}


class Judge:
    """The program is one function that hands its arguments to one kernel, and returns its results.

    Inputs are whole numbers that depend on the program's text alone, so the text replays a run.
    """

    def __init__(self, module: Op) -> None:
        function, launch = module.only("func.func"), module.only("rock.launch")
        (body,) = function.regions
        if launch.operands != list(body.arguments) or body.ops[-1].operands != list(launch.results):
            raise Unknown("a function that does more than launch its kernel")
        self.inputs: dict[str, tuple[Element, Array]] = {}
        self.results: dict[str, tuple[Element, Buffer]] = {}
        buffers = []
        for number, type in enumerate(launch.operand_types):
            ends = attributes_of(function, "arg_attrs", number).get("chert.range")
            buffers.append(self.draw(f"arg{number}", type, ends))
        for number, type in enumerate(launch.results.values()):
            if "rock.accumulate" in attributes_of(function, "res_attrs", number):
                buffers.append(self.draw(f"initial{number}", type, None))
            else:
                buffers.append(self.buffer(type, np.zeros(np.prod(shape_of(type))), False))
            self.results[f"result{number}"] = element_of(type), buffers[-1]
        run_kernel(module.only("tile.kernel"), buffers)

    @staticmethod
    def buffer(type: str, values: Array, is_defined: bool) -> Buffer:
        return Buffer(values.astype(np.float64 if element_of(type).is_float else np.int64),
                      np.full(values.size, is_defined), np.zeros(values.size, bool))

    def draw(self, name: str, type: str, ends: str | None) -> Buffer:
        low, high = map(int, split((ends or DEFAULT_RANGE)[1:-1]))
        # NumPy promises that RandomState's numbers never change.
        random = np.random.RandomState(list(name.encode()))
        values = random.randint(low, high + 1, int(np.prod(shape_of(type))))
        self.inputs[name] = element_of(type), values
        return self.buffer(type, values, True)

    def faults(self, run_file: Path) -> list[str]:
        """chert-run fills results with a marker, and notes as a fault how many elements keep it."""
        tensors, metadata = tensor_files.read(run_file)
        noted = {key.removeprefix("chert.fault."): text for key, text in metadata.items()
                 if key.startswith("chert.fault.")}
        faults = []
        for name, (element, expected) in self.results.items():
            found = element.decode(tensors[name])
            wrong = np.flatnonzero(expected.defined & (found != expected.values))
            if wrong.size:
                faults.append(f"{name}: {wrong.size} of {expected.defined.sum()} elements are "
                              f"wrong; at {wrong[0]} is {found[wrong[0]]:g}, "
                              f"not {expected.values[wrong[0]]:g}")
            gaps = np.frombuffer(tensors[name], f"<u{element.bits // 8}")[~expected.defined]
            unwritten = 0
            if count := re.match(r"(\d+) elements were never written", noted.get(name, "")):
                unwritten = int(count[1])
                del noted[name]
            if unwritten != gaps.size or np.unique(gaps).size > 1:
                faults.append(f"{name}: {unwritten} elements were left unwritten, and the program "
                              f"has gaps of {gaps.size}")
        return faults + [f"{name}: {text}" for name, text in noted.items()]
