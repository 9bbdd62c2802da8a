"""The sizes of real models, from their published configurations."""
from typing import NamedTuple


class Transformer(NamedTuple):
    name: str
    hidden: int
    heads: int
    key_heads: int
    features: int
    mlp: int
    vocabulary: int = 0
    # Of an encoder: its usual sequence lengths.
    lengths: tuple[int, ...] = ()

    def qkv_widths(self) -> list[int]:
        return [count * self.features for count in (self.heads, self.key_heads, self.key_heads)]

    def matrices(self) -> list["Matrix"]:
        """A decoder's gate and up projections may be merged."""
        shapes = [("qkv", sum(self.qkv_widths()), self.hidden),
                  ("out", self.hidden, self.qkv_widths()[0]),
                  ("up", self.mlp, self.hidden), ("down", self.hidden, self.mlp)]
        shapes += [] if self.lengths else [("gateup", 2 * self.mlp, self.hidden)]
        return [Matrix(f"{self.name}-{part}", n, k) for part, n, k in shapes]


class Mixture(NamedTuple):
    """Each token has `chosen` of the experts, which are SwiGLU layers of this width."""
    name: str
    hidden: int
    width: int
    experts: int
    chosen: int


class Matrix(NamedTuple):
    name: str
    outputs: int
    inputs: int


class Stage(NamedTuple):
    """Square feature maps."""
    name: str
    channels: int
    side: int


SMALL_DECODERS = [
    Transformer("llama3-1b", 2048, 32, 8, 64, 8192, 128256),
    Transformer("llama3-3b", 3072, 24, 8, 128, 8192, 128256),
    Transformer("llama2-7b", 4096, 32, 32, 128, 11008, 32000),
    Transformer("llama3-8b", 4096, 32, 8, 128, 14336, 128256),
    Transformer("qwen2-1.5b", 1536, 12, 2, 128, 8960, 151936),
    Transformer("qwen2-7b", 3584, 28, 4, 128, 18944, 152064),
    Transformer("qwen3-4b", 2560, 32, 8, 128, 9728, 151936),
    Transformer("qwen3-8b", 4096, 32, 8, 128, 12288, 151936),
    Transformer("deepseek-7b", 4096, 32, 32, 128, 11008, 102400),
]
LARGE_DECODERS = [
    Transformer("llama2-13b", 5120, 40, 40, 128, 13824, 32000),
    Transformer("llama3-70b", 8192, 64, 8, 128, 28672, 128256),
    Transformer("qwen3-14b", 5120, 40, 8, 128, 17408, 151936),
    Transformer("qwen3-32b", 5120, 64, 8, 128, 25600, 151936),
]
DECODERS = SMALL_DECODERS + LARGE_DECODERS

BERTS = [
    Transformer("bert-base", 768, 12, 12, 64, 3072, 30522, (128, 384, 512)),
    Transformer("bert-large", 1024, 16, 16, 64, 4096, 30522, (128, 384, 512)),
]
VITS = [
    Transformer("vit-b", 768, 12, 12, 64, 3072, lengths=(197, 577)),
    Transformer("vit-l", 1024, 16, 16, 64, 4096, lengths=(197, 257, 577)),
    Transformer("vit-h", 1280, 16, 16, 80, 5120, lengths=(257,)),
]
# The UNet's transformer blocks, at 1024x1024 pixels. They attend to 77 tokens of text too.
SDXL_BLOCKS = [
    Transformer("sdxl-640", 640, 10, 10, 64, 2560, lengths=(4096,)),
    Transformer("sdxl-1280", 1280, 20, 20, 64, 5120, lengths=(1024,)),
]
TEXT_TOKENS = 77

DEEPSEEK_V3 = [Matrix("deepseek-v3-" + part, n, k) for part, n, k in [
    ("qdown", 1536, 7168), ("qup", 24576, 1536), ("kvup", 32768, 512), ("out", 7168, 16384),
    ("up", 18432, 7168), ("down", 7168, 18432), ("expertup", 4096, 7168),
    ("expertdown", 7168, 2048)]]
# The merged gate and up projections of one expert, and its down projection.
EXPERTS = DEEPSEEK_V3[-2:] + [Matrix("qwen3-30b-expertup", 1536, 2048),
                              Matrix("qwen3-30b-expertdown", 2048, 768),
                              Matrix("deepseek-v2-lite-expertup", 2816, 2048),
                              Matrix("deepseek-v2-lite-expertdown", 2048, 1408)]
MIXTURES = [Mixture("qwen3-30b", 2048, 768, 128, 8), Mixture("deepseek-v2-lite", 2048, 1408, 64, 6),
            Mixture("olmoe", 2048, 1024, 64, 8), Mixture("qwen1.5-moe", 2048, 1408, 60, 4),
            Mixture("mixtral", 4096, 14336, 8, 2), Mixture("phi3.5-moe", 4096, 6400, 16, 2)]

# At 224x224 pixels. A bottleneck has a quarter of these channels inside.
RESNET = [Stage("resnet50", 256 << index, 56 >> index) for index in range(4)]
# The channels of its 3x3 convolutions, which have 32 groups.
RESNEXT = [Stage(f"resnext-32x{width}d", 32 * width << index, 56 >> index)
           for width in (4, 8) for index in range(4)]
CONVNEXT = [Stage("convnext-" + size, channels << index, 56 >> index)
            for size, channels in (("t", 96), ("b", 128), ("l", 192)) for index in range(4)]
# At 1024x1024 pixels.
SDXL_UNET = [Stage("sdxl", 320 << index, 128 >> index) for index in range(3)]
SDXL_VAE = [Stage("sdxl-vae", 512, 128), Stage("sdxl-vae", 512, 256), Stage("sdxl-vae", 256, 512)]
# The inputs of the transposed 4x4 convolutions, to 256 channels, of a ResNet that finds poses.
POSE_HEAD = [Stage("pose-resnet", 2048, 8), Stage("pose-resnet", 256, 16),
             Stage("pose-resnet", 256, 32)]
