"""Writes each kind of drawn graph, small enough to emulate, and a problems.tsv, to this folder."""
from pathlib import Path

from benchmark import sources as s

IMAGES = [2, 64, 5, 5]
GRAPHS = {
    "qkv": s.rms_norm_qkv("bf16", [5, 64], [64, 16, 16]),
    "swiglu": s.swiglu("f16", [5, 32], 48, is_merged=False),
    "swiglu-merged": s.swiglu("bf16", [5, 32], 48, is_merged=True),
    "project": s.project_add_layer_norm("f16", [2, 5, 48], 32),
    "vit": s.vit_block("f16", [2, 9, 32], 2, 48),
    "bert": s.bert_block("f16", [2, 9, 32], 2, 48),
    "llama": s.llama_block("f16", [2, 9, 32], 4, 2, 16, 48),
    "norm-conv": s.group_norm_silu_conv("f16", IMAGES, 16, channels_last=True),
    "bottleneck": s.bottleneck("f16", IMAGES, channels_last=True),
    "convnext": s.convnext_block("f16", [2, 16, 5, 5]),
    "decomposed": s.decomposed_attention("f16", [2, 2, 20, 16]),
    "causal": s.attention("f16", [2, 20, 4, 16], [2, 20, 2, 16], is_causal=True),
    "cross": s.attention("bf16", [2, 20, 2, 16], [2, 7, 2, 16], is_causal=False),
    "fp8-tensor": s.scaled_gemm("bf16", s.FP8, 16, 32, 64, is_per_tensor=True),
    "fp8-channel": s.scaled_gemm("bf16", s.FP8, 16, 32, 64, is_per_tensor=False),
    "i8-channel": s.scaled_gemm("bf16", "si8", 32, 32, 64, is_per_tensor=False),
    "fp8-block": s.block_scaled_gemm("bf16", 4, 256, 256),
    "int4": s.int4_gemm("f16", 3, 32, 256, has_zero_points=False, is_k_major=True),
    "int4-zeros": s.int4_gemm("bf16", 3, 32, 256, has_zero_points=True, is_k_major=True),
    "int4-kn": s.int4_gemm("f16", 3, 32, 256, has_zero_points=True, is_k_major=False),
    "softmax": s.softmax("f32", [5, 77]),
    "rms-norm": s.rms_norm("f16", [5, 96]),
    "layer-norm": s.layer_norm("bf16", [2, 5, 96]),
    "group-norm-nhwc": s.group_norm("f16", IMAGES, channels_last=True),
    "group-norm-nchw": s.group_norm("f16", IMAGES, channels_last=False),
    "to-fp8": s.add_norm_quantise("f16", [5, 96], s.FP8),
    "to-i8": s.add_norm_quantise("f16", [5, 96], "si8"),
    "column-sums": s.column_sums("f16", [50, 24]),
    "pool": s.global_pool("f16", IMAGES, channels_last=True),
}

for name, text in GRAPHS.items():
    Path(name + ".mlir").write_text(text)
Path("problems.tsv").write_text("".join(f"{name}\ttiny\t{name}.mlir\n" for name in GRAPHS))
