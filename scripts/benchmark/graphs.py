"""Finds a graph's workload by the name of its function, and has those of testsuites/bench."""
import math
from dataclasses import replace
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn.attention.flex_attention import flex_attention

from . import layers, quantised, serving, sizes, workloads
from .records import BenchError, Fill, Problem, has_mask
from .workloads import Peer, Workload, attend_by_head, compiled, eager_and_compiled

Shapes = list[list[int]]


def gemm_bias_gelu(shapes: Shapes) -> Workload:
    def eager(x: Tensor, w: Tensor, bias: Tensor) -> Tensor:
        return F.gelu(torch.addmm(bias, x, w))

    def fused(x: Tensor, w: Tensor, bias: Tensor) -> Tensor:
        return torch._addmm_activation(bias, x, w, use_gelu=True)

    return Workload(eager, [*eager_and_compiled(eager), Peer("cuBLASLt (tanh GELU)", fused)],
                    operations=2 * math.prod(shapes[0]) * shapes[1][1])


def conv_residual_relu(shapes: Shapes) -> Workload:
    def eager(x: Tensor, w: Tensor, bias: Tensor, shortcut: Tensor) -> Tensor:
        return (F.conv2d(x, w, bias) + shortcut).relu()

    def fused(x: Tensor, w: Tensor, bias: Tensor, shortcut: Tensor) -> Tensor:
        return torch.cudnn_convolution_add_relu(x, w, shortcut, 1.0, bias,
                                                [1, 1], [0, 0], [1, 1], 1)

    return Workload(eager, [*eager_and_compiled(eager), Peer("cuDNN fused", fused)],
                    operations=2 * math.prod(shapes[3]) * math.prod(shapes[1][1:]),
                    has_convolution=True)


def gemm_relu_gemm(shapes: Shapes) -> Workload:
    def eager(x: Tensor, up: Tensor, down: Tensor) -> Tensor:
        return (x @ up).relu() @ down

    fused = Peer("cuBLASLt (relu)",
                 lambda x, up, down, zeros: torch._addmm_activation(zeros, x, up) @ down,
                 lambda x, up, down: (x, up, down, up.new_zeros(up.shape[1])))
    return Workload(eager, [*eager_and_compiled(eager), fused],
                    operations=2 * shapes[0][0] * (math.prod(shapes[1]) + math.prod(shapes[2])))


def gemm_int4_decode(shapes: Shapes) -> Workload:
    group = shapes[0][1] // shapes[2][1]

    def eager(x: Tensor, pairs: Tensor, scales: Tensor, zeros: Tensor) -> Tensor:
        codes = quantised.unpacked(pairs).reshape(len(pairs), -1, group)
        return x @ ((codes.to(x.dtype) - zeros.to(x.dtype)) * scales).flatten(1).mT

    int4 = quantised.int4_peer(group, lambda x, pairs, scales, zeros:
                               quantised.pytorch_int4(x, pairs, scales[..., 0], zeros[..., 0]))
    return Workload(eager, [*eager_and_compiled(eager), int4],
                    operations=2 * math.prod(shapes[0]) * shapes[1][0], fills={3: Fill(0, 16)})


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

    return Workload(partial(attend_by_head, modify=cap),
                    [Peer("eager", eager), compiled(flex, "FlexAttention")],
                    lambda q, k, v: (q[None], k.mT[None], v[None]), lambda out: out[None],
                    2 * heads * queries * shapes[1][2] * (features + shapes[2][2]))


def decomposed_attention(arguments: quantised.Arguments) -> Workload:
    """A user calls the library's attention, which torch.compile would only pass on."""
    return workloads.attention_workload(is_causal=True, scale=arguments[0]["shape"][-1] ** -0.5)


def attention(arguments: quantised.Arguments, is_causal: bool) -> Workload:
    return replace(workloads.attention_workload(is_causal, arguments[0]["shape"][-1] ** -0.5),
                   operands=lambda *qkv: [x.transpose(1, 2) for x in qkv],
                   result=lambda out: out.transpose(1, 2))


FIXED = {make.__name__: make for make in (gemm_bias_gelu, conv_residual_relu, gemm_relu_gemm,
                                          gemm_int4_decode, attn_softcap)}
DRAWN: dict[str, Any] = {make.__name__: make for make in (
    decomposed_attention, attention, quantised.add_norm_quantise, quantised.scaled_gemm,
    quantised.block_scaled_gemm, quantised.int4_gemm, serving.experts, serving.decode_layer)}


def generated(words: list[str], plan: dict[str, Any]) -> Workload:
    flags = workloads.Flags(sizes.static_flags(words))
    if "page_size" in flags.values:
        return serving.paged_attention(flags, plan)
    workload = workloads.generated(flags, plan)
    if has_mask(words):
        workload = serving.masked_attention(flags, workload)
    return replace(workload, peers=[]) if "--dynamic" in words else workload


def workload_of(problem: Problem) -> Workload:
    plan, recipe = problem.launch_plan(), problem.recipe
    name, arguments = plan["function"], plan["arguments"]
    if problem.flags:
        return generated(problem.flags, plan)
    if name in FIXED:
        return FIXED[name]([argument["shape"] for argument in arguments])
    if recipe and name in layers.FUNCTIONS:
        function = partial(layers.FUNCTIONS[name], **recipe.options)
        workload = Workload(function, eager_and_compiled(function),
                            has_convolution=function.func in layers.WITH_CONVOLUTIONS)
    elif recipe and name in DRAWN:
        workload = DRAWN[name](arguments, **recipe.options)
    else:
        raise BenchError(f"the benchmark has no reference for the graph {name}")
    return replace(workload, operations=recipe.operations, fills=dict(enumerate(recipe.fills)))
