"""What a model needs of a runtime, and that for the TFLite interpreter."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np


class Tensor(NamedTuple):
    name: str
    dtype: str
    shape: tuple[int, ...] = ()
    """Empty if only running the network tells."""
    scale: float = 0.0
    """A stored number n means (n - zero) * scale. 0 if it is not quantised."""
    zero: int = 0


class Network(ABC):
    backend: str
    """The runtime and the processor, for people."""
    inputs: list[Tensor]
    outputs: list[Tensor]
    float_types: tuple[str, ...] = ("float32",)
    """The types of input that it makes from float32 values."""

    @abstractmethod
    def run(self, values: np.ndarray, output: int) -> np.ndarray:
        """One of the outputs, as float32, for the only input. May raise RuntimeError."""


class TfliteNetwork(Network):
    def __init__(self, interpreter: Any, backend: str) -> None:
        self._interpreter, self.backend = interpreter, backend
        inputs, outputs = interpreter.get_input_details(), interpreter.get_output_details()
        self.inputs, self.outputs = list(map(_tensor, inputs)), list(map(_tensor, outputs))
        self._inputs, self._outputs = ([t["index"] for t in side] for side in (inputs, outputs))

    def run(self, values: np.ndarray, output: int) -> np.ndarray:
        self._interpreter.set_tensor(self._inputs[0], values)
        self._interpreter.invoke()
        result = self._interpreter.get_tensor(self._outputs[output]).astype(np.float32, copy=False)
        tensor = self.outputs[output]
        return (result - tensor.zero) * tensor.scale if tensor.scale else result


def _tensor(details: dict[str, Any]) -> Tensor:
    dtype, shape = np.dtype(details["dtype"]).name, tuple(details["shape"].tolist())
    return Tensor(details["name"], dtype, shape, *details["quantization"])
