"""The drawn graphs as MLIR. layers.py, quantised.py and serving.py have the same in PyTorch.

Inputs are scaled so that every value is near 1: each branch of a layer then shows in its result.
"""
import math
from pathlib import Path
from string import Template

from .builder import Graph, Shape, Value
from .models import Mixture, Transformer
from .records import EPSILON, FP8_LARGEST, GROUP, NORM_GROUPS, Fill, Recipe

# Rows differ in mean and spread, so a normalisation by another row's statistics is wrong.
ACTIVATIONS = Fill(-1, 2, is_uneven=True)
CENTRED, GAINS, BIASES = Fill(-1.7, 1.7), Fill(0.5, 1.5), Fill(-0.5, 0.5)
# Queries and keys of this spread give scores of spread 2, so that few keys decide a row.
ATTENTION_GAIN = 1.4
FP8 = "f8E4M3FN"


def weight_fill(depth: int, gain: float = 1) -> Fill:
    bound = gain * math.sqrt(3 / depth)
    return Fill(-bound, bound)


def weights(graph: Graph, *shape: int, gain: float = 1) -> Value:
    return graph.argument(shape, weight_fill(math.prod(shape[1:]), gain))


def per_channel(graph: Graph, channels: int, fill: Fill) -> Value:
    return graph.argument([channels], fill).reshape(-1, 1, 1)


# Parts of layers. Each adds its parameters to the graph's arguments.

def linear(x: Value, columns: int, bias: bool = False, gain: float = 1) -> Value:
    y = x.reshape(-1, x.shape[-1]) @ weights(x.graph, columns, x.shape[-1], gain=gain).permute(1, 0)
    y = y + x.graph.argument([columns], BIASES) if bias else y
    return y.reshape(*x.shape[:-1], columns)


def conv(x: Value, channels: int, size: int, groups: int = 1, gain: float = 1) -> Value:
    y = x.convolve(weights(x.graph, channels, x.shape[1] // groups, size, size, gain=gain))
    return y + per_channel(x.graph, channels, BIASES)


def over_root_mean_square(x: Value) -> Value:
    return x * ((x * x).reduce("mean") + EPSILON).apply("rsqrt")


def standardised(x: Value) -> Value:
    wide = x.to("f32")
    return over_root_mean_square(wide - wide.reduce("mean"))


def rms_normed(x: Value) -> Value:
    return over_root_mean_square(x.to("f32")).to(x.dtype) * x.graph.argument(x.shape[-1:], GAINS)


def layer_normed(x: Value) -> Value:
    gains, biases = (x.graph.argument(x.shape[-1:], fill).to("f32") for fill in (GAINS, BIASES))
    return (standardised(x) * gains + biases).to(x.dtype)


def group_normed(x: Value) -> Value:
    gains, biases = (per_channel(x.graph, x.shape[1], fill).to("f32") for fill in (GAINS, BIASES))
    groups = standardised(x.reshape(x.shape[0], NORM_GROUPS, -1))
    return (groups.reshape(*x.shape) * gains + biases).to(x.dtype)


def silu(x: Value) -> Value:
    return x * x.apply("sigmoid")


def gelu(x: Value) -> Value:
    return x * 0.5 * ((x * math.sqrt(0.5)).apply("erf") + 1)


def feed_forward(x: Value, width: int) -> Value:
    return linear(gelu(linear(x, width, bias=True)), x.shape[-1], bias=True)


def gated_mlp(x: Value, width: int, is_merged: bool) -> Value:
    normed = rms_normed(x)
    gate, up = (linear(normed, 2 * width).split(len(x.shape) - 1, width, width) if is_merged
                else [linear(normed, width), linear(normed, width)])
    return x + linear(silu(gate) * up, x.shape[-1])


def causal_mask(graph: Graph, length: int) -> Value:
    """What a causal mask adds to f32 scores."""
    ramp = graph.literal(list(range(length)), "si32")
    is_hidden = ramp.apply("greater", ramp.reshape(-1, 1)).to("si8")
    return is_hidden.apply("where", graph.literal(-math.inf, "f32"), graph.literal(0, "f32"),
                           dtype="f32")


def attend(q: Value, k: Value, v: Value, is_causal: bool) -> Value:
    """On [batch, position, head, feature]."""
    q, k, v = (x.permute(0, 2, 1, 3).repeat(1, q.shape[2] // x.shape[2]) for x in (q, k, v))
    scores = (q @ k.permute(0, 1, 3, 2)).to("f32") * (1 / math.sqrt(q.shape[-1]))
    if is_causal:
        scores += causal_mask(q.graph, q.shape[2])
        q.graph.recipe.operations -= 2 * math.prod(scores.shape) * q.shape[-1]
    return (scores.softmax().to(v.dtype) @ v).permute(0, 2, 1, 3)


def rotated(x: Value, turns: Value) -> Value:
    """The rotary embedding, from a 2x2 matrix for each position and pair of features."""
    low, high = x.reshape(*x.shape[:3], 2, -1).split(3, 1, 1)
    of_low, of_high = turns.split(1, 1, 1)
    return (low * of_low + high * of_high).reshape(*x.shape)


def self_attention(x: Value, heads: int, is_merged: bool) -> Value:
    width = x.shape[-1]
    qkv = (linear(x, 3 * width, True, ATTENTION_GAIN).split(2, width, width, width) if is_merged
           else [linear(x, width, True, ATTENTION_GAIN) for _ in "qkv"])
    q, k, v = (each.reshape(*x.shape[:2], heads, -1) for each in qkv)
    return linear(attend(q, k, v, is_causal=False).reshape(*x.shape), width, bias=True)


def start(name: str, dtype: str, shape: Shape, fill: Fill = ACTIVATIONS,
          channels_last: bool = False) -> tuple[Graph, Value]:
    graph = Graph(name, dtype, channels_last)
    return graph, graph.argument(shape, fill)


# Layers.

def rms_norm_qkv(dtype: str, shape: Shape, widths: Shape) -> str:
    graph, x = start("rms_norm_qkv", dtype, shape)
    normed = rms_normed(x)
    return graph.finish(*(linear(normed, width) for width in widths))


def swiglu(dtype: str, shape: Shape, width: int, is_merged: bool) -> str:
    graph, x = start("swiglu", dtype, shape)
    return graph.finish(gated_mlp(x, width, is_merged))


def project_add(dtype: str, shape: Shape, columns: int) -> str:
    graph, x = start("project_add", dtype, shape, CENTRED)
    residual = graph.argument([*shape[:-1], columns], ACTIVATIONS)
    return graph.finish(linear(x, columns, bias=True) + residual)


def project_gelu(dtype: str, shape: Shape, columns: int) -> str:
    graph, x = start("project_gelu", dtype, shape, CENTRED)
    return graph.finish(gelu(linear(x, columns, bias=True)))


def gate(dtype: str, shape: Shape, width: int) -> str:
    graph, x = start("gate", dtype, shape, CENTRED)
    return graph.finish(silu(linear(x, width)) * linear(x, width))


def project_add_layer_norm(dtype: str, shape: Shape, columns: int) -> str:
    graph, x = start("project_add_layer_norm", dtype, shape, CENTRED)
    residual = graph.argument([*shape[:-1], columns], ACTIVATIONS)
    return graph.finish(layer_normed(linear(x, columns, bias=True) + residual))


def vit_block(dtype: str, shape: Shape, heads: int, width: int) -> str:
    graph, x = start("vit_block", dtype, shape, CENTRED)
    graph.recipe.options = {"heads": heads}
    x += self_attention(layer_normed(x), heads, is_merged=True)
    return graph.finish(x + feed_forward(layer_normed(x), width))


def bert_block(dtype: str, shape: Shape, heads: int, width: int) -> str:
    graph, x = start("bert_block", dtype, shape, CENTRED)
    graph.recipe.options = {"heads": heads}
    x = layer_normed(x + self_attention(x, heads, is_merged=False))
    return graph.finish(layer_normed(x + feed_forward(x, width)))


def llama_block(dtype: str, shape: Shape, heads: int, key_heads: int, features: int,
                width: int) -> str:
    graph, x = start("llama_block", dtype, shape, CENTRED)
    turns = graph.argument([shape[1], 2, 2, features // 2], Fill(-1.2, 1.2))
    normed = rms_normed(x)
    q, k, v = (linear(normed, count * features, gain=ATTENTION_GAIN)
               .reshape(*shape[:2], count, features) for count in (heads, key_heads, key_heads))
    mixed = attend(rotated(q, turns), rotated(k, turns), v, is_causal=True)
    x += linear(mixed.reshape(*shape[:2], -1), shape[2])
    return graph.finish(gated_mlp(x, width, is_merged=False))


def group_norm_silu_conv(dtype: str, shape: Shape, channels: int, channels_last: bool) -> str:
    graph, x = start("group_norm_silu_conv", dtype, shape, channels_last=channels_last)
    return graph.finish(conv(silu(group_normed(x)), channels, 3))


def bottleneck(dtype: str, shape: Shape, channels_last: bool) -> str:
    """Batch normalisation is folded into the weights and biases."""
    graph, x = start("bottleneck", dtype, shape, CENTRED, channels_last)
    y = conv(x, shape[1] // 4, 1, gain=1.4).apply("relu")
    y = conv(y, shape[1] // 4, 3, gain=1.4).apply("relu")
    return graph.finish((conv(y, shape[1], 1) + x).apply("relu"))


def convnext_block(dtype: str, shape: Shape) -> str:
    graph, x = start("convnext_block", dtype, shape, CENTRED, channels_last=True)
    channels = shape[1]
    y = layer_normed(conv(x, channels, 7, groups=channels).permute(0, 2, 3, 1))
    y = feed_forward(y, 4 * channels) * graph.argument([channels], GAINS)
    return graph.finish(x + y.permute(0, 3, 1, 2))


def attention_operands(graph: Graph, queries: Shape, keys: Shape) -> list[Value]:
    bound = ATTENTION_GAIN * math.sqrt(3)
    return [graph.argument(shape, Fill(-bound, bound)) for shape in (queries, keys, keys)]


def decomposed_attention(dtype: str, shape: Shape) -> str:
    """Causal attention as PyTorch decomposes it: all in f32, with the scale shared by Q and K."""
    graph = Graph("decomposed_attention", dtype)
    q, k, v = (x.to("f32") for x in attention_operands(graph, shape, shape))
    root = shape[-1] ** -0.25
    scores = (q * root) @ (k * root).permute(0, 1, 3, 2) + causal_mask(graph, shape[2])
    powers = (scores - scores.reduce("max")).apply("exp")
    result = (powers / powers.reduce("sum")) @ v
    graph.recipe.operations //= 2
    return graph.finish(result.to(dtype))


def attention(dtype: str, queries: Shape, keys: Shape, is_causal: bool) -> str:
    """With the heads inside the positions, as a projection leaves them."""
    graph = Graph("attention", dtype)
    graph.recipe.options = {"is_causal": is_causal}
    q, k, v = attention_operands(graph, queries, keys)
    return graph.finish(attend(q, k, v, is_causal))


# Quantised GEMMs.

def start_quantised(name: str, dtype: str, codes: str, m: int, n: int,
                    k: int) -> tuple[Graph, Value, Value, Fill]:
    """Also gives a fill for the scales of both operands."""
    graph = Graph(name, dtype)
    a, b = (graph.argument([rows, k], Fill(-127, 128), codes) for rows in (m, n))
    scale = k ** -0.25 / 74
    return graph, a, b, Fill(scale / 2, 1.5 * scale)


def scaled_gemm(dtype: str, codes: str, m: int, n: int, k: int, is_per_tensor: bool) -> str:
    graph, a, b, fill = start_quantised("scaled_gemm", dtype, codes, m, n, k)
    of_a, of_b = (graph.argument([1, 1] if is_per_tensor else shape, fill, "f32")
                  for shape in ([m, 1], [1, n]))
    return graph.finish(((a @ b.permute(1, 0)).to("f32") * of_a * of_b).to(dtype))


def block_scaled_gemm(dtype: str, m: int, n: int, k: int) -> str:
    """DeepSeek-V3's fp8: a scale for each 1x128 activations and 128x128 weights."""
    graph, a, b, fill = start_quantised("block_scaled_gemm", dtype, FP8, m, n, k)
    of_a = graph.argument([m, k // GROUP], fill, "f32").repeat(1, GROUP)
    of_b = graph.argument([n // GROUP, k // GROUP], fill, "f32").repeat(1, GROUP).repeat(0, GROUP)
    a, b = (codes.apply("dequantizelinear", scales, dtype="f32")
            for codes, scales in ((a, of_a), (b, of_b)))
    return graph.finish((a @ b.permute(1, 0)).to(dtype))


def int4_gemm(dtype: str, m: int, n: int, k: int, has_zero_points: bool, is_k_major: bool) -> str:
    """Groups of 128 weights along K share a scale, and a zero point if that is not always 8."""
    graph, x = start("int4_gemm", dtype, [m, k], CENTRED)
    graph.recipe.options = {"is_k_major": is_k_major}
    shape, groups = ([n, k], [n, k // GROUP]) if is_k_major else ([k, n], [k // GROUP, n])
    pairs = graph.argument([shape[0], shape[1] // 2], Fill(0, 256), "ui8")
    scale = 1 / (4.6 * math.sqrt(k))
    scales = graph.argument(groups, Fill(scale / 2, 1.5 * scale)).repeat(is_k_major, GROUP)
    zeros = (graph.argument(groups, Fill(5, 11), "ui8").repeat(is_k_major, GROUP)
             if has_zero_points else graph.literal(8, "ui8"))
    codes = graph.emit("unpack", [pairs], shape, "ui8", axis=1)
    matrix = codes.apply("dequantizelinear", scales, zeros, dtype=dtype)
    return graph.finish(x @ (matrix.permute(1, 0) if is_k_major else matrix))


# Bound by memory.

def softmax(dtype: str, shape: Shape) -> str:
    graph, x = start("softmax", dtype, shape, Fill(-5, 5, is_uneven=True))
    return graph.finish(x.to("f32").softmax().to(dtype))


def rms_norm(dtype: str, shape: Shape) -> str:
    graph, x = start("rms_norm", dtype, shape)
    return graph.finish(rms_normed(x))


def layer_norm(dtype: str, shape: Shape) -> str:
    graph, x = start("layer_norm", dtype, shape)
    return graph.finish(layer_normed(x))


def group_norm(dtype: str, shape: Shape, channels_last: bool) -> str:
    graph, x = start("group_norm", dtype, shape, channels_last=channels_last)
    return graph.finish(group_normed(x))


def add_norm_quantise(dtype: str, shape: Shape, codes: str) -> str:
    """Gives the new residual, its RMSNorm in 8 bits, and a scale for each row of those."""
    graph, x = start("add_norm_quantise", dtype, shape)
    total = x + graph.argument(shape, CENTRED)
    normed = rms_normed(total).to("f32")
    scales = normed.apply("abs").reduce("max") / (FP8_LARGEST if codes == FP8 else 127)
    return graph.finish(total, normed.apply("quantizelinear", scales, dtype=codes), scales)


def column_sums(dtype: str, shape: Shape) -> str:
    graph, x = start("column_sums", dtype, shape, CENTRED)
    return graph.finish(x.to("f32").reduce("sum", 0).to(dtype))


def global_pool(dtype: str, shape: Shape, channels_last: bool) -> str:
    graph, x = start("global_pool", dtype, shape, CENTRED, channels_last)
    means = x.reshape(*shape[:2], -1).to("f32").reduce("mean")
    return graph.finish(means.to(dtype).reshape(*shape[:2]))


# With indices from data, which take linalg. serving.py gives those their values.

INDICES = Fill(0, 1)


def from_template(file: str, recipe: Recipe, **numbers: object) -> str:
    text = Path(__file__).with_name("templates").joinpath(file).read_text()
    return recipe.line() + "\n" + Template(text).substitute(numbers)


def experts(dtype: str, tokens: int, model: Mixture) -> str:
    recipe = Recipe(6 * tokens * model.chosen * model.hidden * model.width,
                    [CENTRED, INDICES, Fill(0, 1), weight_fill(model.hidden),
                     weight_fill(model.width)])
    return from_template("experts.mlir", recipe, dtype=dtype, tokens=tokens,
                         last_expert=model.experts - 1, **model._asdict())


def decode_layer(dtype: str, batch: int, capacity: int, model: Transformer) -> str:
    hidden, widths = model.hidden, model.qkv_widths()
    qkv, up = weight_fill(hidden, ATTENTION_GAIN), weight_fill(hidden)
    recipe = Recipe(2 * batch * hidden * (sum(widths) + widths[0] + 3 * model.mlp),
                    [CENTRED, INDICES, Fill(-1.2, 1.2), Fill(-2.4, 2.4), Fill(-8, 8), GAINS, qkv,
                     qkv, qkv, weight_fill(widths[0]), GAINS, up, up, weight_fill(model.mlp)])
    return from_template("decode-layer.mlir", recipe, dtype=dtype, batch=batch, capacity=capacity,
                         last_position=capacity - 1, group=model.heads // model.key_heads,
                         half=model.features // 2, width=model.mlp, epsilon=f"{EPSILON:e}",
                         scale=f"{model.features ** -0.5:.9e}", **model._asdict())
