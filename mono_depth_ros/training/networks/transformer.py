"""The teachers' parts: DINOv2 as an encoder, and a depth decoder for its tokens."""

from typing import Any

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from mono_depth_ros.training.networks.decoders import conv

PATCH = 14
TAPS = (5, 8, 11)
TUNED_BLOCKS = 6


def tapped(vit: Any, images: Tensor) -> Tensor:
    """Return (image, class token + patches, channels of all TAPS)."""
    layers = vit.forward_intermediates(
        images,
        indices=TAPS,
        norm=True,
        return_prefix_tokens=True,
        output_fmt="NLC",
        intermediates_only=True,
    )
    return torch.cat([torch.cat(layer[::-1], 1) for layer in layers], 2)


class TokenEncoder(nn.Module):
    """DINOv2-small, with a token for each 16 pixels. Gives its tokens and the shrunk image."""

    def __init__(self, size: tuple[int, int], pretrained: bool) -> None:
        super().__init__()
        self.grid = (size[0] // 16, size[1] // 16)
        self._size = (PATCH * self.grid[0], PATCH * self.grid[1])
        self.vit: Any = timm.create_model(
            "vit_small_patch14_dinov2.lvd142m", pretrained=pretrained, img_size=self._size
        )
        self.width = self.vit.embed_dim * len(TAPS)

    def freeze_costly(self) -> None:
        """Let only the last blocks learn."""
        self.vit.requires_grad_(False)
        self.vit.blocks[-TUNED_BLOCKS:].requires_grad_(True)

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        seen = F.interpolate(images, self._size, mode="bilinear")
        if self.training:  # most of the photos to label are half this size
            small = torch.rand(len(images)) < 0.5
            seen[small] = F.interpolate(F.avg_pool2d(images[small], 2), self._size, mode="bicubic")
        return tapped(self.vit, seen), F.avg_pool2d(images, 4)


class TokenDecoder(nn.Module):
    """Tokens give the layout; the image itself, at the output's size, places the edges."""

    def __init__(self, width: int, grid: tuple[int, int]) -> None:
        super().__init__()
        self._grid = grid
        self.patches = nn.Linear(width, 128)
        self.whole = nn.Linear(width, 128)
        self.position = nn.Parameter(torch.zeros(1, grid[0] * grid[1], 128))
        self.attend = nn.TransformerEncoderLayer(128, 4, 256, 0, batch_first=True, norm_first=True)
        self.coarse = nn.Sequential(conv(128, 128, 3), nn.ReLU(), nn.Conv2d(128, 4 * 32, 1))
        self.middle = nn.Sequential(conv(32, 32, 3), nn.ReLU(), nn.Conv2d(32, 16, 1))
        self.edges = conv(3, 16, 3)
        self.fine = nn.Sequential(nn.ReLU(), conv(16, 16, 3), nn.ReLU())
        self.head = nn.Conv2d(16, 3, 1)
        self.hint_channels = 128

    def forward(self, encoded: tuple[Tensor, Tensor]) -> tuple[Tensor, Tensor]:
        tokens, images = encoded
        if self.training:  # drop whole feature channels
            tokens = tokens * F.dropout(torch.ones_like(tokens[:, :1]), 0.15)
        x = self.attend(self.patches(tokens[:, 1:]) + self.whole(tokens[:, :1]) + self.position)
        cells = x.unflatten(1, self._grid).permute(0, 3, 1, 2)
        x = self.middle(F.pixel_shuffle(self.coarse(cells), 2))
        x = F.interpolate(x, images.shape[2:], mode="bilinear")
        return self.head(self.fine(x + self.edges(images))), cells
