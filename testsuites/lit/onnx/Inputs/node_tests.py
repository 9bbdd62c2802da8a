"""Runs ONNX's own tests through chert-run, and holds the results against the stored ones.

usage: node_tests.py FOLDER... [chert-run's flags]

It prints each test that is refused although its ops are supported, the ops that are not, and the
counts. It fails if any result is wrong, or if chert crashes.
"""
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from os import cpu_count
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper

import files

# ONNX's own.
RELATIVE, ABSOLUTE = 1e-3, 1e-7
# By ONNX's numbers, the types that NumPy lacks.
NARROW = {16: "BF16", 17: "F8_E4M3", 18: "F8_E4M3FNUZ", 19: "F8_E5M2", 20: "F8_E5M2FNUZ",
          21: "U8", 22: "U8", 23: "U8"}


def read(path, declared):
    tensor = onnx.load_tensor(str(path))
    if declared in NARROW and tensor.raw_data and declared < 21:
        return NARROW[declared], tuple(tensor.dims), tensor.raw_data
    values = numpy_helper.to_array(tensor)
    if declared in NARROW:
        return NARROW[declared], values.shape, values.tobytes()
    return files.entry(values)


def differences(got, wanted):
    if got[0] == "F4":
        codes = np.frombuffer(got[2], np.uint8)
        got = "U8", got[1], np.stack([codes & 15, codes >> 4], 1).tobytes()
    if got[:2] != wanted[:2]:
        return f"is {got[:2]}, and not {wanted[:2]}"
    ours, theirs = files.array(*got), files.array(*wanted)
    is_close = (np.isclose(ours, theirs, 2**-6 if got[0] == "BF16" else RELATIVE, ABSOLUTE, True)
                if ours.dtype.kind == "f" else ours == theirs)
    wrong = np.logical_not(is_close)
    return wrong.any() and f"has {ours[wrong][:3]} for {theirs[wrong][:3]}"


def run(folder, flags):
    """The outcome, and what there is to say of it."""
    model = folder / "model.onnx"
    graph = onnx.load(str(model)).graph
    stored = {each.name for each in graph.initializer}

    def tensors(kind, values):
        return {value.name: read(folder / f"test_data_set_0/{kind}_{number}.pb",
                                 value.type.tensor_type.elem_type)
                for number, value in enumerate(values)}

    try:
        inputs = tensors("input", [each for each in graph.input if each.name not in stored])
    except Exception:
        # Strings and sequences, which chert refuses before it needs them.
        inputs = {}
    with tempfile.NamedTemporaryFile() as given:
        given.write(files.pack(inputs))
        given.flush()
        done = subprocess.run(["chert-run", model, "--inputs", given.name, *flags],
                              capture_output=True, timeout=120)
    message = done.stderr.decode().rpartition("model.onnx: ")[2].strip()
    if done.returncode == 2:
        ops = re.findall(r"^  (\S+): node", message, re.M)
        return ("left", ops) if ops else ("refused", message)
    if done.returncode != 0:
        return "failed", message
    results = files.unpack(done.stdout)
    for number, (name, wanted) in enumerate(tensors("output", graph.output).items()):
        if fault := differences(results[f"result{number}"], wanted):
            return "failed", f"{name} {fault}"
    return "passed", ""


def main():
    flags = [word for word in sys.argv[1:] if word.startswith("-")]
    folders = sorted(model.parent for word in sys.argv[1:] if word not in flags
                     for model in Path(word).rglob("model.onnx"))
    with ThreadPoolExecutor(cpu_count()) as pool:
        outcomes = list(pool.map(lambda folder: run(folder, flags), folders))
    for folder, (kind, text) in zip(folders, outcomes):
        if kind in ("refused", "failed"):
            print(f"{kind} {folder.name}: {text}")
    print("not supported:", *sorted({op for kind, ops in outcomes if kind == "left" for op in ops}))
    kinds = [kind for kind, _ in outcomes]
    print(", ".join(f"{kind} {kinds.count(kind)}"
                    for kind in ("passed", "failed", "refused", "left")))
    return "failed" in kinds


sys.exit(main())
