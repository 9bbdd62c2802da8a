"""Each kind of problem in PyTorch: its reference, its peers and its count of operations."""
import importlib.util
import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

from .records import BenchError, Fill

# It gives a tensor, or a sequence of them.
Function = Callable[..., Any]
Repack = Callable[..., Sequence[Tensor]]
PLAIN_TRITON = "Triton on mma.sync"


def unchanged(*tensors: Tensor) -> Sequence[Tensor]:
    return tensors


@dataclass
class Peer:
    name: str
    function: Function
    # Turns the workload's operands into the function's, and is not timed.
    repack: Repack = unchanged
    # Whether it goes through torch.compile.
    is_compiled: bool = False
    is_slow_to_start: bool = False


@dataclass
class Workload:
    # Gets the operands with their floats widened.
    reference: Function
    peers: list[Peer]
    # Views of chert's inputs as PyTorch's functions take them, and of each result as they give it.
    operands: Repack = unchanged
    result: Function = field(default=lambda tensor: tensor)
    operations: float = 0
    # By the index of an input.
    fills: dict[int, Fill] = field(default_factory=dict)
    given: dict[int, Tensor] = field(default_factory=dict)
    # If indices or masks leave some of the arguments unread.
    needed_bytes: int = 0
    # The time to read those at the memory's measured speed then counts as a peer's.
    is_memory_a_peer: bool = False
    # cuDNN then times its candidates in a peer's first call.
    has_convolution: bool = False


def compiled(function: Function, name: str = "torch.compile", repack: Repack = unchanged) -> Peer:
    return Peer(name, function, repack, is_compiled=True, is_slow_to_start=True)


def eager_and_compiled(function: Function) -> list[Peer]:
    return [Peer("eager", function), compiled(function)]


class Flags:
    """chert-gen's flags in its own spelling, where those at their defaults are left out."""

    def __init__(self, words: list[str]) -> None:
        self.values = {word.lstrip("-"): "" if value.startswith("-") else value
                       for word, value in itertools.pairwise(words + ["-"]) if word[0] == "-"}

    def number(self, name: str, default: int) -> int:
        return int(self.values.get(name, default))

    def numbers(self, name: str) -> list[int]:
        return [int(each) for each in self.values.get(name, "").split(",") if each]

    def upright(self, name: str, matrices: Tensor) -> Tensor:
        return matrices.mT if name in self.values else matrices

    def refuse(self, *names: str) -> None:
        if given := [name for name in names if name in self.values]:
            raise BenchError(f"the benchmark has no reference for --{given[0]}")


def suits_plain_triton(plan: dict[str, Any], sizes: list[int]) -> bool:
    """Those kernels take f16 squares of whole tiles, and are peers of the code before Hopper's."""
    return bool(plan["arch"] != "sm_90" and plan["arguments"][0]["type"] == "f16"
                and len(set(sizes)) == 1 and sizes[0] % 256 == 0)


def gemm(flags: Flags, plan: dict[str, Any]) -> Workload:
    flags.refuse("scaledGemm", "store-method")
    is_swapped = "transC" in flags.values

    def operands(a: Tensor, b: Tensor) -> Sequence[Tensor]:
        a, b = flags.upright("transA", a).squeeze(0), flags.upright("transB", b).squeeze(0)
        return (b.mT, a.mT) if is_swapped else (a, b)

    kind = plan["arguments"][0]["type"]
    if kind == "i8":
        peer = Peer("cuBLASLt", torch._int_mm)
    elif kind.startswith("f8"):
        peer = Peer("cuBLASLt",
                    lambda a, b, one: torch._scaled_mm(a, b, one, one, out_dtype=torch.float32),
                    lambda a, b: (a, b, torch.ones((), device=a.device)))
    else:
        peer = Peer("cuBLAS", torch.matmul)
    sizes = [flags.number(size, 1) for size in "gmnk"]
    peers = [peer]
    if suits_plain_triton(plan, sizes[1:]) and sizes[0] == 1 and not is_swapped:
        from . import triton_kernels
        peers.append(Peer(PLAIN_TRITON, triton_kernels.square_gemm(),
                          lambda a, b: (a.contiguous(), b.mT.contiguous())))
    return Workload(torch.matmul, peers, operands, lambda c: c.squeeze(0), 2 * math.prod(sizes))


def attend_by_head(q: Tensor, k: Tensor, v: Tensor, modify: Function) -> Tensor:
    """Attention on [batch, head, position, feature], holding few heads' scores at a time."""
    group = q.shape[1] // k.shape[1]
    queries, keys, values = (x.flatten(0, 1) for x in (q, k, v))
    step = max(1, 2**27 // (max(q.shape[2], q.shape[3], v.shape[3]) * k.shape[2]))
    parts = []
    for heads in torch.arange(len(queries), device=q.device).split(step):
        scores = modify(queries[heads] @ keys[heads // group].mT)
        parts.append(scores.softmax(-1) @ values[heads // group])
    return torch.cat(parts).unflatten(0, q.shape[:2])


def attention_workload(is_causal: bool, scale: float) -> Workload:
    """On [batch, head, position, feature]."""
    def modify(scores: Tensor) -> Tensor:
        if is_causal:
            hidden = torch.ones(scores.shape[-2:], dtype=torch.bool, device=scores.device).triu(1)
            scores.masked_fill_(hidden, -math.inf)
        return scores.mul_(scale)

    def library(backend: Any, *qkv: Tensor) -> Tensor:
        q, k, v = (x if x.stride(-1) == 1 else x.contiguous() for x in qkv)
        with sdpa_kernel(backend):
            return F.scaled_dot_product_attention(q, k, v, is_causal=is_causal, scale=scale,
                                                  enable_gqa=q.shape[1] != k.shape[1])

    def flash3(splits: int, *qkv: Tensor) -> Tensor:
        from flash_attn_interface import flash_attn_func
        return flash_attn_func(*(x.transpose(1, 2) for x in qkv), softmax_scale=scale,
                               causal=is_causal, num_splits=splits).transpose(1, 2)

    peers = [Peer("cuDNN", partial(library, SDPBackend.CUDNN_ATTENTION)),
             Peer("FlashAttention-2", partial(library, SDPBackend.FLASH_ATTENTION))]
    if importlib.util.find_spec("flash_attn_interface"):
        # With 0 splits it chooses their number itself.
        peers += [Peer("FlashAttention-3", partial(flash3, 1)),
                  Peer("FlashAttention-3, split", partial(flash3, 0))]
    return Workload(partial(attend_by_head, modify=modify), peers)


def attention(flags: Flags, plan: dict[str, Any]) -> Workload:
    flags.refuse("with-attn-scale", "with-attn-bias", "current_seq_len", "prefix_offset",
                 "split_kv", "with-sinks")
    is_causal = "causal" in flags.values
    heads, key_heads = flags.number("num_heads_q", 1), flags.number("num_heads_kv", 1)

    def operands(q: Tensor, k: Tensor, v: Tensor) -> Sequence[Tensor]:
        return (flags.upright("transQ", q).unflatten(0, (-1, heads)),
                flags.upright("transK", k).mT.unflatten(0, (-1, key_heads)),
                flags.upright("transV", v).unflatten(0, (-1, key_heads)))

    queries, keys = flags.number("seq_len_q", 1), flags.number("seq_len_k", 1)
    scores = sum(min(row + 1, keys) for row in range(queries)) if is_causal else queries * keys
    features = flags.number("head_dim_qk", 1) + flags.number("head_dim_v", 1)
    workload = attention_workload(is_causal, scale=1.0)
    if suits_plain_triton(plan, [queries, keys]) and not is_causal and heads == key_heads:
        from . import triton_kernels
        workload.peers.append(Peer(PLAIN_TRITON, triton_kernels.self_attention(),
                                   lambda *qkv: [x.contiguous() for x in qkv]))
    return replace(workload, operands=operands,
                   result=lambda out: flags.upright("transO", out).unflatten(0, (-1, heads)),
                   operations=2 * flags.number("g", 1) * heads * scores * features)


def conv(flags: Flags, plan: dict[str, Any]) -> Workload:
    padding = [flags.number(f"padding_{axis}_l", 0) for axis in "hw"]
    layouts = dict(zip(("filter", "image", "output"), plan["function"].split("_")[-4:-1]))
    if padding != [flags.number(f"padding_{axis}_r", 0) for axis in "hw"] \
            or len(layouts["filter"]) != 5:
        raise BenchError("the benchmark has a reference only for evenly padded 2-D convolutions")
    geometry = {"stride": [flags.number(f"conv_stride_{axis}", 1) for axis in "hw"],
                "dilation": [flags.number(f"dilation_{axis}", 1) for axis in "hw"],
                "padding": padding, "groups": flags.number("g", 1)}

    def logical(role: str, stored: Tensor) -> Tensor:
        axes = {"filter": "gkc01", "image": "ngc01", "output": "ngk01"}[role]
        group = axes.index("g")
        order = [layouts[role].index(axis) for axis in axes]
        return stored.permute(order).flatten(group, group + 1)

    written = {"conv": "output", "conv_bwd_data": "image",
               "conv_bwd_weight": "filter"}[flags.values["operation"]]
    read = [role for role in layouts if role != written]
    shapes = {role: logical(role, torch.empty(argument["shape"], device="meta")).shape
              for role, argument in zip(read + [written], plan["arguments"])}

    def convolve(first: Tensor, second: Tensor) -> Tensor:
        if written == "output":
            return F.conv2d(second, first, **geometry)
        if written == "image":
            return torch.nn.grad.conv2d_input(shapes["image"], first, second, **geometry)
        return torch.nn.grad.conv2d_weight(first, shapes["filter"], second, **geometry)

    return Workload(convolve, [Peer("cuDNN", convolve)],
                    lambda *stored: list(map(logical, read, stored)), partial(logical, written),
                    2 * math.prod(shapes["output"]) * math.prod(shapes["filter"][1:]),
                    has_convolution=True)


def generated(flags: Flags, plan: dict[str, Any]) -> Workload:
    operation = flags.values["operation"]
    kinds = {"gemm": gemm, "attention": attention, "conv": conv, "conv_bwd_data": conv,
             "conv_bwd_weight": conv}
    if operation not in kinds:
        raise BenchError(f"the benchmark has no reference for --operation {operation}")
    return kinds[operation](flags, plan)
