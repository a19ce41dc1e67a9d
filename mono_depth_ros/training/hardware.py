"""Where training runs, and what makes it fast there."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import timedelta
from functools import cache, partial

import torch
from timm.layers import Attention
from torch import Tensor, distributed, nn

_alone = ContextVar("alone", default=False)


@contextmanager
def joined() -> Iterator[torch.device]:
    """Pick CUDA or the CPU, and join the other processes when started by `torchrun`."""
    device = torch.device("cpu")
    if torch.cuda.is_available():
        device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
        torch.cuda.set_device(device)
    if "WORLD_SIZE" in os.environ:
        distributed.init_process_group(
            "nccl" if device.type == "cuda" else "gloo",
            timeout=timedelta(hours=8),  # labelling the photos takes that long on a slow CPU
        )
    try:
        yield device
    finally:
        if distributed.is_initialized():
            distributed.destroy_process_group()


def together() -> bool:
    """Return whether this process trains in step with others."""
    return distributed.is_initialized() and not _alone.get()


def rank() -> int:
    """Return this process's number. Number 0 writes the run's files."""
    return distributed.get_rank() if together() else 0


@contextmanager
def first_process_first() -> Iterator[None]:
    """Let one process on each machine fill the cache, alone, before the others read it."""
    waits = int(os.environ.get("LOCAL_RANK", 0)) > 0
    if together() and waits:
        distributed.barrier()
    token = _alone.set(True)
    try:
        yield
    finally:
        _alone.reset(token)
    if together() and not waits:
        distributed.barrier()


def loader_workers(device: torch.device) -> int:
    """Return how many processes make batches. On a CPU the network needs every core itself."""
    if device.type == "cpu":
        return 0
    return max((os.cpu_count() or 1) // int(os.environ.get("LOCAL_WORLD_SIZE", 1)) - 1, 1)


@cache
def fast_type(device: torch.device) -> torch.dtype:
    """Return bfloat16 where the hardware has it; emulated, it is slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32


def half_precision(device: torch.device) -> torch.autocast:
    """Return the context in which networks run while they learn."""
    return torch.autocast(device.type, torch.bfloat16, fast_type(device) == torch.bfloat16)


def _in_float32(layer: nn.Module, x: Tensor) -> Tensor:
    with torch.autocast(x.device.type, enabled=False):
        return type(layer).forward(layer, x.float()).to(x.dtype)


def avoid_slow_kernels(network: nn.Module, device: torch.device) -> None:
    """Keep strided depthwise and transposed convolutions in float32: in bfloat16 they crawl.

    So does a CPU's fused attention, which plain matrix products then replace.
    """
    for layer in network.modules():
        if isinstance(layer, Attention) and device.type == "cpu":
            layer.fused_attn = fast_type(device) != torch.bfloat16  # type: ignore[misc]
        strided = isinstance(layer, nn.Conv2d) and layer.groups > 1 and layer.stride[0] > 1
        if strided or isinstance(layer, nn.ConvTranspose2d):
            layer.forward = partial(_in_float32, layer)
