"""A depth network, built from the `network` part of a recipe."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from mono_depth_ros.errors import InputError
from mono_depth_ros.training.networks.adapted import AdaptedEncoder
from mono_depth_ros.training.networks.decoders import (
    PAPER_BLOCKS,
    LightDecoder,
    OutlineDecoder,
    PaperDecoder,
)
from mono_depth_ros.training.networks.encoders import Encoder
from mono_depth_ros.training.networks.pyramid import PyramidDecoder
from mono_depth_ros.training.networks.transformer import TokenDecoder, TokenEncoder

MEAN, STD = 114.0, 58.0
HINT_CHANNELS, HINT_STRIDE = 64, 16
# Each decoder, with the ratios of input to output that it can give.
DECODERS = {
    "light": (2,),
    "outline": (1,),
    "pyramid": (2,),
    "tokens": (4,),
    **dict.fromkeys(PAPER_BLOCKS, (1, 2, 4)),
}
LIGHT_DECODERS = {"light": LightDecoder, "outline": OutlineDecoder}


def normalised(rgb: np.ndarray, device: torch.device) -> Tensor:
    """Turn a stack of uint8 RGB images into a network's input."""
    return torch.from_numpy(rgb).to(device).permute(0, 3, 1, 2).float().sub_(MEAN).div_(STD)


@dataclass(frozen=True)
class Architecture:
    """Sizes are (rows, columns)."""

    encoder: str = "s75"
    decoder: str = "TDSConv2D"
    input: tuple[int, int] = (96, 128)
    output: tuple[int, int] = (48, 64)
    width: int = 256
    pretrained: bool = True

    def __post_init__(self) -> None:
        if self.decoder not in DECODERS:
            raise InputError(f"Unknown decoder {self.decoder!r}. Use one of {', '.join(DECODERS)}.")
        if (self.encoder == "dinov2") != (self.decoder in ("pyramid", "tokens")):
            raise InputError("Encoder dinov2 goes with decoder pyramid or tokens. Set both.")
        if any(side % 32 or side <= 0 for side in self.input):
            raise InputError(f"The input is {self.input}; make both sides multiples of 32.")
        allowed = [
            (self.input[0] // shrink, self.input[1] // shrink) for shrink in DECODERS[self.decoder]
        ]
        if self.output not in allowed:
            raise InputError(f"The output is {self.output}; choose one of {allowed}.")

    @property
    def maps(self) -> int:
        """How many of log depth, log relative error, the void's score and open water's."""
        return 1 if self.decoder in PAPER_BLOCKS else 4 if self.decoder == "pyramid" else 3

    @property
    def deepest(self) -> tuple[int, int]:
        """The size of a convolutional encoder's last map."""
        return self.input[0] // 32, self.input[1] // 32

    @property
    def borrows_backbone(self) -> bool:
        """Whether the encoder is a published one that never changes, and so is not stored."""
        return self.decoder == "pyramid" and self.pretrained


def _parts(shape: Architecture) -> tuple[Any, Any]:
    if shape.decoder == "pyramid":
        adapted = AdaptedEncoder(shape.input, shape.pretrained)
        return adapted, PyramidDecoder(adapted.width, adapted.grid, shape.maps)
    if shape.decoder == "tokens":
        tokens = TokenEncoder(shape.input, shape.pretrained)
        return tokens, TokenDecoder(tokens.width, tokens.grid)
    encoder = Encoder(shape.encoder, shape.pretrained, stage_ends=shape.decoder in LIGHT_DECODERS)
    channels, (rows, columns) = encoder.channels, shape.deepest
    if shape.decoder in LIGHT_DECODERS:
        return encoder, LIGHT_DECODERS[shape.decoder](channels, rows * columns, shape.maps)
    blocks = (shape.output[0] // rows).bit_length() - 1
    return encoder, PaperDecoder(shape.decoder, channels, shape.width, blocks, shape.maps)


class DepthNetwork(nn.Module):
    """Maps normalised NCHW images to output maps, and to a guess at the teacher's features."""

    def __init__(self, shape: Architecture) -> None:
        super().__init__()
        self.encoder, self.decoder = _parts(shape)
        self.hint = nn.Conv2d(self.decoder.hint_channels, HINT_CHANNELS, 1)
        with torch.no_grad():  # start near a constant 2.7 m, 14 % error and no void
            self.decoder.head.weight.mul_(0.1)
            self.decoder.head.bias.copy_(torch.tensor([1, -2, -1, -1][: shape.maps]))

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        maps, features = self.decoder(self.encoder(images))
        return maps.float(), self.hint(features).float()
