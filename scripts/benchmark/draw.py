"""Draws problems from the sizes of real models.

Every seed has the same kinds of problem, in the same numbers. It chooses each one's model, layer,
batch and type.
"""
import itertools
import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from . import models, sources
from .builder import Shape, joined
from .models import Matrix, Stage, Transformer

# A GEMM with more multiply-adds is drawn again, to keep a run short.
MOST_MULTIPLY_ADDS = 5e11
GEMM_LAYOUTS = {"nt": "--transB", "nn": "", "tn": "--transA", "tt": "--transA --transB"}


@dataclass
class Drawn:
    name: str
    # chert-gen's flags, or a graph.
    source: str


def named(kind: str, model: str, sizes: Shape, dtype: str, source: str) -> Drawn:
    return Drawn(f"{kind}-{model}-{joined(sizes)}-{dtype}", source)


def layout_name(channels_last: bool) -> str:
    return "nhwc" if channels_last else "nchw"


class Dice(random.Random):
    def pick(self, *numbers: int) -> int:
        return self.choice(numbers)

    def half(self) -> str:
        return self.choice(["f16", "bf16"])

    def prefill(self) -> int:
        """A full chunk of tokens, or a prompt of any length."""
        return self.pick(512, 1024, 2048, 4096, self.randrange(300, 3000))

    def decode(self) -> int:
        return self.pick(1, 4, 8, 16, 32, 64)

    def matrix(self, among: Sequence[Transformer] = models.DECODERS) -> Matrix:
        return self.choice(self.choice(among).matrices())

    def matrix_for(self, rows: int, among: Sequence[Matrix] = ()) -> Matrix:
        while True:
            matrix = self.choice(among) if among else self.matrix()
            if rows * matrix.outputs * matrix.inputs <= MOST_MULTIPLY_ADDS:
                return matrix

    def sequences(self, model: Transformer) -> list[int]:
        """An encoder's input."""
        batch = self.pick(2, 4) if model in models.SDXL_BLOCKS else self.pick(8, 16, 32, 64)
        return [batch, self.choice(model.lengths), model.hidden]

    def images(self, stages: Sequence[Stage]) -> tuple[str, list[int]]:
        stage = self.choice(stages)
        batch = (1 if stage in models.SDXL_VAE else self.pick(2, 4) if stage in models.SDXL_UNET
                 else self.pick(16, 32, 64, 128))
        return stage.name, [batch, stage.channels, stage.side, stage.side]


def layers(dice: Dice) -> Iterator[Drawn]:
    for rows in (dice.prefill(), dice.decode()):
        model, dtype = dice.choice(models.DECODERS), dice.half()
        shape = [rows, model.hidden]
        yield named("rmsnorm-qkv", model.name, shape, dtype,
                    sources.rms_norm_qkv(dtype, shape, model.qkv_widths()))
    for rows, is_merged in ((dice.prefill(), False), (dice.prefill(), True),
                            (dice.decode(), dice.random() < 0.5)):
        model, dtype = dice.choice(models.SMALL_DECODERS), dice.half()
        shape = [rows, model.hidden]
        yield named("swiglu-merged" if is_merged else "swiglu", model.name, shape, dtype,
                    sources.swiglu(dtype, shape, model.mlp, is_merged))

    model, dtype = dice.choice(models.BERTS), dice.half()
    shape = dice.sequences(model)[:2] + [dice.pick(model.hidden, model.mlp)]
    yield named("project-add-layernorm", model.name, shape, dtype,
                sources.project_add_layer_norm(dtype, shape, model.hidden))
    for among, block in ((models.VITS, sources.vit_block), (models.BERTS, sources.bert_block)):
        model, dtype = dice.choice(among), dice.half()
        shape = dice.sequences(model)
        yield named("block", model.name, shape, dtype, block(dtype, shape, model.heads, model.mlp))
    model = dice.choice(models.SMALL_DECODERS)
    shape = [dice.pick(1, 2), dice.pick(512, 1024, 2048), model.hidden]
    yield named("block", model.name, shape, "bf16", sources.llama_block(
        "bf16", shape, model.heads, model.key_heads, model.features, model.mlp))
    model, dtype = dice.choice(models.DECODERS), dice.half()
    shape = [dice.pick(1, 2), model.heads, dice.pick(1024, 2048, 4096), model.features]
    yield named("decomposed-attention", model.name, shape, dtype,
                sources.decomposed_attention(dtype, shape))

    for channels_last in (True, False):
        name, shape = dice.images(models.SDXL_UNET + models.SDXL_VAE[:1])
        yield named("groupnorm-silu-conv-" + layout_name(channels_last), name, shape, "f16",
                    sources.group_norm_silu_conv("f16", shape, shape[1], channels_last))
    (name, shape), dtype = dice.images(models.RESNET), dice.half()
    yield named("bottleneck", name, shape, dtype, sources.bottleneck(dtype, shape, True))
    (name, shape), dtype = dice.images(models.CONVNEXT), dice.half()
    yield named("block", name, shape, dtype, sources.convnext_block(dtype, shape))


def quantised(dice: Dice) -> Iterator[Drawn]:
    # PyTorch's i8 GEMM needs over 16 rows.
    for kind, codes, few in (("fp8-tensor", sources.FP8, dice.decode()),
                             ("fp8-channel", sources.FP8, dice.decode()),
                             ("i8-channel", "si8", dice.pick(32, 64, 128))):
        for m in (dice.pick(1024, 2048, 4096), few):
            name, n, k = dice.matrix_for(m)
            yield named(kind, name, [m, n, k], "bf16",
                        sources.scaled_gemm("bf16", codes, m, n, k, kind == "fp8-tensor"))
    for m in (dice.pick(2048, 4096), dice.pick(256, 512, 1024), dice.pick(16, 32, 64)):
        name, n, k = dice.matrix_for(m, models.DEEPSEEK_V3)
        yield named("fp8-block", name, [m, n, k], "bf16",
                    sources.block_scaled_gemm("bf16", m, n, k))
    for kind, m in (("int4", 1), ("int4", 16), ("int4", 32), ("int4", dice.pick(1024, 2048, 4096)),
                    ("int4-zeros", dice.pick(1, 4, 8)), ("int4-zeros-kn", dice.pick(8, 16, 32))):
        (name, n, k), dtype = dice.matrix(models.SMALL_DECODERS), dice.half()
        yield named(kind, name, [m, n, k], dtype,
                    sources.int4_gemm(dtype, m, n, k, "zeros" in kind, "kn" not in kind))


def memory(dice: Dice) -> Iterator[Drawn]:
    model, dtype = dice.choice(models.BERTS + models.VITS), dice.half()
    batch, length, _ = dice.sequences(model)
    shape = [batch * model.heads * length, length]
    yield named("softmax", model.name, shape, dtype, sources.softmax(dtype, shape))
    model, dtype, length = dice.choice(models.DECODERS), dice.half(), dice.pick(1024, 2048)
    shape = [model.heads * length, length]
    yield named("softmax", model.name, shape, dtype, sources.softmax(dtype, shape))
    for rows, dtype in ((dice.pick(8, 16, 32, 64), "f32"), (dice.pick(256, 512, 1024), "bf16")):
        model = dice.choice(models.DECODERS)
        shape = [rows, model.vocabulary]
        yield named("softmax-vocabulary", model.name, shape, dtype, sources.softmax(dtype, shape))

    for rows in (dice.pick(2048, 4096, 8192, 16384), dice.pick(32, 64, 128, 256)):
        model, dtype = dice.choice(models.DECODERS), dice.half()
        shape = [rows, model.hidden]
        yield named("rmsnorm", model.name, shape, dtype, sources.rms_norm(dtype, shape))
    model, dtype = dice.choice(models.BERTS + models.VITS + models.SDXL_BLOCKS), dice.half()
    shape = dice.sequences(model)
    yield named("layernorm", model.name, shape, dtype, sources.layer_norm(dtype, shape))
    (name, (batch, channels, side, _)), dtype = dice.images(models.CONVNEXT), dice.half()
    shape = [batch, side * side, channels]
    yield named("layernorm", name, shape, dtype, sources.layer_norm(dtype, shape))
    for kind, codes in (("fp8", sources.FP8), ("i8", "si8")):
        model, dtype = dice.choice(models.DECODERS), dice.half()
        shape = [2 * dice.prefill(), model.hidden]
        yield named("add-rmsnorm-" + kind, model.name, shape, dtype,
                    sources.add_norm_quantise(dtype, shape, codes))

    for channels_last in (True, False):
        layout = layout_name(channels_last)
        name, shape = dice.images(models.SDXL_UNET + models.SDXL_VAE)
        yield named("groupnorm-" + layout, name, shape, "f16",
                    sources.group_norm("f16", shape, channels_last))
        (name, shape), dtype = dice.images(models.RESNET), dice.half()
        yield named("global-pool-" + layout, name, shape, dtype,
                    sources.global_pool(dtype, shape, channels_last))
    # The gradient of a bias.
    matrix, dtype = dice.matrix(models.BERTS + models.VITS), dice.half()
    shape = [dice.pick(8192, 16384, 32768), matrix.outputs]
    yield named("column-sums", matrix.name, shape, dtype, sources.column_sums(dtype, shape))


def gemm(matrix: Matrix, rows: int, dtype: str, layout: str = "nt", batch: int = 1) -> Drawn:
    """`nt` is a layer's forward pass, and `tn` the gradient of its weights."""
    name, n, k = matrix
    m, n, k = (n, k, rows) if layout == "tn" else (rows, n, k)
    flags = f"--operation gemm -t {dtype} -g {batch} -m {m} -n {n} -k {k} {GEMM_LAYOUTS[layout]}"
    return named("gemm-" + layout, name, [batch] * (batch > 1) + [m, n, k], dtype, flags.strip())


def encoder_gemm(dice: Dice, among: Sequence[Transformer], dtype: str, layout: str) -> Drawn:
    model = dice.choice(among)
    batch, length, _ = dice.sequences(model)
    return gemm(dice.matrix([model]), batch * length, dtype, layout)


def output_layer(model: Transformer) -> Matrix:
    return Matrix(model.name + "-logits", model.vocabulary, model.hidden)


def large_gemms(dice: Dice) -> Iterator[Drawn]:
    for layout in ("nt", "nt", "nt", "nn", "tn", "tt"):
        # Stored along M or K, the tokens are padded to whole chunks.
        rows = dice.prefill() if layout[0] == "n" else dice.pick(1024, 2048, 4096)
        yield gemm(dice.matrix_for(rows), rows, dice.half(), layout)
    for rows in (dice.randrange(129, 256), dice.pick(256, 384, 512)):
        yield gemm(dice.matrix_for(rows), rows, dice.half())
    rows = dice.prefill()
    yield gemm(dice.matrix_for(rows, models.DEEPSEEK_V3), rows, "bf16")
    yield gemm(dice.choice(models.EXPERTS), dice.pick(192, 256, 512), "bf16", batch=8)
    for among, layout in ((models.BERTS, "nt"), (models.VITS, "nt"), (models.SDXL_BLOCKS, "nt"),
                          (models.VITS, "nn"), (models.BERTS, "tn")):
        yield encoder_gemm(dice, among, dice.half(), layout)
    for layout in ("nt", "nn"):
        yield gemm(dice.matrix(models.BERTS + models.VITS), dice.pick(1024, 2048, 4096), "f32",
                   layout)


def small_gemms(dice: Dice) -> Iterator[Drawn]:
    for rows in (1, dice.pick(2, 4, 8), 16, 32, 64, 128, dice.randrange(33, 128)):
        yield gemm(dice.matrix(), rows, dice.half())
    yield gemm(dice.matrix(), dice.decode(), dice.half(), "nn")
    yield gemm(dice.choice(models.DEEPSEEK_V3), dice.decode(), "bf16")
    yield gemm(output_layer(dice.choice(models.SMALL_DECODERS)), dice.decode(), dice.half())
    yield gemm(dice.choice(models.EXPERTS), dice.pick(4, 8, 16, 32), "bf16", batch=8)
    yield gemm(dice.matrix(models.BERTS), 128, dice.half())


def conv(kind: str, images: tuple[str, list[int]], outputs: int, size: int, dtype: str,
         channels_last: bool = True, stride: int = 1, groups: int = 1) -> Drawn:
    """A transposed one takes its shape from the convolution that it is the gradient of."""
    name, (batch, channels, side, _) = images
    sizes = [batch, channels, side, side, outputs]
    operation = "conv"
    if kind == "transposed":
        operation, channels, outputs, side = "conv_bwd_data", outputs, channels, side * stride
    layout = layout_name(channels_last)
    padding = 0 if size == stride else (size - 1) // 2
    flags = [f"--operation {operation} -t {dtype} -g {groups} --batchsize {batch}",
             f"--in_channels {channels} --out_channels {outputs}",
             *(f"--{role}_layout {layout.upper()}" for role in ("fil", "in", "out")),
             *(f"--in_{axis} {side} --fil_{axis} {size} --conv_stride_{axis} {stride} "
               f"--padding_{axis} {padding}" for axis in "hw")]
    return named(f"{kind}-{size}x{size}-{layout}", name, sizes, dtype, " ".join(flags))


def convolutions(dice: Dice) -> Iterator[Drawn]:
    for channels_last, dtype in ((True, dice.half()), (False, dice.half()), (False, "f32")):
        name, (batch, channels, side, _) = dice.images(models.RESNET)
        yield conv("conv", (name, [batch, channels // 4, side, side]), channels // 4, 3, dtype,
                   channels_last)
    name, (batch, channels, side, _) = dice.images(models.RESNET[:3])
    yield conv("strided", (name, [batch, channels // 2, side, side]), channels // 2, 3, dice.half(),
               stride=2)
    for channels_last in (True, False):
        name, shape = dice.images(models.RESNET)
        wide, narrow = shape[1], shape[1] // 4
        shape[1], outputs = dice.choice([(wide, narrow), (narrow, wide)])
        yield conv("conv", (name, shape), outputs, 1, dice.half(), channels_last)
    for stages, channels_last in ((models.SDXL_UNET, True), (models.SDXL_UNET, False),
                                  (models.SDXL_VAE, True)):
        images = dice.images(stages)
        yield conv("conv", images, images[1][1], 3, "f16", channels_last)
    yield conv("stem", dice.images([Stage("resnet50", 3, 224)]), 64, 7, dice.half(), stride=2)
    model = dice.choice(models.VITS[:2])
    yield conv("patches", dice.images([Stage(model.name, 3, 224)]), model.hidden, 16, dice.half(),
               channels_last=False, stride=16)

    for channels_last in (True, False):
        images = dice.images(models.RESNEXT)
        yield conv("grouped", images, images[1][1], 3, dice.half(), channels_last, groups=32)
        images = dice.images(models.CONVNEXT)
        yield conv("depthwise", images, images[1][1], 7, dice.half(), channels_last,
                   groups=images[1][1])
        yield conv("transposed", dice.images(models.POSE_HEAD), 256, 4, dice.half(), channels_last,
                   stride=2)


def attention(kind: str, model: Transformer, batch: int, queries: int, keys: int, dtype: str,
              layout: str = "bhsd", value_features: int = 0) -> Drawn:
    is_causal = kind == "causal"
    if layout == "bshd":
        source = sources.attention(dtype, [batch, queries, model.heads, model.features],
                                   [batch, keys, model.key_heads, model.features], is_causal)
    else:
        source = (f"--operation attention -t {dtype} -g {batch} --num_heads_q {model.heads} "
                  f"--num_heads_kv {model.key_heads} --seq_len_q {queries} --seq_len_k {keys} "
                  f"--head_dim_qk {model.features} --head_dim_v {value_features or model.features} "
                  "--transK" + " --causal" * is_causal)
    return named(f"attention-{kind}-{layout}", model.name, [batch, queries, keys], dtype, source)


def attentions(dice: Dice) -> Iterator[Drawn]:
    for batch, length, layout in ((1, 16384, "bhsd"), (1, 8192, "bhsd"),
                                  (dice.pick(1, 2, 4), 4096, "bshd"),
                                  (dice.pick(2, 4, 8), dice.pick(1024, 2048), "bhsd"),
                                  (1, dice.randrange(300, 3000), "bshd")):
        model = dice.choice(models.SMALL_DECODERS if length > 4096 else models.DECODERS)
        yield attention("causal", model, batch, length, length, dice.half(), layout)
    # One of eight GPUs has 16 of DeepSeek-V3's heads, whose keys are longer than their values.
    length = dice.pick(2048, 4096, 8192)
    yield attention("causal", Transformer("deepseek-v3", 7168, 16, 16, 192, 18432), dice.pick(1, 2),
                    length, length, "bf16", value_features=128)
    for batch, keys, layout in ((dice.pick(1, 2, 4), dice.pick(8192, 16384, 32768), "bhsd"),
                                (dice.pick(16, 32), dice.pick(2048, 4096), "bhsd"),
                                (dice.pick(32, 64), dice.pick(512, 1024, 2048), "bshd")):
        yield attention("decode", dice.choice(models.DECODERS), batch, 1, keys, dice.half(), layout)
    for among, layout in ((models.BERTS, "bhsd"), (models.VITS, "bhsd"), (models.VITS, "bshd"),
                          (models.SDXL_BLOCKS[:1], "bshd"), (models.SDXL_BLOCKS[1:], "bhsd")):
        model = dice.choice(among)
        batch, length, _ = dice.sequences(model)
        yield attention("self", model, batch, length, length, dice.half(), layout)
    model = dice.choice(models.SDXL_BLOCKS)
    batch, length, _ = dice.sequences(model)
    yield attention("cross", model, batch, length, models.TEXT_TOKENS, "f16", "bshd")


def epilogues(dice: Dice) -> Iterator[Drawn]:
    """The matmuls of the layers, one by one."""
    for among in (models.BERTS, models.VITS, models.SDXL_BLOCKS):
        model, dtype = dice.choice(among), dice.half()
        tokens = dice.sequences(model)[:2]
        for kind, make, inputs, outputs in (
                ("project-add", sources.project_add, model.hidden, model.hidden),
                ("project-gelu", sources.project_gelu, model.hidden, model.mlp),
                ("project-add", sources.project_add, model.mlp, model.hidden)):
            yield named(kind, model.name, [*tokens, inputs, outputs], dtype,
                        make(dtype, [*tokens, inputs], outputs))
    for rows in (dice.pick(512, 1024, 2048), dice.decode()):
        model, dtype = dice.choice(models.SMALL_DECODERS), dice.half()
        shape = [rows, model.hidden]
        yield named("qkv", model.name, shape, dtype,
                    sources.rms_norm_qkv(dtype, shape, model.qkv_widths()))
        yield named("gate", model.name, shape, dtype, sources.gate(dtype, shape, model.mlp))
        yield named("project-add", model.name, [rows, model.mlp], dtype,
                    sources.project_add(dtype, [rows, model.mlp], model.hidden))


def with_flags(drawn: Drawn, prefix: str, flags: str) -> Drawn:
    return Drawn(f"{prefix}-{drawn.name}", f"{drawn.source} {flags}")


def around(dice: Dice, typical: int) -> list[int]:
    """Ten sizes from a quarter of it to four times it, one in each tenth of the logarithms."""
    return [round(typical * 4 ** ((tenth + dice.random()) / 5 - 1)) for tenth in range(10)]


def dynamic_gemms(dice: Dice) -> Iterator[Drawn]:
    typical = dice.pick(512, 1024, 2048)
    drawn = gemm(dice.matrix_for(4 * typical), typical, dice.half())
    for rows in around(dice, typical):
        yield with_flags(drawn, str(rows), f"--dynamic m --size m={rows}")


def dynamic_attentions(dice: Dice) -> Iterator[Drawn]:
    typical = dice.pick(1024, 2048)
    drawn = attention("causal", dice.choice(models.DECODERS), 1, typical, typical, dice.half())
    for length in around(dice, typical):
        yield with_flags(drawn, str(length), "--dynamic seq_len_q,seq_len_k "
                         f"--size seq_len_q={length} --size seq_len_k={length}")


def paged_decodes(dice: Dice) -> Iterator[Drawn]:
    for batch, longest in ((dice.pick(8, 16), 16384), (32, 8192), (64, 4096),
                           (dice.pick(128, 256), 2048)):
        drawn = attention("decode", dice.choice(models.DECODERS), batch, 1, longest, dice.half())
        lasts = ",".join(str(dice.randrange(longest // 16, longest)) for _ in range(batch))
        drawn.source = drawn.source.removesuffix(" --transK")
        yield with_flags(drawn, "paged", f"--page_size 16 --current_seq_len {lasts}")


def masked_prefills(dice: Dice) -> Iterator[Drawn]:
    def causal(length: int) -> Drawn:
        return attention("causal", dice.choice(models.DECODERS), 1, length, length, dice.half())

    for length, window in ((4096, dice.pick(256, 512)), (8192, 1024), (16384, 4096)):
        yield with_flags(causal(length), f"window{window}", f"--causal_window {window}")
    for length, count in ((4096, 4), (8192, dice.pick(12, 16)), (16384, 8)):
        cuts = [0, *sorted(dice.sample(range(1, length), count - 1)), length]
        lengths = ",".join(str(end - start) for start, end in itertools.pairwise(cuts))
        yield with_flags(causal(length), f"packed{count}", f"--packed_lengths {lengths}")


def experts(dice: Dice) -> Iterator[Drawn]:
    """PyTorch's grouped GEMM is for bf16."""
    for tokens in (1, dice.pick(4, 8), dice.pick(16, 32), dice.pick(64, 128), dice.pick(512, 1024),
                   2048, dice.pick(4096, 8192)):
        model = dice.choice(models.MIXTURES)
        yield named("experts", model.name, [tokens], "bf16", sources.experts("bf16", tokens, model))


def decode_layers(dice: Dice) -> Iterator[Drawn]:
    model = next(each for each in models.DECODERS if each.name == "llama3-8b")
    for batch in (1, 16):
        capacity, dtype = dice.pick(2048, 4096, 8192), dice.half()
        yield named("decode-layer", model.name, [batch, capacity], dtype,
                    sources.decode_layer(dtype, batch, capacity, model))


def microscaled(dice: Dice) -> Iterator[Drawn]:
    for rows in (dice.decode(), dice.pick(128, 256), dice.prefill(), dice.pick(4096, 8192)):
        drawn = gemm(dice.matrix_for(rows // 4), rows, "f4E2M1FN")
        yield with_flags(drawn, "mx", "--out_dtype bf16 --scaledGemm --transScaleB")


Families = dict[str, Callable[[Dice], Iterator[Drawn]]]
SINGLE_KERNELS: Families = {"gemm-large": large_gemms, "gemm-small": small_gemms,
                            "conv": convolutions, "attention": attentions}
SERVING: Families = {"dynamic-gemm": dynamic_gemms, "dynamic-attention": dynamic_attentions,
                     "paged": paged_decodes, "masked": masked_prefills, "experts": experts,
                     "decode-layer": decode_layers}
BENCHMARK: Families = {"layers": layers, "quantised": quantised, "memory": memory, **SINGLE_KERNELS,
                       **SERVING}
# Those of which each problem has one perf_config, so that the cost model can be fitted to them.
ONE_MATMUL: Families = {"epilogues": epilogues, "quantised": quantised, **SINGLE_KERNELS}


def write(seeds: Sequence[int], folder: Path, families: Families = BENCHMARK,
          arch: str = "") -> Path:
    """Writes the graphs, and gives the problems.tsv beside them. gfx942 gets its own fp8."""
    folder.mkdir(parents=True, exist_ok=True)
    lines = [f"# Drawn with seed {', '.join(map(str, seeds))}."]
    for seed, (family, draw) in itertools.product(seeds, families.items()):
        dice = Dice(f"{family} {seed}")
        problems = list(draw(dice))
        while len({problem.name for problem in problems}) < len(problems):
            problems = list(draw(dice))
        for problem in problems:
            source = problem.source
            if not source.startswith("--"):
                source = problem.name + ".mlir"
                fp8 = sources.FP8 + "UZ" * (arch == "gfx942")
                (folder / source).write_text(problem.source.replace(sources.FP8, fp8))
            lines.append(f"{problem.name}\t{family}\t{source}")
    listing = folder / "problems.tsv"
    listing.write_text("\n".join(dict.fromkeys(lines)) + "\n")
    return listing
