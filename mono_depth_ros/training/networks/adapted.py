"""DINOv2-small with low-rank adapters (LoRA: Hu et al. 2021), the encoder of the large models.

The pretrained weights never change. So a step skips their gradients, and a run's weights file
holds only the adapters and the decoder.
"""

from typing import Any

import timm
import torch
from torch import Tensor, nn

from mono_depth_ros.training.networks.encoders import downloaded

BACKBONE = "vit_small_patch14_dinov2.lvd142m"
PATCH = 16  # pixels; timm resamples the pretrained 14-pixel kernel
TAPPED_BLOCKS = (2, 5, 8, 11)
ADAPTED_BLOCKS = 6
RANK = 16


class Adapter(nn.Module):
    """A frozen linear layer plus a learnt product of two thin matrices."""

    def __init__(self, frozen: nn.Linear) -> None:
        super().__init__()
        self.frozen = frozen
        self.adapter_in = nn.Linear(frozen.in_features, RANK, bias=False)
        self.adapter_out = nn.Linear(RANK, frozen.out_features, bias=False)
        nn.init.zeros_(self.adapter_out.weight)

    def forward(self, x: Tensor) -> Tensor:
        rows = x.flatten(0, -2)
        result = self.frozen(rows).addmm_(
            self.adapter_in(rows), self.adapter_out.weight.T.to(self._type(rows))
        )
        return result.unflatten(0, x.shape[:-1])

    def merged(self) -> nn.Linear:
        """Return one linear layer that computes the same. It takes over the frozen layer."""
        self.frozen.weight.data += self.adapter_out.weight.data @ self.adapter_in.weight.data
        return self.frozen

    @staticmethod
    def _type(x: Tensor) -> torch.dtype:
        """Autocast leaves in-place operations alone, so their operands are cast by hand."""
        device = x.device.type
        return torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else x.dtype


class AdaptedEncoder(nn.Module):
    """Gives the tokens of TAPPED_BLOCKS, each with the class token first, and the image itself."""

    def __init__(self, shape: tuple[int, int], pretrained: bool) -> None:
        super().__init__()
        self.grid = (shape[0] // PATCH, shape[1] // PATCH)
        with downloaded("dinov2"):
            self.backbone: Any = timm.create_model(
                BACKBONE, pretrained=pretrained, img_size=shape, patch_size=PATCH
            )
        self.backbone.requires_grad_(False)
        self.width = self.backbone.embed_dim
        for block in self.backbone.blocks[-ADAPTED_BLOCKS:]:
            for name in ("attn.qkv", "attn.proj", "mlp.fc1", "mlp.fc2"):
                block.set_submodule(name, Adapter(block.get_submodule(name)))

    def freeze_costly(self) -> None:
        """All but the adapters is frozen from the start."""

    def merge(self) -> None:
        """Fold the adapters into their layers, for export."""
        for name, part in list(self.backbone.named_modules()):
            if isinstance(part, Adapter):
                self.backbone.set_submodule(name, part.merged())

    def forward(self, images: Tensor) -> tuple[list[Tensor], Tensor]:
        x, tapped = self.backbone._pos_embed(self.backbone.patch_embed(images)), []
        for number, block in enumerate(self.backbone.blocks):
            x = block(x)
            if number in TAPPED_BLOCKS:
                tapped.append(self.backbone.norm(x))
        return tapped, images
