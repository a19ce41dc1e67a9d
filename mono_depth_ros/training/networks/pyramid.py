"""The decoder of the large models: tokens give the layout, and the image places the edges.

It has no batch normalisation, which in a small batch of mixed scenes would disturb the scale.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from mono_depth_ros.training.networks.decoders import doubled

# Channels at 1/16, 1/8, 1/4 and 1/2 of the input's size.
SIXTEENTH, EIGHTH, QUARTER, HALF = 128, 64, 32, 16
NEIGHBOURS = 9


class Residual(nn.Module):
    """Two 3x3 convolutions beside a skip connection."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.first = nn.Conv2d(channels, channels, 3, padding=1)
        self.second = nn.Conv2d(channels, channels, 3, padding=1)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.second(F.relu(self.first(x)))


def _shrinking(inputs: int, outputs: int) -> nn.Sequential:
    """A 4x4 kernel keeps pixel centres where bilinear enlargement expects them."""
    layer = nn.Conv2d(inputs, outputs, 4, stride=2, padding=1)
    nn.init.kaiming_normal_(layer.weight)
    return nn.Sequential(layer, nn.ReLU())


def _neighbours(coarse: Tensor) -> Tensor:
    """Return each cell's 3x3 neighbourhood as nine channels."""
    rows, columns = coarse.shape[2:]
    padded = torch.cat([coarse[:, :, :1], coarse, coarse[:, :, -1:]], 2)
    padded = torch.cat([padded[..., :1], padded, padded[..., -1:]], 3)
    shifted = [padded[..., y : y + rows, x : x + columns] for y in range(3) for x in range(3)]
    return torch.cat(shifted, 1)


class PyramidDecoder(nn.Module):
    """Predicts maps at 1/8, and enlarges depth by letting each pixel choose among nearby cells.

    That choice (convex upsampling: Teed and Deng 2020) gives steps where interpolation gives ramps.
    """

    def __init__(self, width: int, grid: tuple[int, int], maps: int) -> None:
        super().__init__()
        self._grid = grid
        self.layout = nn.Linear(3 * width, SIXTEENTH)
        self.scene = nn.Linear(3 * width, SIXTEENTH)
        self.position = nn.Parameter(torch.zeros(1, grid[0] * grid[1], SIXTEENTH))
        self.detail = nn.Linear(3 * width, 4 * EIGHTH)
        self.stem = nn.ModuleList(
            [_shrinking(3, HALF), _shrinking(HALF, QUARTER), _shrinking(QUARTER, EIGHTH)]
        )
        self.mix = nn.ModuleList([Residual(SIXTEENTH), Residual(EIGHTH), Residual(QUARTER)])
        self.narrow = nn.ModuleList(
            [nn.Conv2d(SIXTEENTH, EIGHTH, 1), nn.Conv2d(EIGHTH, QUARTER, 1)]
        )
        self.last_narrow = nn.Conv2d(QUARTER, HALF, 1)
        self.fine = nn.Conv2d(HALF, HALF, 3, padding=1)
        self.coarse_head = nn.Conv2d(EIGHTH, maps, 1)
        self.choice = nn.Conv2d(HALF, NEIGHBOURS, 1)
        self.head = nn.Conv2d(HALF, maps, 1)
        self.hint_channels = SIXTEENTH
        with torch.no_grad():
            self.coarse_head.weight.mul_(0.1)
            self.get_parameter("coarse_head.bias").zero_()
            self.get_parameter("choice.bias")[NEIGHBOURS // 2] = 2  # start near plain interpolation

    def forward(self, encoded: tuple[list[Tensor], Tensor]) -> tuple[Tensor, Tensor]:
        (first, second, third, last), images = encoded
        half = self.stem[0](images)
        quarter = self.stem[1](half)
        eighth = self.stem[2](quarter)

        late = torch.cat([second, third, last], 2)
        layout = self.layout(late[:, 1:]) + self.scene(late[:, :1]) + self.position
        cells = self.mix[0](self._as_map(layout))
        detail = self._as_map(self.detail(torch.cat([first, second, last], 2)[:, 1:]))
        x = self.mix[1](doubled(self.narrow[0](cells)) + F.pixel_shuffle(detail, 2) + eighth)
        with torch.autocast(x.device.type, enabled=False):  # bfloat16 would put steps in depth
            coarse = self.coarse_head(x.float())
        x = self.mix[2](doubled(self.narrow[1](x)) + quarter)
        x = F.relu(self.fine(F.relu(doubled(self.last_narrow(x)) + half)))

        candidates = torch.cat([_neighbours(coarse[:, :1]), coarse[:, 1:]], 1)
        candidates = F.interpolate(candidates, scale_factor=4.0, mode="bilinear")
        depth = (candidates[:, :NEIGHBOURS] * self.choice(x).softmax(1)).sum(1, keepdim=True)
        return torch.cat([depth, candidates[:, NEIGHBOURS:]], 1) + self.head(x), cells

    def _as_map(self, tokens: Tensor) -> Tensor:
        return tokens.unflatten(1, self._grid).permute(0, 3, 1, 2)
