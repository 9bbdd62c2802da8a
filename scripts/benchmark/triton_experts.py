"""A mixture of experts in Triton, as servers write it.

One launch lists each expert's tokens. A block of a grouped GEMM gathers its rows by that list, and
blocks beyond the last expert's end at once. SwiGLU and the shares are fused into the GEMMs.
"""
from typing import NamedTuple

import triton
import triton.language as tl
from torch import Tensor


class Tile(NamedTuple):
    m: int
    n: int
    k: int
    warps: int
    stages: int

    def __str__(self) -> str:
        return f"{self.m}x{self.n}x{self.k}"


def tiles_for(rows: float) -> list[Tile]:
    """For experts with so many tokens on average."""
    if rows <= 16:
        return [Tile(16, 64, 128, 4, 4), Tile(16, 128, 128, 4, 3), Tile(16, 64, 256, 4, 3)]
    return [Tile(64, 128, 64, 4, 4), Tile(128, 128, 64, 8, 4), Tile(128, 256, 64, 8, 3)]


def list_pairs(choices: tl.tensor, lists: tl.tensor, counts: tl.tensor, PAIRS: tl.constexpr,
               TOKENS: tl.constexpr, BLOCK: tl.constexpr) -> None:
    expert, count = tl.program_id(0), 0
    for start in range(0, PAIRS, BLOCK):
        pairs = start + tl.arange(0, BLOCK)
        is_own = tl.load(choices + pairs, pairs < PAIRS, -1) == expert
        places = count + tl.cumsum(is_own.to(tl.int32), 0) - 1
        tl.store(lists + expert * TOKENS + places, pairs, is_own)
        count += tl.sum(is_own.to(tl.int32), 0)
    tl.store(counts + expert, count)


def grouped_gemm(a: tl.tensor, b: tl.tensor, c: tl.tensor, shares: tl.tensor, lists: tl.tensor,
                 counts: tl.tensor, TOKENS: tl.constexpr, CHOSEN: tl.constexpr,
                 EXPERTS: tl.constexpr, WIDTH: tl.constexpr, DEPTH: tl.constexpr,
                 IS_UP: tl.constexpr, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr) -> None:
    """`counts` is padded with zeros to EXPERTS, a power of two."""
    every = tl.arange(0, EXPERTS)
    blocks = tl.cdiv(tl.load(counts + every), M)
    ends = tl.cumsum(blocks, 0)
    across = tl.cdiv(WIDTH, N)
    expert = tl.sum((ends * across <= tl.program_id(0)).to(tl.int32), 0)
    if expert == EXPERTS:
        return
    # The blocks of one expert that run together share their weights.
    number = tl.program_id(0) - tl.sum(tl.where(every < expert, blocks, 0), 0) * across
    count = tl.load(counts + expert)
    rows = number % tl.cdiv(count, M) * M + tl.arange(0, M)
    columns = number // tl.cdiv(count, M) * N + tl.arange(0, N)
    pairs = tl.load(lists + expert * TOKENS + rows, rows < count, 0)
    depth = tl.arange(0, K)
    a += (pairs // CHOSEN if IS_UP else pairs)[:, None] * DEPTH + depth[None, :]
    b += expert.to(tl.int64) * ((2 if IS_UP else 1) * WIDTH * DEPTH)
    b += columns[None, :] % WIDTH * DEPTH + depth[:, None]
    total, up = tl.zeros((M, N), tl.float32), tl.zeros((M, N), tl.float32)
    for start in range(0, DEPTH, K):
        x = tl.load(a + start)
        total = tl.dot(x, tl.load(b + start), total)
        if IS_UP:
            up = tl.dot(x, tl.load(b + start + WIDTH * DEPTH), up)
    total *= tl.sigmoid(total) * up if IS_UP else tl.load(shares + pairs)[:, None]
    tl.store(c + pairs[:, None] * WIDTH + columns[None, :], total.to(c.dtype.element_ty),
             (rows < count)[:, None] & (columns < WIDTH)[None, :])


LIST_PAIRS, GROUPED_GEMM = triton.jit(list_pairs), triton.jit(grouped_gemm)


def run(tile: Tile, x: Tensor, choices: Tensor, shares: Tensor, ups: Tensor,
        downs: Tensor) -> Tensor:
    (tokens, chosen), pairs = choices.shape, choices.numel()
    experts = triton.next_power_of_2(len(ups))
    lists, counts = choices.new_empty(experts, tokens), choices.new_empty(experts)
    LIST_PAIRS[(experts,)](choices, lists, counts, pairs, tokens,
                           min(triton.next_power_of_2(pairs), 8192), num_warps=16)
    blocks = min(pairs, pairs // tile.m + len(ups))
    for weights, n in ((ups, tile.n // 2), (downs, tile.n)):
        width, depth = weights.shape[-2:]
        y = x.new_empty(pairs, width)
        GROUPED_GEMM[(blocks * triton.cdiv(width, n),)](
            x, weights, y, shares, lists, counts, tokens, chosen, experts, width, depth,
            weights is ups, tile.m, n, tile.k if depth % tile.k == 0 else 64,
            num_warps=tile.warps, num_stages=tile.stages)
        x = y
    return x.view(tokens, chosen, -1).sum(1)
