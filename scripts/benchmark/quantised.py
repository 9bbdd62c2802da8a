"""The references and peers of the graphs that take or give quantised values."""
import importlib.util
from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from . import layers
from .records import FP8_LARGEST, GROUP
from .tensors import TYPES
from .workloads import Peer, Repack, Workload, compiled, eager_and_compiled

Arguments = list[dict[str, Any]]


def add_norm_quantise(arguments: Arguments) -> Workload:
    codes = TYPES[arguments[-2]["type"]]

    def unrounded(x: Tensor, residual: Tensor, gains: Tensor) -> Sequence[Tensor]:
        total = x + residual
        normed = layers.rms_norm(total, gains).float()
        scales = normed.abs().amax(-1, keepdim=True) / (127 if codes == torch.int8 else FP8_LARGEST)
        return total, normed / scales, scales

    def eager(*operands: Tensor) -> Sequence[Tensor]:
        total, values, scales = unrounded(*operands)
        return total, (values.round() if codes == torch.int8 else values).to(codes), scales

    return Workload(unrounded, eager_and_compiled(eager))


def scaled_gemm(arguments: Arguments) -> Workload:
    dtype = TYPES[arguments[-1]["type"]]

    def eager(a: Tensor, b: Tensor, of_a: Tensor, of_b: Tensor) -> Tensor:
        if a.dtype == torch.int8:
            return (torch._int_mm(a, b.mT) * of_a * of_b).to(dtype)
        return torch._scaled_mm(a, b.mT, of_a, of_b, out_dtype=dtype)

    return Workload(lambda a, b, of_a, of_b: a @ b.mT * of_a * of_b,
                    [Peer("cuBLASLt", eager), compiled(eager)])


def block_scaled_gemm(arguments: Arguments) -> Workload:
    dtype = TYPES[arguments[-1]["type"]]

    def reference(a: Tensor, b: Tensor, of_a: Tensor, of_b: Tensor) -> Tensor:
        of_b = of_b.repeat_interleave(GROUP, 0)
        return F.linear(a * of_a.repeat_interleave(GROUP, 1), b * of_b.repeat_interleave(GROUP, 1))

    def eager(*operands: Tensor) -> Tensor:
        return torch._scaled_mm(*operands, out_dtype=dtype)

    def repack(a: Tensor, b: Tensor, of_a: Tensor, of_b: Tensor) -> Sequence[Tensor]:
        # cuBLASLt wants the scales of A by columns.
        return a, b.mT, of_a.mT.contiguous().mT, of_b.mT

    return Workload(reference, [Peer("cuBLASLt", eager, repack), compiled(eager, repack=repack)])


def unpacked(pairs: Tensor) -> Tensor:
    return torch.stack([pairs & 15, pairs >> 4], -1).flatten(1)


def pytorch_int4(x: Tensor, pairs: Tensor, scales: Tensor, zeros: Tensor) -> Sequence[Tensor]:
    """That kernel takes bf16, and computes (code - 8) * scale + offset from swapped halves."""
    packed = torch._convert_weight_to_int4pack((pairs << 4) | (pairs >> 4), 8)
    table = torch.stack([scales, (8 - zeros.to(scales.dtype)) * scales], -1).transpose(0, 1)
    return x.bfloat16(), packed, table.bfloat16().contiguous()


def int4_peer(group: int, repack: Repack) -> Peer:
    return Peer("PyTorch int4 kernel",
                lambda x, packed, table: torch._weight_int4pack_mm(x, packed, group, table), repack)


def int4_gemm(arguments: Arguments, is_k_major: bool) -> Workload:
    """Zero points are optional. Each peer gets the weights in the layout that it likes best."""
    def upright(tensor: Tensor) -> Tensor:
        return tensor if is_k_major else tensor.mT

    def weights(pairs: Tensor, scales: Tensor, zeros: Tensor | None = None) -> Tensor:
        codes = upright(unpacked(pairs)).unflatten(1, (-1, GROUP)).to(scales.dtype)
        centred = codes - (8 if zeros is None else upright(zeros)[..., None])
        return (centred * upright(scales)[..., None]).flatten(1)

    def eager(x: Tensor, *packed: Tensor) -> Tensor:
        return F.linear(x, weights(*packed))

    def for_pytorch(x: Tensor, pairs: Tensor, scales: Tensor, *zeros: Tensor) -> Sequence[Tensor]:
        codes = upright(unpacked(pairs)).contiguous()
        return pytorch_int4(x, codes[:, ::2] | codes[:, 1::2] << 4, upright(scales),
                            upright(zeros[0] if zeros else torch.full_like(scales, 8)))

    def for_marlin(x: Tensor, pairs: Tensor, scales: Tensor) -> Sequence[Tensor]:
        """It takes f16 alone."""
        import marlin
        scales = scales.half()
        dense = torch.nn.Module()
        dense.weight = weights(pairs, scales)
        layer = marlin.Layer(*reversed(dense.weight.shape), GROUP).to(x.device)
        layer.pack(dense, upright(scales))
        return x.half(), layer.B, layer.s, layer.workspace

    def run_marlin(x: Tensor, packed: Tensor, scales: Tensor, workspace: Tensor) -> Tensor:
        import marlin
        result = x.new_empty(len(x), scales.shape[1])
        marlin.mul(x, packed, result, scales, workspace)
        return result

    peers = [Peer("cuBLAS on 16-bit weights", F.linear,
                  lambda x, *packed: (x, weights(*packed).contiguous())),
             int4_peer(GROUP, for_pytorch), compiled(eager)]
    if sum(argument["type"] == "ui8" for argument in arguments) == 1 \
            and importlib.util.find_spec("marlin"):
        peers.append(Peer("Marlin", run_marlin, for_marlin))
    return Workload(eager, peers)
