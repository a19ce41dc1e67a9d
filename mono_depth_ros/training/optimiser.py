"""Muon for weight matrices and AdamW for the rest, with one learning rate."""

from typing import Any

import torch
from torch import Tensor, nn

from mono_depth_ros.training.hardware import fast_type

TRANSFORMER_PACE = 0.04  # of the learning rate
FALLING_SHARE = 0.7  # of the steps, over which the learning rate falls


def _orthogonalised(matrix: Tensor) -> Tensor:
    """Push all singular values toward 1 by Newton-Schulz steps (Jordan et al. 2024)."""
    tall = matrix.shape[0] > matrix.shape[1]
    x = matrix.T if tall else matrix
    x = (x / (x.norm() + 1e-7)).to(fast_type(x.device))
    for _ in range(5):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x.T if tall else x


class Muon(torch.optim.Optimizer):
    """PyTorch's own Muon takes no convolution kernels."""

    def __init__(self, groups: list[dict], weight_decay: float) -> None:
        super().__init__(groups, {"lr": 0.0, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for weight in group["params"]:
                state = self.state[weight]
                if not state:
                    state["momentum"] = torch.zeros_like(weight)
                direction = weight.grad.lerp(state["momentum"].lerp_(weight.grad, 0.1), 0.9)
                update = _orthogonalised(direction.flatten(1))
                weight.mul_(1 - group["lr"] * group["weight_decay"])
                size = group["size"] * max(update.shape) ** 0.5 * group["lr"]
                weight.add_(update.reshape(weight.shape), alpha=-size)


class Optimiser:
    """Warms up, holds, then falls linearly to zero."""

    def __init__(self, network: nn.Module, rate: float, steps: int, weight_decay: float) -> None:
        self._rate, self._steps = rate, steps
        matrices, rest, transformer = [], [], []
        for name, weight in network.named_parameters():
            if not weight.requires_grad:
                continue
            if name.startswith("encoder.vit."):  # too large for Muon, and easily spoilt
                transformer.append(weight)
            elif weight.ndim > 1 and min(weight.shape[:2]) >= 16:
                # 0.2 matches AdamW's steps. Pretrained weights differ tenfold in size between
                # encoders, so they move in proportion to it, and gently.
                pretrained = name.startswith("encoder.") and "adapter" not in name
                size = 2.5 * weight.std().item() if pretrained else 0.2
                matrices.append({"params": [weight], "size": size})
            else:
                rest.append(weight)
        self.parts = [Muon(matrices, weight_decay), torch.optim.AdamW(rest, weight_decay=0)]
        if transformer:
            group = {"params": transformer, "pace": TRANSFORMER_PACE}
            self.parts.append(torch.optim.AdamW([group], weight_decay=0, fused=True))

    def step(self, loss: Tensor, step: int) -> None:
        """Take step number `step`, counted from 0."""
        warm_up = min(100, self._steps / 10)
        share = min(1, (step + 1) / warm_up, (1 - step / self._steps) / FALLING_SHARE)
        loss.backward()
        for part in self.parts:
            for group in part.param_groups:
                group["lr"] = self._rate * share * group.get("pace", 1)
            part.step()
            part.zero_grad()
