"""A plain f16 GEMM and attention in Triton, whose compiles and runs chert's are timed against."""
import os
from collections.abc import Callable

import torch
import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget


def gemm(a: tl.tensor, b: tl.tensor, c: tl.tensor, SIZE: tl.constexpr, M: tl.constexpr,
         N: tl.constexpr, K: tl.constexpr) -> None:
    rows = tl.program_id(0) * M + tl.arange(0, M)[:, None]
    columns = tl.program_id(1) * N + tl.arange(0, N)[None, :]
    total = tl.zeros((M, N), tl.float32)
    for start in range(0, SIZE, K):
        depth = start + tl.arange(0, K)
        total = tl.dot(tl.load(a + rows * SIZE + depth[None, :]),
                       tl.load(b + columns * SIZE + depth[:, None]), total)
    tl.store(c + rows * SIZE + columns, total.to(tl.float16))


def attention(q: tl.tensor, k: tl.tensor, v: tl.tensor, out: tl.tensor, SIZE: tl.constexpr,
              M: tl.constexpr, N: tl.constexpr, K: tl.constexpr) -> None:
    head = tl.program_id(1) * SIZE * K + tl.arange(0, K)[None, :]
    own = head + (tl.program_id(0) * M + tl.arange(0, M)[:, None]) * K
    queries = tl.load(q + own)
    total = tl.zeros((M, K), tl.float32)
    greatest = tl.full((M,), float("-inf"), tl.float32)
    weight = tl.zeros((M,), tl.float32)
    for start in range(0, SIZE, N):
        keys = head + (start + tl.arange(0, N)[:, None]) * K
        scores = tl.dot(queries, tl.trans(tl.load(k + keys))) * 1.4426950408889634
        raised = tl.maximum(greatest, tl.max(scores, 1))
        weights = tl.exp2(scores - raised[:, None])
        rescale = tl.exp2(greatest - raised)
        total = tl.dot(weights.to(tl.float16), tl.load(v + keys), total * rescale[:, None])
        weight = weight * rescale + tl.sum(weights, 1)
        greatest = raised
    tl.store(out + own, (total / weight[:, None]).to(tl.float16))


# With tiles like those that chert chooses.
KERNELS = {"gemm": (triton.jit(gemm), {"SIZE": 4096, "M": 128, "N": 256, "K": 64}),
           "attention": (triton.jit(attention), {"SIZE": 4096, "M": 128, "N": 64, "K": 128})}


def build(name: str, arch: str) -> None:
    kernel, constants = KERNELS[name]
    signature = {each: "constexpr" if each in constants else "*fp16" for each in kernel.arg_names}
    aligned = {(i,): [["tt.divisibility", 16]] for i in range(len(signature) - len(constants))}
    target = (GPUTarget("cuda", 90, 32) if arch == "sm_90"
              else GPUTarget("hip", arch, 64 if arch.startswith("gfx9") else 32))
    triton.compile(triton.compiler.ASTSource(kernel, signature, constants, aligned), target,
                   {"num_warps": 8})


def on_mma_sync(name: str, tiles: list[tuple[dict[str, int], int, int]]) -> triton.KernelInterface:
    """The kernel as it is compiled before Hopper, tuned over these tiles, warps and stages."""
    os.environ["DISABLE_MMA_V3"] = "1"
    configs = [triton.Config(tile, num_warps=warps, num_stages=stages)
               for tile, warps, stages in tiles]
    return triton.autotune(configs, key=["SIZE"])(KERNELS[name][0])


def square_gemm() -> Callable[[torch.Tensor, torch.Tensor], torch.Tensor]:
    kernel = on_mma_sync("gemm", [({"M": m, "N": n, "K": k}, warps, stages)
                                  for m, n, k, warps in [(128, 256, 64, 8), (256, 128, 64, 8),
                                                         (128, 128, 64, 4), (128, 128, 32, 4)]
                                  for stages in (3, 4)])

    def run(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
        c, size = torch.empty_like(a), len(a)
        kernel[lambda tile: (size // tile["M"], size // tile["N"])](a, b, c, SIZE=size)
        return c
    return run


def self_attention() -> Callable[[torch.Tensor, torch.Tensor, torch.Tensor], torch.Tensor]:
    kernel = on_mma_sync("attention", [({"M": 128, "N": n}, warps, stages)
                                       for n, warps in [(32, 4), (64, 4), (64, 8), (128, 8)]
                                       for stages in (2, 3)])

    def run(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor) -> torch.Tensor:
        out = torch.empty_like(q)
        batches, heads, size, features = q.shape
        kernel[lambda tile: (size // tile["M"], batches * heads)](q, k, v, out, SIZE=size,
                                                                  K=features)
        return out
    return run
