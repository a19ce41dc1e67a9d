"""A depth network: uint8 RGB in, log-depth out, whatever the file's layout and number format."""

import dataclasses
import math
from pathlib import Path

import cv2
import numpy as np

from mono_depth_ros.errors import InputError
from mono_depth_ros.perception.camera import Camera, Size
from mono_depth_ros.perception.facts import read_facts
from mono_depth_ros.perception.inference import catalog
from mono_depth_ros.perception.inference.interpreter import open_cpu, read_model
from mono_depth_ros.perception.inference.network import Network, TfliteNetwork

_LOG_LIMIT = 20.0  # Keeps exp() finite; far past any real depth.


@dataclasses.dataclass
class Prediction:
    """A network's answer, as float32 maps of one size."""

    log_depth: np.ndarray  # NaN where the network gave no number.
    error: np.ndarray | None  # Expected relative error.
    void: np.ndarray | None  # True where there is no surface.


class Model:
    """A .tflite file on the CPU or an Edge TPU, or an .onnx file on the CPU or a GPU."""

    def __init__(self, model: str | Path, device: str = "auto", threads: int = 1) -> None:
        given = catalog.find_model(model)
        self.path = catalog.uncompiled_path(given)
        if not self.path.is_file():
            raise InputError(
                f"{given} is compiled for the Edge TPU; put the uncompiled {self.path.name} beside "
                "it, which holds the model's facts and runs when there is no TPU"
            )
        self.name = self.path.stem
        is_onnx = catalog.is_onnx(self.path)
        if not is_onnx:
            read_model(self.path)
        self.facts = read_facts(self.path)
        self.fallback = ""  # Why `auto` is on the CPU.
        self._network = (self._open_onnx if is_onnx else self._open_tflite)(device, threads)
        self.backend = self._network.backend
        if len(self._network.inputs) != 1:
            raise self._unsuitable(f"{len(self._network.inputs)} inputs", "one")
        self._input, self._output = self._network.inputs[0], self._chosen_output()
        self.input_size, self._input_planar = self._input_layout()
        if self.facts.input_size not in (None, self.input_size):
            size = "{}x{}".format(*self.input_size)
            raise InputError(f"{self.path} takes only {size}; delete `input_size` from its YAML")
        self._table = self._input_table()
        self.quantised = self._table.dtype.kind != "f"
        self.output_size, self._output_planar = self._output_layout()

    def predict(self, rgb: np.ndarray, camera: Camera) -> Prediction:
        """Maps for the pinhole `camera`, from an `input_size` picture of its whole view."""
        channels = self.invoke(rgb)
        facts = self.facts

        def channel(values: np.ndarray) -> np.ndarray:
            return cv2.resize(values, camera.size)

        log_depth = channel(self._log_depth(channels[0]) + self._log_zoom(camera))
        error = void = None
        if facts.uncertainty_channel:
            error = np.exp(np.minimum(channel(channels[facts.uncertainty_channel]), _LOG_LIMIT))
        if facts.void_channel:
            void = channel(channels[facts.void_channel]) > 0
        if facts.unknown_channel:
            unknown = channel(channels[facts.unknown_channel]) > 0
            log_depth[unknown] = np.nan
            void = None if void is None else void & ~unknown
        return Prediction(log_depth, error, void)

    def invoke(self, rgb: np.ndarray) -> np.ndarray:
        """The output as float32 channels x rows x columns."""
        output = self._run(rgb)
        width, height = self.output_size
        if self._output_planar:
            return output.reshape(-1, height, width)
        return output.reshape(height, width, -1).transpose(2, 0, 1)

    def _run(self, rgb: np.ndarray) -> np.ndarray:
        values = cv2.LUT(rgb, self._table)
        values = values.transpose(2, 0, 1) if self._input_planar else values
        try:
            return self._network.run(values[None], self._output)
        except RuntimeError as error:
            raise InputError(f"{self.backend} failed on {self.name}: {error}") from None

    def _log_depth(self, values: np.ndarray) -> np.ndarray:
        if self.facts.output.endswith("inverse_depth"):
            values = -np.log(np.maximum(values, 1e-9))  # Zero is the horizon.
        elif self.facts.output != "log_depth":
            values = np.log(np.where(values > 0, values, np.float32("nan")))
        return np.clip(values, -_LOG_LIMIT, _LOG_LIMIT)

    def _log_zoom(self, camera: Camera) -> float:
        """A longer lens makes things look nearer than they are."""
        if self.facts.focal is None:
            return 0.0
        stretch = self.input_size[0] * self.input_size[1] / (camera.width * camera.height)
        focal = math.sqrt(camera.fx * camera.fy * stretch)
        return self.facts.focal_exponent * math.log(focal / self.facts.focal)

    def _open_onnx(self, device: str, threads: int) -> Network:
        from mono_depth_ros.perception.inference.onnx_network import OnnxNetwork

        if device == "edgetpu":
            raise InputError("device is edgetpu, which runs no ONNX model. Use device auto or cpu")
        return OnnxNetwork(self.path, threads, device == "auto", self.facts.input_size)

    def _open_tflite(self, device: str, threads: int) -> Network:
        if device != "cpu":
            try:
                compiled = catalog.compiled_path(self.path)
                if not compiled.is_file():
                    raise InputError(
                        f"there is no {compiled.name}; for an int8 model, "
                        f"`mono_depth export --edgetpu {self.path}` makes it"
                    )
                from mono_depth_ros.perception.inference.edgetpu import open_edgetpu

                return TfliteNetwork(*open_edgetpu(compiled))
            except InputError as error:
                if device == "edgetpu":
                    raise InputError(f"device is edgetpu, but {error}. Or use device cpu") from None
                self.fallback = str(error)
        return TfliteNetwork(*open_cpu(self.path, threads))

    def _chosen_output(self) -> int:
        outputs, choice = self._network.outputs, self.facts.output_tensor
        if choice is None and len(outputs) == 1:
            return 0
        for number, tensor in enumerate(outputs):
            if choice in (number, tensor.name):
                return number
        listed = "; ".join(
            f"{number}, {tensor.name} {list(tensor.shape) or ''}".strip()
            for number, tensor in enumerate(outputs)
        )
        raise InputError(
            f"{self.path} has these outputs: {listed}. Give the number or the name of the depth "
            "map as `output_tensor` in its YAML (docs/custom-models.md)"
        )

    def _input_layout(self) -> tuple[Size, bool]:
        shape = list(self._input.shape)
        if len(shape) == 4 and shape[0] == 1 and min(shape[1:]) > 1:
            if shape[3] == 3:
                return (shape[2], shape[1]), False
            if shape[1] == 3:
                return (shape[3], shape[2]), True
        raise self._unsuitable(f"input shape {shape}", "a fixed [1, H, W, 3] or [1, 3, H, W]")

    def _output_layout(self) -> tuple[Size, bool]:
        grey = np.full((*self.input_size[::-1], 3), 128, np.uint8)
        shape = list(self._network.outputs[self._output].shape or self._run(grey).shape)
        sides = shape[1:] if len(shape) > 2 and shape[0] == 1 else shape
        sides = [*sides, 1] if len(sides) == 2 else sides
        if len(sides) == 3:
            planar = sides[0] < sides[2]
            count, height, width = sides if planar else (sides[2], *sides[:2])
            facts = self.facts
            named = facts.uncertainty_channel, facts.void_channel, facts.unknown_channel
            needed = 1 + max(number or 0 for number in named)
            if min(width, height) > 1 and count <= 4:
                if count < needed:
                    raise self._unsuitable(f"{count} output channels", f"{needed}, by its facts")
                return (width, height), planar
        raise self._unsuitable(f"output shape {shape}", "a depth map of up to 4 channels")

    def _input_table(self) -> np.ndarray:
        """Normalisation and quantisation of each channel's 256 values, as one look-up."""
        table = (np.arange(256.0)[:, None, None] - self.facts.mean) / self.facts.std
        kind = self._input.dtype
        if kind in ("int8", "uint8", "int16"):
            limits, scale = np.iinfo(kind), self._input.scale or 1
            table = np.clip(np.rint(table / scale + self._input.zero), limits.min, limits.max)
            return table.astype(kind)
        if kind not in self._network.float_types:
            raise self._unsuitable(f"a {kind} input", "float32, int8, uint8 or int16")
        return table.astype(np.float32)

    def _unsuitable(self, found: str, expected: str) -> InputError:
        return InputError(
            f"{self.path} has {found}; expected {expected}. Export it so (docs/custom-models.md)"
        )
