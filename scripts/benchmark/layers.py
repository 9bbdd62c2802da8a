"""The drawn layers and memory-bound graphs, as a PyTorch user would write them.

Each function takes the arguments of the graph of its name in sources.py, in their order.
"""
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from .records import EPSILON, NORM_GROUPS


def softmax(x: Tensor) -> Tensor:
    return x.softmax(-1)


def rms_norm(x: Tensor, gains: Tensor) -> Tensor:
    return F.rms_norm(x, gains.shape, gains, EPSILON)


def layer_norm(x: Tensor, gains: Tensor, biases: Tensor) -> Tensor:
    return F.layer_norm(x, gains.shape, gains, biases, EPSILON)


def group_norm(x: Tensor, gains: Tensor, biases: Tensor) -> Tensor:
    """The result keeps the input's layout, as chert's does."""
    layout = torch.channels_last if x.stride(1) == 1 else torch.contiguous_format
    return F.group_norm(x, NORM_GROUPS, gains, biases, EPSILON).contiguous(memory_format=layout)


def column_sums(x: Tensor) -> Tensor:
    return x.sum(0, keepdim=True)


def global_pool(x: Tensor) -> Tensor:
    return F.adaptive_avg_pool2d(x, 1).flatten(1)


def rms_norm_qkv(x: Tensor, gains: Tensor, *weights: Tensor) -> list[Tensor]:
    normed = rms_norm(x, gains)
    return [F.linear(normed, each) for each in weights]


def swiglu(x: Tensor, gains: Tensor, *weights: Tensor) -> Tensor:
    """The gate and up projections have one weight or two."""
    projections = rms_norm_qkv(x, gains, *weights[:-1])
    gate, up = projections if len(projections) == 2 else projections[0].chunk(2, -1)
    return x + F.linear(F.silu(gate) * up, weights[-1])


def project_add(x: Tensor, residual: Tensor, weights: Tensor, bias: Tensor) -> Tensor:
    return F.linear(x, weights, bias) + residual


def project_gelu(x: Tensor, weights: Tensor, bias: Tensor) -> Tensor:
    return F.gelu(F.linear(x, weights, bias))


def gate(x: Tensor, gates: Tensor, up: Tensor) -> Tensor:
    return F.silu(F.linear(x, gates)) * F.linear(x, up)


def project_add_layer_norm(x: Tensor, *parameters: Tensor) -> Tensor:
    return layer_norm(project_add(x, *parameters[:3]), *parameters[3:])


def feed_forward(x: Tensor, up: Tensor, up_bias: Tensor, down: Tensor, down_bias: Tensor) -> Tensor:
    return F.linear(F.gelu(F.linear(x, up, up_bias)), down, down_bias)


def attend(q: Tensor, k: Tensor, v: Tensor, is_causal: bool = False) -> Tensor:
    """From [batch, position, head, feature] to [batch, position, hidden]."""
    mixed = F.scaled_dot_product_attention(q.transpose(1, 2), k.transpose(1, 2), v.transpose(1, 2),
                                           is_causal=is_causal, enable_gqa=q.shape[2] != k.shape[2])
    return mixed.transpose(1, 2).flatten(2)


def vit_block(x: Tensor, *parameters: Tensor, heads: int) -> Tensor:
    norm1, qkv, out, norm2 = (parameters[at:at + 2] for at in range(0, 8, 2))
    q, k, v = F.linear(layer_norm(x, *norm1), *qkv).unflatten(-1, (3, heads, -1)).unbind(2)
    x = x + F.linear(attend(q, k, v), *out)
    return x + feed_forward(layer_norm(x, *norm2), *parameters[8:])


def bert_block(x: Tensor, *parameters: Tensor, heads: int) -> Tensor:
    *qkv, out, norm1, up, down, norm2 = (parameters[at:at + 2] for at in range(0, 16, 2))
    q, k, v = (F.linear(x, *each).unflatten(-1, (heads, -1)) for each in qkv)
    x = layer_norm(x + F.linear(attend(q, k, v), *out), *norm1)
    return layer_norm(x + feed_forward(x, *up, *down), *norm2)


def rotated(x: Tensor, turns: Tensor) -> Tensor:
    halves = x.unflatten(-1, (2, -1))
    return (halves[..., :1, :] * turns[:, :1] + halves[..., 1:, :] * turns[:, 1:]).flatten(-2)


def llama_block(x: Tensor, turns: Tensor, gains: Tensor, *parameters: Tensor) -> Tensor:
    qkv, out, mlp = parameters[:3], parameters[3], parameters[4:]
    q, k, v = (each.unflatten(-1, (-1, 2 * turns.shape[-1]))
               for each in rms_norm_qkv(x, gains, *qkv))
    mixed = attend(rotated(q, turns), rotated(k, turns), v, is_causal=True)
    return swiglu(x + F.linear(mixed, out), *mlp)


def group_norm_silu_conv(x: Tensor, gains: Tensor, biases: Tensor, *conv: Tensor) -> Tensor:
    return F.conv2d(F.silu(group_norm(x, gains, biases)), *conv, padding=1)


def bottleneck(x: Tensor, *parameters: Tensor) -> Tensor:
    y = F.conv2d(x, *parameters[:2]).relu()
    y = F.conv2d(y, *parameters[2:4], padding=1).relu()
    return (F.conv2d(y, *parameters[4:]) + x).relu()


def convnext_block(x: Tensor, *parameters: Tensor) -> Tensor:
    conv, norm, mlp, layer_scale = parameters[:2], parameters[2:4], parameters[4:8], parameters[8]
    y = F.conv2d(x, *conv, padding=3, groups=x.shape[1]).permute(0, 2, 3, 1)
    return x + (feed_forward(layer_norm(y, *norm), *mlp) * layer_scale).permute(0, 3, 1, 2)


WITH_CONVOLUTIONS = (group_norm_silu_conv, bottleneck, convnext_block)
FUNCTIONS: dict[str, Any] = {function.__name__: function for function in (
    softmax, rms_norm, layer_norm, group_norm, column_sums, global_pool, rms_norm_qkv, swiglu,
    project_add, project_gelu, gate, project_add_layer_norm, vit_block, bert_block, llama_block,
    *WITH_CONVOLUTIONS)}
