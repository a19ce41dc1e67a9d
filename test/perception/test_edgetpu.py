"""There is no Edge TPU here: stand-ins take the place of pycoral, its library and the compiler."""

import contextlib
import ctypes.util
import os
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

from mono_depth_ros.errors import InputError
from mono_depth_ros.perception.inference import edgetpu, probe
from mono_depth_ros.perception.inference.catalog import compiled_path
from mono_depth_ros.perception.inference.edgetpu_compile import compile_for_edgetpu, unmapped_ops
from mono_depth_ros.perception.inference.interpreter import runtime
from mono_depth_ros.perception.inference.model import Model
from mono_depth_ros.perception.pipeline import Pipeline
from mono_depth_ros.perception.settings import Settings


@pytest.fixture
def model(make_model, tmp_path):
    """A model that reads 2 m. Its "compiled" file reads 4 m, and has facts that must be ignored."""
    path = Path(shutil.copy(make_model(dtype="int8"), tmp_path / "net.tflite"))
    shutil.copy(make_model(4, dtype="int8", output="depth"), compiled_path(path))
    return path


@pytest.fixture
def pycoral(tmp_path, monkeypatch):
    def install(body):
        (folder := tmp_path / "pycoral" / "utils").mkdir(parents=True)
        (folder / "edgetpu.py").write_text(
            "import os, time\nfrom mono_depth_ros.perception.inference.interpreter import runtime\n"
            f"def make_interpreter(path):\n    {body}\n"
        )
        monkeypatch.syspath_prepend(tmp_path)
        monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)

    yield install
    for name in [name for name in sys.modules if name.startswith("pycoral")]:
        del sys.modules[name]


@pytest.fixture
def compiler(tmp_path, monkeypatch):
    pytest.importorskip("ai_edge_litert")

    def install(script):
        (tmp_path / "edgetpu_compiler").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "edgetpu_compiler").chmod(0o755)
        monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)

    return install


def test_pycoral_runs_the_compiled_file(model, pycoral, make_picture):
    pycoral("return runtime()[0].Interpreter(path)")
    pipeline = Pipeline(Settings(model=str(model)))
    assert pipeline.model.backend == "pycoral on the Edge TPU" and not pipeline.model.fallback
    np.testing.assert_allclose(pipeline.process(make_picture()).depth, 4, rtol=0.02)
    assert "CPU" in Model(model, "cpu").backend


def test_without_pycoral_the_delegate_is_used(model, monkeypatch):
    module, seen = runtime()[0], []
    real = module.Interpreter

    def interpreter(path, experimental_delegates):
        seen.extend(experimental_delegates)
        return real(path)

    monkeypatch.setattr(module, "load_delegate", lambda library: library)
    monkeypatch.setattr(module, "Interpreter", interpreter)
    assert edgetpu._open(compiled_path(model), module.__package__)[1].endswith("on the Edge TPU")
    assert seen == ["libedgetpu.so.1"]


def test_the_runtime_that_works_with_the_library_is_used(model, pycoral, tmp_path):
    pycoral("os.kill(os.getpid(), 9)")
    if runtime()[0].__package__ == "tflite_runtime":
        pytest.skip("the stand-in would hide the real tflite-runtime")
    (folder := tmp_path / "tflite_runtime").mkdir()
    (folder / "__init__.py").write_text("__version__ = '2.17.1'")
    (folder / "interpreter.py").write_text(
        "from ai_edge_litert import interpreter\n"
        "load_delegate = str\n"
        "Interpreter = lambda path, experimental_delegates: interpreter.Interpreter(path)\n"
    )
    try:
        assert Model(model).backend == "tflite-runtime 2.17.1 on the Edge TPU"
    finally:
        for name in ("tflite_runtime", "tflite_runtime.interpreter"):
            sys.modules.pop(name, None)


@pytest.mark.parametrize(
    ("body", "reason"),
    [("os.kill(os.getpid(), 9)", "crashed"), ("raise ValueError('no device')", "no device")],
)
def test_auto_survives_a_broken_library_and_says_why(model, pycoral, body, reason):
    pycoral(body)
    loaded = Model(model)
    assert "CPU" in loaded.backend and reason in loaded.fallback


def test_a_hung_device_is_given_up(model, pycoral, monkeypatch):
    pycoral("time.sleep(60)")
    monkeypatch.setattr(probe, "SECONDS", 0.2)
    assert "did not answer" in Model(model).fallback


@pytest.mark.skipif(bool(ctypes.util.find_library("edgetpu")), reason="libedgetpu is installed")
def test_asking_for_a_tpu_that_is_not_there_is_an_error(model):
    with pytest.raises(InputError, match="libedgetpu"):
        Model(model, "edgetpu")
    compiled_path(model).unlink()
    with pytest.raises(InputError, match="export --edgetpu"):
        Model(model, "edgetpu")


def test_a_compiled_file_needs_its_source(model):
    assert Model(compiled_path(model), "cpu").path == model
    model.unlink()
    with pytest.raises(InputError, match="uncompiled net.tflite"):
        Model(compiled_path(model))


def test_compiling_leaves_the_file_where_the_node_looks(model, compiler):
    compiler('echo built > "$3/net_edgetpu.tflite"; echo Mapped to Edge TPU')
    with pytest.raises(InputError, match="net_edgetpu.tflite was not written by"):
        compile_for_edgetpu(model)
    compiled_path(model).unlink()
    assert compile_for_edgetpu(model) == (target := compile_for_edgetpu(model))
    assert target == compiled_path(model) and target.read_text() == "built\n"
    assert "Mapped" in target.with_suffix(".log").read_text()


def test_a_failed_compilation_keeps_the_earlier_build(model, compiler):
    compiled_path(model).unlink()
    compiler('echo built > "$3/net_edgetpu.tflite"')
    before = compile_for_edgetpu(model).read_bytes()
    compiler('echo half > "$3/net_edgetpu.tflite"; echo Internal compiler error; exit 1')
    with pytest.raises(InputError, match="Internal compiler error"):
        compile_for_edgetpu(model)
    assert compiled_path(model).read_bytes() == before


def test_the_op_list_is_checked_first(model, tiny_model, compiler, monkeypatch):
    assert unmapped_ops(model) == []
    with pytest.raises(InputError, match="CONV_2D that is not int8"):
        compile_for_edgetpu(tiny_model)
    monkeypatch.setenv("PATH", "")
    with pytest.raises(InputError, match="not on the PATH"):
        compile_for_edgetpu(model)


@contextlib.contextmanager
def edited(model):
    """The model's flatbuffer as objects, and their schema. It is written back afterwards."""
    schema = pytest.importorskip("ai_edge_litert.schema_py_generated")
    import flatbuffers

    content, builder = schema.ModelT.InitFromPackedBuf(model.read_bytes()), flatbuffers.Builder()
    yield content, schema
    builder.Finish(content.Pack(builder), b"TFL3")
    model.write_bytes(builder.Output())


@pytest.mark.parametrize(
    ("name", "version", "problem"),
    [
        ("HARD_SWISH", 1, "HARD_SWISH"),
        ("TRANSPOSE_CONV", 4, "TRANSPOSE_CONV version 4"),
        ("FULLY_CONNECTED", 4, "FULLY_CONNECTED with per-channel weights"),
    ],
)
def test_unmapped_ops_and_versions_are_named(model, name, version, problem):
    with edited(model) as (content, schema):
        content.operatorCodes[0].builtinCode = getattr(schema.BuiltinOperator, name)
        content.operatorCodes[0].version = version
        content.subgraphs[0].tensors[1].quantization.scale = [0.1, 0.2, 0.3]
    assert unmapped_ops(model) == [problem]


@pytest.mark.parametrize("bias", [2**31 - 1, -(2**31)])
def test_a_saturated_bias_is_named(model, bias):
    with edited(model) as (content, _):
        buffer = content.buffers[content.subgraphs[0].tensors[2].buffer]
        buffer.data = np.array([0, bias, 0], "<i4").view(np.uint8)
    assert unmapped_ops(model) == ["CONV_2D with a bias that fills its 32 bits"]
