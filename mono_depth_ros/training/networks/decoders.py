"""The paper's decoder with its five upsampling blocks, and the light decoders of the defaults.

Each returns its output maps and its features at 1/16, where the teacher's features are matched.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

PAPER_BLOCKS = ("TDSConv2D", "TConv2D", "UpDSConv2D", "UpConv2D", "NNConv5")
BILINEAR_TAPS = (0.25, 0.75, 0.75, 0.25)
CONTEXT_CHANNELS = 64


def conv(inputs: int, outputs: int, kernel: int = 1, groups: int = 1) -> nn.Sequential:
    """Return a convolution with batch normalisation, which export folds into it."""
    layer = nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, groups=groups, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs))


def separable(inputs: int, outputs: int) -> nn.Sequential:
    """Return a 3x3 depthwise-separable convolution."""
    return nn.Sequential(
        nn.Conv2d(inputs, inputs, 3, padding=1, groups=inputs, bias=False), conv(inputs, outputs)
    )


def doubled(x: Tensor) -> Tensor:
    """Enlarge twofold, bilinearly."""
    return F.interpolate(x, scale_factor=2.0, mode="bilinear")


class PaperBlock(nn.Module):
    """Upsample, join the skip, ReLU, convolve, ReLU."""

    def __init__(self, kind: str, inputs: int, skip: int, outputs: int) -> None:
        super().__init__()
        self.transposed = kind.startswith("T")
        self.up: nn.Module
        if self.transposed:
            self.up = nn.ConvTranspose2d(inputs, outputs, 3, stride=2)
        elif kind == "NNConv5":
            self.up = nn.Sequential(conv(inputs, outputs, 5), nn.ReLU(), nn.Upsample(None, 2))
        else:
            self.up = nn.Upsample(None, 2)
        joined = skip + (inputs if kind.startswith("Up") else outputs)
        if "DS" in kind:
            self.mix = separable(joined, outputs)
        else:
            self.mix = conv(joined, outputs, 1 if kind == "NNConv5" else 3)

    def forward(self, x: Tensor, skip: Tensor | None) -> Tensor:
        x = self.up(x)
        if self.transposed:
            # The ReLU comes before the crop and the join, so that it fuses into the convolution.
            x = F.relu(x)[:, :, :-1, :-1]
        if skip is not None:
            x = torch.cat([x, skip], 1)
        return F.relu(self.mix(x))


class PaperDecoder(nn.Module):
    """A 1x1 convolution, upsampling blocks that halve the channels, and a 3x3 convolution."""

    def __init__(self, kind: str, channels: list[int], width: int, blocks: int, maps: int) -> None:
        super().__init__()
        skips = [*channels[-2::-1], 0]
        self.entry = conv(channels[-1], width)
        self.blocks = nn.ModuleList(
            PaperBlock(kind, width >> level, skips[level], width >> level + 1)
            for level in range(blocks)
        )
        self.head = nn.Conv2d(width >> blocks, maps, 3, padding=1)
        self.hint_channels = width // 2

    def forward(self, scales: list[Tensor]) -> tuple[Tensor, Tensor]:
        stages = [self.entry(scales[-1])]
        for block, skip in zip(self.blocks, [*scales[-2::-1], None], strict=False):
            stages.append(block(stages[-1], skip))
        return self.head(stages[-1]), stages[1]


class Context(nn.Module):
    """Lets every cell of the deepest map see the whole image, and know where it lies."""

    def __init__(self, channels: int, cells: int) -> None:
        super().__init__()
        values = CONTEXT_CHANNELS * cells
        self.squeeze = conv(channels, CONTEXT_CHANNELS)
        self.mix = nn.Sequential(nn.Linear(values, 128), nn.ReLU(), nn.Linear(128, values))
        self.expand = conv(CONTEXT_CHANNELS, channels)

    def forward(self, x: Tensor) -> Tensor:
        cells = F.relu(self.squeeze(x)).permute(0, 2, 3, 1)
        mixed = self.mix(cells.flatten(1)).reshape(cells.shape)
        return x + self.expand(mixed.permute(0, 3, 1, 2))

    def resize(self, old: tuple[int, int], new: tuple[int, int]) -> None:
        """Stretch the weights that belong to each cell over a map of another size."""

        def stretched(weights: Tensor) -> Tensor:
            maps = weights.reshape(-1, *old, CONTEXT_CHANNELS).permute(0, 3, 1, 2)
            return F.interpolate(maps, new, mode="bilinear").permute(0, 2, 3, 1).flatten(1)

        gather, scatter = (self.mix.get_parameter(f"{layer}.weight") for layer in (0, 2))
        bias = self.mix.get_parameter("2.bias")
        gather.data = stretched(gather.data) * math.prod(old) / math.prod(new)
        scatter.data = stretched(scatter.data.T).T
        bias.data = stretched(bias.data)[0]


class Refinement(nn.Module):
    """Two 3x3 convolutions beside a skip connection. It starts by changing nothing."""

    def __init__(self, channels: int, inner: int) -> None:
        super().__init__()
        self.first, self.second = conv(channels, inner, 3), conv(inner, channels, 3)
        nn.init.zeros_(self.second.get_parameter("1.weight"))

    def forward(self, x: Tensor) -> Tensor:
        return F.relu(x + self.second(F.relu(self.first(x))))


class _Trunk(nn.Module):
    """The stages at 1/16, 1/8 and 1/4, where int8 convolutions cost least time.

    Both light decoders have them, so that one can start from the other's weights.
    """

    def __init__(self, channels: list[int], cells: int, refine: list[nn.Module]) -> None:
        super().__init__()
        _, quarter, eighth, sixteenth, deepest = channels
        self.context = Context(deepest, cells)
        self.narrow = nn.ModuleList([conv(deepest, 112), conv(112, 48), conv(48, 24)])
        self.skips = nn.ModuleList([conv(sixteenth, 112), conv(eighth, 48), conv(quarter, 24)])
        deep = nn.Sequential(conv(112, 128, 3), nn.ReLU(), conv(128, 112, 3))
        self.mix = nn.ModuleList([deep, conv(48, 48, 3), conv(24, 24, 3)])
        self.refine = nn.ModuleList(refine)
        self.hint_channels = 112

    def stages(self, scales: list[Tensor]) -> list[Tensor]:
        """Return the features at 1/16, 1/8 and 1/4."""
        x, stages = self.context(scales[-1]), []
        for narrow, skip, mix, refine, scale in zip(
            self.narrow, self.skips, self.mix, self.refine, scales[3:0:-1], strict=True
        ):
            x = refine(F.relu(mix(F.relu(doubled(narrow(x)) + skip(scale)))))
            stages.append(x)
        return stages


class LightDecoder(_Trunk):
    """The least that gives a map of half the input's size."""

    def __init__(self, channels: list[int], cells: int, maps: int) -> None:
        super().__init__(channels, cells, [nn.Identity()] * 3)
        self.last_narrow = nn.Conv2d(24, 8, 1)
        self.last_skip = nn.Conv2d(channels[0], 8, 1, bias=False)
        self.head = nn.Conv2d(8, maps, 3, padding=1)

    def forward(self, scales: list[Tensor]) -> tuple[Tensor, Tensor]:
        cells, _, quarter = self.stages(scales)
        fine = F.relu(doubled(self.last_narrow(quarter)) + self.last_skip(scales[0]))
        return self.head(fine), cells


class OutlineDecoder(_Trunk):
    """Works more at the fine scales, where thin things are, and gives maps of the input's size."""

    def __init__(self, channels: list[int], cells: int, maps: int) -> None:
        super().__init__(channels, cells, [nn.Identity(), Refinement(48, 96), Refinement(24, 48)])
        self.fine_narrow = conv(24, 16)
        self.fine_skip = nn.Conv2d(channels[0], 16, 1, bias=False)
        self.fine = nn.Conv2d(16, 16, 3, padding=1)
        self.head = nn.ConvTranspose2d(16, maps, 4, stride=2, padding=1)
        with torch.no_grad():  # start as interpolation, or the maps would show a chequerboard
            taps = torch.tensor(BILINEAR_TAPS)
            self.head.weight.copy_(torch.randn(16, maps, 1, 1) * taps.outer(taps))

    def forward(self, scales: list[Tensor]) -> tuple[Tensor, Tensor]:
        cells, _, quarter = self.stages(scales)
        fine = F.relu(doubled(self.fine_narrow(quarter)) + self.fine_skip(scales[0]))
        return self.head(F.relu(self.fine(fine))), cells
