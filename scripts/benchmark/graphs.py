"""The fused graphs of testsuites/bench in PyTorch, by the names of their functions."""
import math
from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn.attention.flex_attention import flex_attention

from .records import BenchError
from .workloads import Function, Peer, Workload, attend_by_head

Shapes = list[list[int]]


def compiled(function: Function, name: str = "torch.compile") -> Peer:
    return Peer(name, function, is_compiled=True)


def gemm_bias_gelu(shapes: Shapes) -> Workload:
    def eager(x: Tensor, w: Tensor, bias: Tensor) -> Tensor:
        return F.gelu(torch.addmm(bias, x, w))

    def fused(x: Tensor, w: Tensor, bias: Tensor) -> Tensor:
        return torch._addmm_activation(bias, x, w, use_gelu=True)

    return Workload(2 * math.prod(shapes[0]) * shapes[1][1], eager,
                    [Peer("eager", eager), Peer("cuBLASLt (tanh GELU)", fused),
                     compiled(eager)])


def conv_residual_relu(shapes: Shapes) -> Workload:
    def eager(x: Tensor, w: Tensor, bias: Tensor, shortcut: Tensor) -> Tensor:
        return (F.conv2d(x, w, bias) + shortcut).relu()

    def fused(x: Tensor, w: Tensor, bias: Tensor, shortcut: Tensor) -> Tensor:
        return torch.cudnn_convolution_add_relu(x, w, shortcut, 1.0, bias,
                                                [1, 1], [0, 0], [1, 1], 1)

    return Workload(2 * math.prod(shapes[3]) * math.prod(shapes[1][1:]), eager,
                    [Peer("eager", eager), Peer("cuDNN fused", fused),
                     compiled(eager)])


def gemm_relu_gemm(shapes: Shapes) -> Workload:
    def eager(x: Tensor, up: Tensor, down: Tensor) -> Tensor:
        return (x @ up).relu() @ down

    fused = Peer("cuBLASLt (relu)",
                 lambda x, up, down, zeros: torch._addmm_activation(zeros, x, up) @ down,
                 lambda x, up, down: (x, up, down, up.new_zeros(up.shape[1])))
    return Workload(2 * shapes[0][0] * (math.prod(shapes[1]) + math.prod(shapes[2])), eager,
                    [Peer("eager", eager), fused, compiled(eager)])


def gemm_int4_decode(shapes: Shapes) -> Workload:
    group = shapes[0][1] // shapes[2][1]

    def eager(x: Tensor, pairs: Tensor, scales: Tensor, zeros: Tensor) -> Tensor:
        codes = torch.stack([pairs & 15, pairs >> 4], -1).reshape(len(pairs), -1, group)
        return x @ ((codes.to(x.dtype) - zeros.to(x.dtype)) * scales).flatten(1).mT

    def repack(x: Tensor, pairs: Tensor, scales: Tensor, zeros: Tensor) -> Sequence[Tensor]:
        # PyTorch has the first code in the high half, and computes (code - 8) * scale + offset.
        packed = torch._convert_weight_to_int4pack((pairs << 4) | (pairs >> 4), 8)
        offsets = (8 - zeros.to(scales.dtype)) * scales
        return x, packed, torch.cat([scales, offsets], -1).transpose(0, 1).contiguous()

    int4 = Peer("PyTorch int4 kernel",
                lambda x, packed, table: torch._weight_int4pack_mm(x, packed, group, table), repack)
    return Workload(2 * math.prod(shapes[0]) * shapes[1][0], eager,
                    [Peer("eager", eager), int4, compiled(eager)], limits={3: 16})


def attn_softcap(shapes: Shapes) -> Workload:
    heads, queries, features = shapes[0]
    limit = 30.0
    shrink = 1 / (limit * math.sqrt(features))

    def cap(scores: Tensor, *position: Tensor) -> Tensor:
        return limit * torch.tanh(scores * shrink)

    def eager(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        return cap((q @ k.mT).float()).softmax(-1).to(v.dtype) @ v

    def flex(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        return flex_attention(q, k, v, score_mod=cap, scale=1.0)

    return Workload(2 * heads * queries * shapes[1][2] * (features + shapes[2][2]),
                    lambda q, k, v: attend_by_head(q, k, v, cap),
                    [Peer("eager", eager), compiled(flex, "FlexAttention")],
                    lambda q, k, v: (q[None], k.mT[None], v[None]), lambda out: out[None])


def graph(plan: dict[str, Any]) -> Workload:
    for make in (gemm_bias_gelu, conv_residual_relu, gemm_relu_gemm, gemm_int4_decode,
                 attn_softcap):
        if make.__name__ == plan["function"]:
            return make([argument["shape"] for argument in plan["arguments"]])
    raise BenchError(f"the benchmark has no reference for the graph {plan['function']}")
