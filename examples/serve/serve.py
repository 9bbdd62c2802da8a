#!/usr/bin/env python3
"""Runs a prompt and then 32 decode steps through layer.mlir, and holds each against NumPy.

The layer is compiled twice: planned for a prompt, and for one token. Either program takes any
sizes. chert's tools must be on the PATH. With no GPU of the chip, they use the emulator.
"""
import argparse
import json
import struct
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
TYPES = {"F16": "<f2", "F32": "<f4", "I64": "<i8"}
STEPS = 32


def pack(tensors: dict[str, Array]) -> bytes:
    """The safetensors format, whose own package Debian 12 lacks."""
    names = {np.dtype(code): name for name, code in TYPES.items()}
    header, data = {}, b""
    for name, tensor in tensors.items():
        header[name] = {"dtype": names[tensor.dtype], "shape": tensor.shape,
                        "data_offsets": [len(data), len(data) + tensor.nbytes]}
        data += tensor.tobytes()
    text = json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + data


def unpack(file: bytes, name: str) -> Array:
    start = 8 + struct.unpack_from("<Q", file)[0]
    entry = json.loads(file[8:start])[name]
    begin, end = entry["data_offsets"]
    data = file[start + begin:start + end]
    return np.frombuffer(data, TYPES[entry["dtype"]]).reshape(entry["shape"])


def tool(*command: str, given: bytes = b"") -> bytes:
    done = subprocess.run(command, input=given, capture_output=True)
    if done.returncode != 0:
        sys.exit(done.stderr.decode())
    return done.stdout


def compile_layer(arch: str, typical: int) -> bytes:
    layer = str(Path(__file__).with_name("layer.mlir"))
    return tool("chert-translate",
                given=tool("chert-gen", layer, "--arch", arch, "-D", f"typical={typical}"))


def run(program: bytes, *arguments: Array) -> list[Array]:
    """The shapes of the arguments tell the program its sizes."""
    with tempfile.NamedTemporaryFile(suffix=".safetensors") as inputs:
        inputs.write(pack({f"arg{i}": tensor for i, tensor in enumerate(arguments)}))
        inputs.flush()
        file = tool("chert-run", "--inputs", inputs.name, given=program)
    return [unpack(file, f"result{i}") for i in range(3)]


def with_numpy(x: Array, angles: Array, weights: list[Array]) -> Array:
    """The whole sequence at once, in f64 and with no cache."""
    gain1, wq, wk, wv, wo, gain2, wgate, wup, wdown = (w.astype(np.float64) for w in weights)
    n, x = len(x), x.astype(np.float64)
    cos, sin = np.cos(angles[:n]), np.sin(angles[:n])

    def norm(a: Array, gain: Array) -> Array:
        return np.asarray(a / np.sqrt((a * a).mean(axis=1, keepdims=True) + 1e-5) * gain)

    def rotate(a: Array) -> Array:
        first, second = a[..., 0, :], a[..., 1, :]
        return np.concatenate([first * cos - second * sin, second * cos + first * sin], axis=-1)

    q = rotate(np.einsum("tc,hgsdc->hgtsd", norm(x, gain1), wq))
    k = rotate(np.einsum("tc,hsdc->htsd", norm(x, gain1), wk))
    v = np.einsum("tc,hsdc->htsd", norm(x, gain1), wv).reshape(2, n, 32)
    terms = np.tril(np.exp(np.einsum("hgtd,hkd->hgtk", q, k) / np.sqrt(32)))
    heads = np.einsum("hgtk,hkd->hgtd", terms / terms.sum(axis=-1, keepdims=True), v)
    x = x + np.einsum("hgtd,nhgd->tn", heads, wo)
    gate, up = norm(x, gain2) @ wgate.T, norm(x, gain2) @ wup.T
    return np.asarray(x + (gate / (1 + np.exp(-gate)) * up) @ wdown.T)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--arch", default="gfx942")
    parser.add_argument("--prompt", type=int, default=45, help="tokens in the prompt")
    options = parser.parse_args()
    prefill, decode = compile_layer(options.arch, 512), compile_layer(options.arch, 1)

    random = np.random.default_rng(0)

    def draw(*shape: int, mean: float = 0, spread: float = 0.09) -> Array:
        return random.normal(mean, spread, shape).astype(np.float16)

    weights = [draw(128, mean=1), draw(2, 2, 2, 16, 128), draw(2, 2, 16, 128), draw(2, 2, 16, 128),
               draw(128, 2, 2, 32), draw(128, mean=1), draw(256, 128), draw(256, 128),
               draw(128, 256)]
    capacity = options.prompt + STEPS
    angles = np.outer(np.arange(capacity), 10000 ** -(np.arange(16) / 16)).astype(np.float32)
    tokens = draw(capacity, 128, spread=1)
    expected = with_numpy(tokens, angles, weights)

    keys: Array = np.zeros((2, capacity, 32), np.float16)
    values, position, worst = keys, 0, 0.0
    for program, count in [(prefill, options.prompt)] + [(decode, 1)] * STEPS:
        own = slice(position, position + count)
        y, keys, values = run(program, tokens[own], np.array(position, np.int64), keys, values,
                              angles, *weights)
        error = float(np.abs(y - expected[own]).max(initial=0))
        if not error < 0.02:
            sys.exit(f"from position {position} on, the result differs from NumPy's by {error:.3g}")
        position, worst = position + count, max(worst, error)
    print(f"a prompt of {options.prompt} and {STEPS} steps agree with NumPy to {worst:.1g}")


if __name__ == "__main__":
    main()
