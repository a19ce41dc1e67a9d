"""ImageNet encoders from timm, tapped for skip connections."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import timm
import torch
from timm.models.mobilenetv3 import MobileNetV3, _gen_mobilenet_v3
from timm.models.nasnet import NASNetALarge
from torch import Tensor, nn

from mono_depth_ros.errors import InputError

# The paper's encoders by short name. Any other name goes to timm as it is.
TIMM_NAMES = {
    "v1": "mobilenetv1_100.ra4_e3600_r224_in1k",
    "v2": "mobilenetv2_100.ra_in1k",
    "b0": "efficientnet_b0.ra_in1k",
    "s50": "mobilenetv3_small_050.lamb_in1k",
    "s75": "mobilenetv3_small_075.lamb_in1k",
    "s": "mobilenetv3_small_100.lamb_in1k",
    "smin": "tf_mobilenetv3_small_minimal_100.in1k",
    "l75": "tf_mobilenetv3_large_075.in1k",
    "l": "mobilenetv3_large_100.ra_in1k",
    "lmin": "tf_mobilenetv3_large_minimal_100.in1k",
    "v4": "mobilenetv4_conv_small.e2400_r224_in1k",
}


class NoWeights(InputError):
    """An encoder's ImageNet weights cannot be had."""


class NASNetMobile(NASNetALarge):
    """NASNet-A (4 @ 1056): the large variant's cells, narrower and four to a stack."""

    def __init__(self) -> None:
        super().__init__(num_classes=0, stem_size=32, num_features=1056)
        self.conv0.conv.padding = (1, 1)  # so that every scale is an exact half
        for unused in (4, 5, 10, 11, 16, 17):
            delattr(self, f"cell_{unused}")

    def forward_features(self, x: Tensor) -> Tensor:
        stem = self.conv0(x)
        before = self.cell_stem_0(stem)
        x = self.cell_stem_1(stem, before)
        for stack in range(3):
            if stack:
                before, x = x, getattr(self, f"reduction_cell_{stack - 1}")(x, before)
            for cell in range(6 * stack, 6 * stack + 4):
                before, x = x, getattr(self, f"cell_{cell}")(x, before)
        return self.act(x)


WITHOUT_WEIGHTS: dict[str, Callable[[], Any]] = {
    "nasnet": NASNetMobile,
    "l50": partial(_gen_mobilenet_v3, "mobilenetv3_large_100", 0.5),
    "l200": partial(_gen_mobilenet_v3, "mobilenetv3_large_100", 2.0),
    "s200": partial(_gen_mobilenet_v3, "mobilenetv3_small_100", 2.0),
}


def _body(name: str, pretrained: bool) -> Any:
    if name in WITHOUT_WEIGHTS:
        if pretrained:
            raise NoWeights(f"Encoder {name} has no ImageNet weights. Set `pretrained: false`.")
        return WITHOUT_WEIGHTS[name]()
    if not timm.is_model(TIMM_NAMES.get(name, name)):
        known = ", ".join([*TIMM_NAMES, *WITHOUT_WEIGHTS])
        raise InputError(f"Unknown encoder {name!r}. Use one of {known}, or a timm model's name.")
    with downloaded(name):
        return timm.create_model(TIMM_NAMES.get(name, name), pretrained=pretrained)


@contextmanager
def downloaded(encoder: str) -> Iterator[None]:
    """Name the cause when the pretrained weights that the block asks for do not come."""
    try:
        yield
    except OSError:
        raise NoWeights(
            f"The pretrained weights of encoder {encoder} did not come from huggingface.co. Check "
            "the connection, or set `pretrained: false`."
        ) from None


class Encoder(nn.Module):
    """Gives features at 1/2, 1/4, 1/8, 1/16 and 1/32 of the input's size.

    The paper takes its skips from the first layer at each scale. With `stage_ends` they come from
    the last instead, and the wide layer that feeds the classifier is dropped.
    """

    def __init__(self, name: str, pretrained: bool, stage_ends: bool = False) -> None:
        super().__init__()
        self.body = _body(name, pretrained)
        self.body.classifier = nn.Identity()
        if isinstance(self.body, MobileNetV3):  # only there do these come after the pooling
            self.body.conv_head = self.body.norm_head = nn.Identity()
        if stage_ends:
            if not isinstance(self.body, MobileNetV3):
                raise InputError(f"The light decoder needs a MobileNetV3 or V4, not {name}.")
            del self.body.blocks[-1]
        self._seen: dict[int, Tensor] = {}
        self._stage_ends = stage_ends
        norms = [part for part in self.body.modules() if isinstance(part, nn.BatchNorm2d)]
        for tap in [norms[0], *self.body.blocks] if stage_ends else norms:
            tap.register_forward_hook(self._keep)
        with torch.no_grad():
            self.channels = [scale.shape[1] for scale in self.eval()(torch.zeros(1, 3, 64, 64))]

    def freeze_costly(self) -> None:
        """Keep the pretrained first stage and large depthwise kernels, in training mode too.

        They are a few percent of the weights and half of a training step's time on a CPU.
        """
        for name, part in self.body.named_modules():
            depthwise = isinstance(part, nn.Conv2d) and part.groups > 1
            if name in ("conv_stem", "bn1", "blocks.0") or (depthwise and part.kernel_size[0] > 3):
                part.requires_grad_(False).eval()

    def _keep(self, tap: nn.Module, _inputs: object, output: Tensor) -> None:
        if self._stage_ends:
            self._seen[output.shape[2]] = output
        elif output.shape[2] not in self._seen:
            # The paper's decoder rectifies each skip. A needless ReLU would triple int8's time.
            rectified = isinstance(getattr(tap, "act", None), nn.ReLU | nn.ReLU6)
            self._seen[output.shape[2]] = output if rectified else output.relu()

    def forward(self, x: Tensor) -> list[Tensor]:
        deepest = self.body.forward_features(x)
        skips = [self._seen[x.shape[2] // stride] for stride in (2, 4, 8, 16)]
        self._seen.clear()
        return [*skips, deepest]
