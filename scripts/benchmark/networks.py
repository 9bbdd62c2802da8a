"""Whole networks with random weights, as PyTorch's users have them, and their export to ONNX."""
import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
import torchvision
from torch import Tensor, nn

Inputs = tuple[Tensor, ...]


class Residual(nn.Module):
    """The block of a denoising diffusion model, which adds the embedding of its time step."""

    def __init__(self, inputs: int, outputs: int, embedding: int) -> None:
        super().__init__()
        self.first = nn.Sequential(nn.GroupNorm(32, inputs), nn.SiLU(),
                                   nn.Conv2d(inputs, outputs, 3, padding=1))
        self.time = nn.Linear(embedding, outputs)
        self.second = nn.Sequential(nn.GroupNorm(32, outputs), nn.SiLU(),
                                    nn.Conv2d(outputs, outputs, 3, padding=1))
        self.skip = nn.Identity() if inputs == outputs else nn.Conv2d(inputs, outputs, 1)

    def forward(self, x: Tensor, time: Tensor) -> Any:
        return self.skip(x) + self.second(self.first(x) + self.time(F.silu(time))[:, :, None, None])


class PixelAttention(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.norm = nn.GroupNorm(32, channels)
        self.qkv, self.out = nn.Linear(channels, 3 * channels), nn.Linear(channels, channels)

    def forward(self, x: Tensor, _: Tensor) -> Any:
        tokens = self.norm(x).flatten(2).transpose(1, 2)
        q, k, v = self.qkv(tokens).unflatten(2, (3, -1, 64)).permute(2, 0, 3, 1, 4)
        heads = F.scaled_dot_product_attention(q, k, v).transpose(1, 2).flatten(2)
        return x + self.out(heads).transpose(1, 2).reshape(x.shape)


class UNet(nn.Module):
    """Three resolutions, with attention at the lower two."""

    def __init__(self, widths: tuple[int, ...] = (128, 256, 512)) -> None:
        super().__init__()
        base, embedding = widths[0], 4 * widths[0]

        def stage(inputs: int, outputs: int) -> nn.ModuleList:
            attention = [PixelAttention(outputs)] if outputs > base else []
            return nn.ModuleList([Residual(inputs, outputs, embedding), *attention,
                                  Residual(outputs, outputs, embedding)])

        self.frequencies = nn.Buffer(torch.exp(-math.log(1e4) * torch.linspace(0, 1, base // 2)))
        self.time = nn.Sequential(nn.Linear(base, embedding), nn.SiLU(),
                                  nn.Linear(embedding, embedding))
        self.stem = nn.Conv2d(4, base, 3, padding=1)
        self.down = nn.ModuleList(map(stage, (base, *widths), widths))
        self.shrink = nn.ModuleList(nn.Conv2d(c, c, 3, stride=2, padding=1) for c in widths[:-1])
        self.grow = nn.ModuleList(nn.Conv2d(c, c, 3, padding=1) for c in widths[1:])
        self.up = nn.ModuleList(stage(c + wider, c) for c, wider in zip(widths, widths[1:]))
        self.head = nn.Sequential(nn.GroupNorm(32, base), nn.SiLU(),
                                  nn.Conv2d(base, 4, 3, padding=1))

    def forward(self, x: Tensor, step: Tensor) -> Any:
        angles = step[:, None].float() * self.frequencies.float()
        time = self.time(torch.cat([angles.sin(), angles.cos()], 1).to(x.dtype))

        def through(stage: Any, x: Tensor) -> Tensor:
            for block in stage:
                x = block(x, time)
            return x

        skips = [through(self.down[0], self.stem(x))]
        for shrink, stage in zip(self.shrink, list(self.down)[1:]):
            skips.append(through(stage, shrink(skips[-1])))
        x = skips.pop()
        for grow, stage in reversed(list(zip(self.grow, self.up))):
            grown = grow(F.interpolate(x, scale_factor=2.0))
            x = through(stage, torch.cat([grown, skips.pop()], 1))
        return self.head(x)


class FirstOutput(nn.Module):
    """A model of `transformers` as a function of tensors."""

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, input_ids: Tensor, attention_mask: Tensor | None = None) -> Any:
        return self.model(input_ids=input_ids, attention_mask=attention_mask)[0]


def bert() -> nn.Module:
    from transformers import BertConfig, BertModel
    return FirstOutput(BertModel(BertConfig(), add_pooling_layer=False))


def llama() -> nn.Module:
    """The layers are those of Llama 3.2 1B."""
    from transformers import LlamaConfig, LlamaForCausalLM
    return FirstOutput(LlamaForCausalLM(LlamaConfig(
        hidden_size=2048, intermediate_size=8192, num_attention_heads=32, num_key_value_heads=8,
        num_hidden_layers=4, vocab_size=32000, use_cache=False)))


def images(batch: int) -> Inputs:
    return (torch.randn(batch, 3, 224, 224),)


def padded_text(batch: int) -> Inputs:
    lengths = torch.randint(64, 128, (batch, 1))
    return torch.randint(30000, (batch, 128)), (torch.arange(128) < lengths).long()


def prompts(batch: int) -> Inputs:
    return (torch.randint(32000, (batch, 512)),)


def latents(batch: int) -> Inputs:
    return torch.randn(batch, 4, 64, 64), torch.randint(1000, (batch,))


@dataclass
class Network:
    make: Callable[[], nn.Module]
    draw: Callable[[int], Inputs]
    large_batch: int
    # Whether chert's planner was developed with an eye on it.
    is_tuned: bool

    def build(self, device: str) -> nn.Module:
        """In f32. Every weight matters, and the activations stay near 1."""
        torch.manual_seed(0)
        with torch.device(device), torch.no_grad():
            model = self.make()
            for name, weight in model.named_parameters():
                if "layer_scale" in name:
                    weight.uniform_(0.1, 0.3)
                elif weight.ndim == 1 or not weight.any():
                    weight.add_(torch.randn_like(weight), alpha=0.05)
            norms = [each for each in model.modules() if isinstance(each, nn.BatchNorm2d)]
            for norm in norms:
                norm.momentum = 1
                # Otherwise a deep random network magnifies its own roundings.
                norm.bias.add_(1)
            if norms:
                model.train()(*self.draw(8))
        return model.eval().requires_grad_(False)


NETWORKS = {
    "resnet-50": Network(torchvision.models.resnet50, images, 64, True),
    "mobilenet-v3": Network(torchvision.models.mobilenet_v3_large, images, 64, True),
    "vit-b": Network(torchvision.models.vit_b_16, images, 32, True),
    "unet": Network(UNet, latents, 16, True),
    "convnext-t": Network(torchvision.models.convnext_tiny, images, 64, False),
    "bert-base": Network(bert, padded_text, 64, False),
    "llama": Network(llama, prompts, 8, False),
}


def in_halves(inputs: Inputs) -> Inputs:
    return tuple(x.half() if x.is_floating_point() else x for x in inputs)


def export(model: nn.Module, inputs: Inputs, path: Path) -> None:
    """The exporter's optimiser would fold batch norms in f16, and so change the network."""
    has_batch_norms = any(isinstance(each, nn.BatchNorm2d) for each in model.modules())
    torch.onnx.export(model, inputs, path, verbose=False, optimize=not has_batch_norms)
