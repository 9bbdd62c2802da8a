"""What a server runs, in PyTorch: paged caches, masks, experts and a decode layer."""
import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn.attention.flex_attention import create_block_mask, flex_attention

from . import layers, triton_experts
from .quantised import Arguments
from .tensors import DEVICE
from .workloads import Flags, Function, Peer, Workload, attend_by_head, compiled


def integers(values: Sequence[int]) -> Tensor:
    return torch.tensor(values, dtype=torch.int32, device=DEVICE)


def paged_attention(flags: Flags, plan: dict[str, Any]) -> Workload:
    """Its peer is the memory, which must at least bring the keys and values that are seen."""
    flags.refuse("causal", "causal_window", "packed_lengths", "transQ", "transO")
    heads, page = flags.number("num_heads_q", 1), flags.number("page_size", 1)
    lengths = [last + 1 for last in flags.numbers("current_seq_len")]
    q, keys, values, _, table, out = plan["arguments"]

    def gather(cache: Tensor, pages: Tensor, length: int) -> Tensor:
        return cache[pages].flatten(0, 1)[None, :length].transpose(1, 2)

    def attend(q: Tensor, k: Tensor, v: Tensor, lasts: Tensor, table: Tensor) -> Tensor:
        return torch.cat([
            attend_by_head(own[None], gather(k, pages, length), gather(v, pages, length),
                           lambda scores: scores)
            for own, pages, length in zip(q.unflatten(0, (-1, heads)), table, lengths)])

    pages = torch.randperm(keys["shape"][0], device=DEVICE)[:math.prod(table["shape"])]
    each_key = (keys["bytes"] + values["bytes"]) // (keys["shape"][0] * page)
    return Workload(attend, [], result=lambda out: out.unflatten(0, (-1, heads)),
                    operations=2 * sum(lengths) * heads * (keys["shape"][3] + values["shape"][3]),
                    given={3: integers(lengths) - 1, 4: pages.int()}, is_memory_a_peer=True,
                    needed_bytes=sum(lengths) * each_key + q["bytes"] + out["bytes"])


def masked_attention(flags: Flags, plain: Workload) -> Workload:
    """A causal window, or causal sequences that are packed into one."""
    length = flags.number("seq_len_k", 1)
    window = flags.number("causal_window", length)
    lengths = flags.numbers("packed_lengths") or [length]
    sequence = torch.repeat_interleave(integers(lengths)).int()

    def is_seen(batch: Tensor, head: Tensor, query: Tensor, key: Tensor) -> Tensor:
        seen = key <= query
        seen = seen & (query - key < window) if window < length else seen
        return seen & (sequence[query] == sequence[key]) if len(lengths) > 1 else seen

    def hide(scores: Tensor) -> Tensor:
        at = torch.arange(length, device=DEVICE)
        return scores.masked_fill_(~is_seen(at, at, at[:, None], at), -math.inf)

    # A server makes the block mask once for all layers, so that is not timed.
    blocks = create_block_mask(is_seen, None, None, length, length, DEVICE)

    def flex(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        return flex_attention(q, k, v, block_mask=blocks, scale=1.0, enable_gqa=True)

    scores = sum(min(row + 1, window) for each in lengths for row in range(each))
    features = flags.number("head_dim_qk", 1) + flags.number("head_dim_v", 1)
    return replace(plain, reference=partial(attend_by_head, modify=hide),
                   peers=[compiled(flex, "FlexAttention")],
                   operands=lambda *inputs: plain.operands(*inputs[:3]),
                   given={3: sequence} if "packed_lengths" in flags.values else {},
                   operations=2 * flags.number("g", 1) * flags.number("num_heads_q", 1) * scores
                   * features)


def expert_by_expert(x: Tensor, choices: Tensor, shares: Tensor, ups: Tensor,
                     downs: Tensor) -> Tensor:
    y = torch.zeros_like(x)
    for expert in choices.unique().tolist():
        tokens, places = torch.where(choices == expert)
        inner = layers.gate(x[tokens], *ups[expert])
        y.index_add_(0, tokens, F.linear(inner, downs[expert]) * shares[tokens, places, None])
    return y


def grouped_gemms(x: Tensor, choices: Tensor, shares: Tensor, ups: Tensor, downs: Tensor) -> Tensor:
    experts, order = choices.flatten().sort()
    every = torch.arange(len(ups), dtype=experts.dtype, device=x.device)
    ends = torch.searchsorted(experts, every, right=True, out_int32=True)
    gate, up = torch._grouped_mm(x[order // choices.shape[1]], ups.flatten(1, 2).mT,
                                 ends).chunk(2, -1)
    outer = torch._grouped_mm(F.silu(gate) * up, downs.mT, ends)
    slots = torch.empty_like(order).scatter_(0, order, torch.arange(len(order), device=x.device))
    return (outer[slots].unflatten(0, choices.shape) * shares[..., None]).sum(1).to(x.dtype)


def experts(arguments: Arguments) -> Workload:
    """Each token has different experts, of which the most popular has twice the least's odds."""
    x, choices, _, ups, downs, _ = arguments
    (tokens, chosen), count = choices["shape"], ups["shape"][0]
    dice = torch.Generator(DEVICE).manual_seed(0)
    odds = torch.rand(count, device=DEVICE, generator=dice) + 1
    drawn = odds.expand(tokens, -1).multinomial(chosen, generator=dice)
    peers = [Peer("grouped GEMM", grouped_gemms), compiled(grouped_gemms, "grouped GEMM, compiled")]
    peers += [Peer(f"Triton, {tile}", partial(triton_experts.run, tile), is_slow_to_start=True)
              for tile in triton_experts.tiles_for(tokens * chosen / count)]
    return Workload(expert_by_expert, peers, given={1: drawn.int()}, needed_bytes=(
        2 * x["bytes"] + len(drawn.unique()) * (ups["bytes"] + downs["bytes"]) // count))


def decode_step(attend: Function, x: Tensor, positions: Tensor, turns: Tensor, keys: Tensor,
                values: Tensor, gains: Tensor, *parameters: Tensor) -> Tensor:
    qkv = layers.rms_norm_qkv(x, gains, *(each.flatten(0, 3) for each in parameters[:3]))
    q, k, v = (each.view(len(x), -1, keys.shape[-1]) for each in qkv)
    q, k = (layers.rotated(each[None], turns)[0].to(x.dtype) for each in (q, k))
    sequences = torch.arange(len(x), device=x.device)
    keys[sequences, :, positions] = k
    values[sequences, :, positions] = v
    mixed = attend(q[:, :, None], keys, values, positions).flatten(1)
    return layers.swiglu(x + F.linear(mixed, parameters[3].flatten(1)), *parameters[4:])


def decode_layer(arguments: Arguments) -> Workload:
    """The caches are from half full to full."""
    batch, _, capacity, _ = arguments[3]["shape"]
    dice = torch.Generator(DEVICE).manual_seed(0)
    lasts = torch.randint(capacity // 2, capacity, [batch], device=DEVICE, generator=dice).int()

    def with_mask(q: Tensor, k: Tensor, v: Tensor, positions: Tensor) -> Tensor:
        seen = torch.arange(capacity, device=q.device) <= positions[:, None, None, None]
        return F.scaled_dot_product_attention(q.view(*k.shape[:2], -1, q.shape[-1]), k, v, seen)

    blocks = create_block_mask(lambda sequence, head, query, key: key <= lasts[sequence], batch,
                               None, 1, capacity, DEVICE)

    def with_blocks(q: Tensor, k: Tensor, v: Tensor, positions: Tensor) -> Tensor:
        return flex_attention(q, k, v, block_mask=blocks, enable_gqa=True)

    unused = 2 * arguments[3]["bytes"] * (1 - float(lasts.float().mean() + 1) / capacity)
    return Workload(partial(decode_step, with_mask),
                    [compiled(partial(decode_step, with_mask)),
                     compiled(partial(decode_step, with_blocks), "torch.compile, Flex")],
                    given={1: lasts},
                    needed_bytes=sum(each["bytes"] for each in arguments) - int(unused))
