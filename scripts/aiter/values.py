"""Runs a kernel on the emulator at a small size, and holds its result against NumPy."""
import subprocess
from pathlib import Path

import numpy as np

from tilefuzz import tensor_files
from tilefuzz.elements import BF16, ELEMENTS, F32, I8, Array, Element

from .contracts import HEAD, Kernel, padded

Tensors = dict[str, tuple[Element, Array]]
# Two roundings to bf16, of the largest result.
TOLERANCE = 2**-7
FP4 = np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6, 0, -0.5, -1, -1.5, -2, -3, -4, -6])


def has_race(kernel: Kernel) -> bool:
    """These two are right only as long as their waves stay about in step."""
    return kernel.file.endswith(("112x256.co", "causal.co"))


def bfloats(dice: np.random.Generator, *shape: int) -> Array:
    return BF16.decode(BF16.encode(dice.standard_normal(shape))).reshape(shape)


def attention(dice: np.random.Generator, sizes: dict[str, int]) -> tuple[Tensors, Array]:
    q, k, v = (bfloats(dice, sizes["batch"], sizes["seq"], sizes[heads], HEAD)
               for heads in ("heads_q", "heads_kv", "heads_kv"))
    keys, values = (x.repeat(sizes["heads_q"] // sizes["heads_kv"], 2).swapaxes(1, 2)
                    for x in (k, v))
    weights = np.exp(q.swapaxes(1, 2) @ keys.swapaxes(2, 3) * HEAD**-0.5)
    weights = np.tril(weights) if sizes["causal"] else weights
    result = (weights @ values / weights.sum(3, keepdims=True)).swapaxes(1, 2)
    return {"q": (BF16, q), "k": (BF16, k), "v": (BF16, v)}, result


def shuffled(rows: Array) -> Array:
    """Of bytes: 16 rows of 16 lie together."""
    return rows.reshape(len(rows) // 16, 16, -1, 16).swapaxes(1, 2)


def shuffled_scales(scales: Array) -> Array:
    whole = np.pad(scales, [(0, padded(len(scales), 256) - len(scales)), (0, 0)])
    return whole.reshape(len(whole) // 32, 2, 16, -1, 2, 4).transpose(0, 3, 5, 2, 4, 1)


def gemm(dice: np.random.Generator, kernel: Kernel, m: int, n: int,
         k: int) -> tuple[Tensors, Array]:
    if kernel.family == "bf16":
        a, b = bfloats(dice, m, k), bfloats(dice, n, k)
        return {"a": (BF16, a), "b": (BF16, b)}, a @ b.T
    if kernel.family == "mxfp4":
        a, b = (dice.integers(0, 16, (rows, k)) for rows in (m, n))
        of_a, of_b = (dice.integers(125, 130, (rows, k // 32)) for rows in (m, n))
        left, right = (FP4[codes] * 2.0 ** (scales.repeat(32, 1) - 127)
                       for codes, scales in ((a, of_a), (b, of_b)))
        a, b = (codes[:, ::2] | codes[:, 1::2] << 4 for codes in (a, b))
        return {"a": (I8, a), "b": (I8, shuffled(b)), "a_scales": (I8, shuffled_scales(of_a)),
                "b_scales": (I8, shuffled_scales(of_b))}, left @ right.T
    if kernel.family == "i8":
        a, b = (dice.integers(-128, 128, (rows, k)) for rows in (m, n))
        by_row, by_column = (dice.integers(64, 128, rows) / 2**13 for rows in (m, n))
        bias = 16 * bfloats(dice, n)
        return ({"a": (I8, a), "b": (I8, shuffled(b)), "a_scales": (F32, by_row),
                 "b_scales": (F32, by_column), "bias": (F32, bias)},
                a @ b.T * np.outer(by_row, by_column) + bias)
    codes = ELEMENTS["f8E4M3FNUZ" if kernel.arch == "gfx942" else "f8E4M3FN"]
    x, w = (dice.integers(-15, 16, (rows, k)) / 8 for rows in (m, n))
    of_x, of_w = (dice.integers(32, 128, shape) / 64
                  for shape in ((k // 128, m), (n // 128, k // 128)))
    left, right = x * of_x.T.repeat(128, 1), w * of_w.repeat(128, 0).repeat(128, 1)
    return {"a": (codes, x), "b": (codes, shuffled(w)), "a_scales": (F32, of_x),
            "b_scales": (F32, of_w)}, left @ right.T


def small_sizes(kernel: Kernel) -> list[dict[str, int]]:
    if kernel.family == "attention":
        return [{"batch": 2, "heads_q": 8, "heads_kv": 2, "seq": 768,
                 "causal": int("causal" in kernel.file)}]
    rows, columns = kernel.tile
    return [{"m": m, "n": 2 * columns, "k": 1280} for m in (2 * rows, rows + 16)]


def error_of(kernel: Kernel, path: Path, sizes: dict[str, int]) -> float:
    """The largest error, over the largest result."""
    dice = np.random.default_rng(0)
    tensors, expected = (attention(dice, sizes) if kernel.family == "attention"
                         else gemm(dice, kernel, **sizes))
    inputs, run = path.with_suffix(".inputs"), path.with_suffix(".run")
    tensor_files.write(inputs, tensors)
    subprocess.run(["chert-run", "--code-object", str(path), "--device=emulator", "--inputs",
                    str(inputs), "-o", str(run), *kernel.call(sizes).options(frozenset(tensors)),
                    *["--allow-races"] * has_race(kernel)],
                   check=True, capture_output=True, text=True)
    result = BF16.decode(tensor_files.read(run)[0]["buffer0"])[:expected.size]
    return float(np.abs(result - expected.ravel()).max() / np.abs(expected).max())
