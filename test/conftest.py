"""Tiny real .tflite models, written with the flatbuffers package alone, and images for them."""

import dataclasses
import itertools
import math

import numpy as np
import pytest

TYPES = {"float32": 0, "int32": 2, "uint8": 3, "int8": 9}
CONV_2D, TRANSPOSE = 3, 39


def flatbuffer(root):
    """Serialise nested values: a dict is a table by slot, a list a vector of tables."""
    import flatbuffers

    builder = flatbuffers.Builder()

    def write(value):
        if isinstance(value, np.ndarray):
            builder.Prep(16, value.nbytes)
            return builder.CreateNumpyVector(value)
        if isinstance(value, str):
            return builder.CreateString(value)
        if isinstance(value, list):
            offsets = [write(item) for item in value]
            builder.StartVector(4, len(offsets), 4)
            for offset in reversed(offsets):
                builder.PrependUOffsetTRelative(offset)
            return builder.EndVector()
        offsets = {slot: write(v) for slot, v in value.items() if not isinstance(v, int)}
        builder.StartObject(max(value, default=0) + 1)
        for slot, item in value.items():
            if slot in offsets:
                builder.PrependUOffsetTRelativeSlot(slot, offsets[slot], 0)
            else:  # Little-endian, so this serves the schema's one-byte fields too.
                builder.PrependInt32Slot(slot, item, 0)
        return builder.EndObject()

    builder.Finish(write(root), b"TFL3")
    return bytes(builder.Output())


def linear_network(weights, bias, size, dtype, planar):
    """Each output pixel is `weights` times the mean of 2x2 input pixels, plus `bias`."""
    tensors, buffers, operators = [], [{}], []

    def ints(*values):
        return np.array(values, np.int32)

    def tensor(shape, kind, scale, zero=0, data=None):
        table = {0: ints(*shape), 1: TYPES[kind], 3: f"t{len(tensors)}"}
        if scale and kind != "float32":
            table[4] = {2: np.array([scale], np.float32), 3: np.array([zero], np.int64)}
            data = None if data is None else np.rint(data / scale) + zero
        if data is not None:
            table[2] = len(buffers)
            buffers.append({0: np.frombuffer(data.astype(kind).tobytes(), np.uint8)})
        tensors.append(table)
        return len(tensors) - 1

    def transpose(source, order, target):
        order = tensor([4], "int32", None, data=ints(*order))
        operators.append({0: 1, 1: ints(source, order), 2: ints(target)})

    (width, height), count = size, len(bias)
    zero, step = 128 if dtype == "uint8" else 0, 1 / 64
    kernel = np.tile(weights[:, None, None, :] / 4, (1, 2, 2, 1))
    kernel_step = max(np.abs(kernel).max(), 0.01) / 127
    first = image = tensor([1, height, width, 3], dtype, step, zero)
    if planar:
        first = tensor([1, 3, height, width], dtype, step, zero)
        transpose(first, (0, 2, 3, 1), image)
    kernel = tensor(kernel.shape, dtype, kernel_step, zero, kernel)
    bias = tensor([count], dtype if dtype == "float32" else "int32", step * kernel_step, 0, bias)
    last = result = tensor([1, height // 2, width // 2, count], dtype, 1 / 32, zero)
    options = {0: 1, 1: 2, 2: 2}  # Valid padding, stride 2.
    operators.append({1: ints(image, kernel, bias), 2: ints(result), 3: 1, 4: options})
    if planar:
        last = tensor([1, count, height // 2, width // 2], dtype, 1 / 32, zero)
        transpose(result, (0, 3, 1, 2), last)
    codes = [{0: code, 2: 1, 3: code} for code in (CONV_2D, TRANSPOSE)]
    graph = {0: tensors, 1: ints(first), 2: ints(last), 3: operators}
    return flatbuffer({0: 3, 1: codes, 2: [graph], 4: buffers})


@pytest.fixture(scope="session")
def make_model(tmp_path_factory):
    """make_model(...) writes a model and returns its path as a string.

    With r = (red - 127.5) / 64 and b likewise, at half of `size`, the output channels are
    ln(depth) + gain * r; ln(0.1), a 10 % error; and b - 1.9, so that full blue is void.
    Its facts call its scale all but exact. Other keywords replace them.
    """
    from mono_depth_ros.perception.facts import ModelFacts, embed_facts

    folder, numbers = tmp_path_factory.mktemp("models"), itertools.count()

    def make(depth=2.0, gain=0.0, size=(128, 96), dtype="float32", planar=False, **facts):
        weights = np.array([[gain, 0, 0], [0, 0, 0], [0, 0, 1.0]])
        bias = np.array([math.log(depth), math.log(0.1), -1.9])
        path = folder / f"tiny{next(numbers)}.tflite"
        path.write_bytes(linear_network(weights, bias, size, dtype, planar))
        defaults = ModelFacts("log_depth", 127.5, 64, "tiny", 1, min_depth=0.2, max_depth=60)
        embed_facts(path, dataclasses.replace(defaults, **{"scale_error": 1e-4} | facts))
        return str(path)

    return make


@pytest.fixture(scope="session")
def tiny_model(make_model):
    """The path of a model that sees a wall at 2 m in every image that is not blank."""
    return make_model()


@pytest.fixture(scope="session")
def make_picture():
    """make_picture(width, height, seed): RGB blocks with enough detail not to count as blank."""

    def make(width=640, height=480, seed=0):
        blocks = np.random.default_rng(seed).integers(30, 226, (12, 16, 3), dtype=np.uint8)
        rows, columns = np.arange(height) * 12 // height, np.arange(width) * 16 // width
        return np.ascontiguousarray(blocks[rows][:, columns])

    return make
