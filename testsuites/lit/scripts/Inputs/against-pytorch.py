"""Holds the emulator's results on the problems of a list against the benchmark's references."""
import json
import struct
import sys
from pathlib import Path

import torch

from benchmark import graphs, programs, tensors
from benchmark.records import BenchError, Entry, Variant

tensors.DEVICE = "cpu"


def emulate(source, operands, arguments):
    """Gives the results for these operands, which take the place of those in a seeded run file."""
    run = bytearray(programs.call(["chert-run", "--device=emulator"], source).stdout)

    def contents(file, name):
        start = 8 + struct.unpack_from("<Q", file)[0]
        begin, end = json.loads(file[8:start])[name]["data_offsets"]
        return torch.frombuffer(file, dtype=torch.uint8, offset=start + begin, count=end - begin)

    for index, operand in enumerate(operands):
        contents(run, f"arg{index}").copy_(operand.contiguous().flatten().view(torch.uint8))
    run = bytearray(programs.call(["chert-run", "--device=emulator"], run).stdout)
    return [contents(run, f"result{index}").clone().view(tensors.TYPES[each["type"]])
            .view(each["shape"]) for index, each in enumerate(arguments[len(operands):])]


def check(problem):
    problem.arch = "gfx942"
    source = programs.generate(problem)
    problem.flags = programs.flags_of(source)
    plan = json.loads(programs.call(["chert-translate", "--emit=json"], source).stdout)
    problem.variants, arguments = [Variant(Entry("default"), plan)], plan["arguments"]

    workload = graphs.workload_of(problem)
    inputs = tensors.views(tensors.random_buffers(arguments, workload.fills), arguments, "input")
    expected = tensors.listed(workload.reference(*tensors.widened(workload.operands(*inputs))))
    results = [workload.result(each) for each in emulate(source, inputs, arguments)]
    tolerance = tensors.tolerance_of(arguments)
    error = tensors.relative_error(results, expected, tolerance)

    # Each input matters: with its elements out of place, the check must fail.
    for index, operand in enumerate(inputs):
        moved = inputs[:index] + [operand.roll(1)] + inputs[index + 1:]
        wrong = tensors.listed(workload.reference(*tensors.widened(workload.operands(*moved))))
        try:
            tensors.relative_error(results, wrong, tolerance)
        except BenchError:
            continue
        if operand.numel() > 1:
            print(f"{problem.name}: input {index} does not matter")
    print(f"{problem.name}: {error / tolerance:.2f} of the tolerance")


torch.manual_seed(0)
for each in programs.read_problems(Path(sys.argv[1])):
    check(each)
