"""A TFLite file opened for editing, and a look at its tensors while it runs."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from ai_edge_litert.tools import flatbuffer_utils


class Graph:
    """Tensors are named by their index."""

    def __init__(self, content: bytes) -> None:
        self._model = flatbuffer_utils.read_model_from_bytearray(content)
        graph = self._model.subgraphs[0]
        self.operators, self.tensors = graph.operators, graph.tensors
        self.input, self.output = graph.inputs[0], graph.outputs[0]

    def code(self, op: Any) -> Any:
        """Return an op's entry in the table of kinds and versions."""
        return self._model.operatorCodes[op.opcodeIndex]

    def ops(self, *kinds: int) -> list[Any]:
        """Return the ops of the given kinds, in order."""
        return [op for op in self.operators if self.code(op).builtinCode in kinds]

    def constant(self, index: int) -> np.ndarray:
        """Return a float32 constant."""
        tensor = self.tensors[index]
        data = self._model.buffers[tensor.buffer].data
        return np.frombuffer(bytes(data), np.float32).reshape(tensor.shape)

    def set_constant(self, index: int, values: np.ndarray) -> None:
        """Give a constant a buffer of its own, since equal constants share one."""
        buffer = type(self._model.buffers[0])()
        buffer.data = np.frombuffer(values.tobytes(), np.uint8)
        self.tensors[index].buffer = len(self._model.buffers)
        self._model.buffers.append(buffer)

    def content(self) -> bytes:
        """Return the file as it now stands, without the constants that were replaced."""
        used = {part.buffer for part in [*self.tensors, *(self._model.metadata or [])]}
        for index, buffer in enumerate(self._model.buffers):
            if index not in used:
                buffer.data = None
        return bytes(flatbuffer_utils.convert_object_to_bytearray(self._model))

    def activations(self, inputs: np.ndarray) -> Iterator[dict[int, np.ndarray]]:
        """Yield the input and every op's output, for each input in turn."""
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # that keeping every tensor costs memory
            interpreter = Interpreter(
                model_content=self.content(),
                experimental_preserve_all_tensors=True,
                experimental_op_resolver_type=OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
            )
        interpreter.allocate_tensors()
        wanted = [self.input, *(op.outputs[0] for op in self.operators)]
        for values in inputs:
            interpreter.set_tensor(self.input, values[None])
            interpreter.invoke()
            yield {index: interpreter.get_tensor(index) for index in wanted}
