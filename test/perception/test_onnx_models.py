import sys

import numpy as np
import pytest

from mono_depth_ros.errors import InputError
from mono_depth_ros.perception.inference.model import Model
from mono_depth_ros.perception.pipeline import Pipeline
from mono_depth_ros.perception.settings import Settings

onnx = pytest.importorskip("onnx")
onnxruntime = pytest.importorskip("onnxruntime")
YAML = "output: depth\nmean: 0\nstd: 50\n"


@pytest.fixture
def export(tmp_path):
    """A network with a map `red` of that channel, and if asked a map `blue` before it."""

    def write(yaml=YAML, shape="1, 3, 48, 64", kind="float", outputs=("red",)):
        results = ", ".join(f"{kind}[?, ?, ?] {name}" for name in outputs)
        text = f"""<ir_version: 8, opset_import: ["": 17]>
            net ({kind}[{shape}] image) => ({results}) <int64 r = {{0}}, int64 b = {{2}}> {{
                red = Gather<axis = 1>(image, r)
                blue = Gather<axis = 1>(image, b)
            }}"""
        onnx.save(onnx.parser.parse_model(text), tmp_path / "net.onnx")
        (tmp_path / "net.yaml").write_text(yaml)
        return str(tmp_path / "net.onnx")

    return write


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"kind": "float16"},
        {"shape": "batch, 3, height, width", "yaml": YAML + "input_size: [64, 48]"},
        {"outputs": ("blue", "red"), "yaml": YAML + "output_tensor: red"},
        {"outputs": ("blue", "red"), "yaml": YAML + "output_tensor: 1"},
    ],
)
def test_an_onnx_model_gives_depth(export, make_picture, options):
    pipeline, rgb = Pipeline(Settings(model=export(**options))), make_picture(64, 48)
    assert "onnxruntime" in pipeline.model.backend and not pipeline.model.fallback
    np.testing.assert_allclose(pipeline.model.invoke(rgb)[0], rgb[..., 0] / 50, rtol=1e-3)
    assert np.median(pipeline.process(rgb).depth) == pytest.approx(
        np.median(rgb[..., 0]) / 50, 0.05
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"shape": "1, 3, height, width"}, "input_size"),
        ({"yaml": YAML + "input_size: [32, 32]"}, "takes only 64x48"),
        ({"outputs": ("blue", "red")}, "0, blue; 1, red.*output_tensor"),
        ({"yaml": YAML + "output_tensor: green"}, "0, red"),
        ({"kind": "double"}, "double"),
    ],
)
def test_what_is_missing_is_named(export, options, message):
    with pytest.raises(InputError, match=message):
        Model(export(**options))


def test_a_gpu_is_asked_for_where_the_runtime_has_one(export, monkeypatch, tmp_path):
    asked, real = [], onnxruntime.InferenceSession
    gpus = ["TensorrtExecutionProvider", "CUDAExecutionProvider", "CPUExecutionProvider"]

    def session(path, options, providers):
        asked.append([name for name, _ in providers])
        monkeypatch.undo()
        return real(path, options, providers[-1:])

    for device in ("auto", "cpu"):
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
        monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: ["Other", *gpus[::-1]])
        monkeypatch.setattr(onnxruntime, "InferenceSession", session)
        assert Model(export(), device).backend.endswith("on the CPU")
    assert asked == [gpus, gpus[-1:]]


def test_a_damaged_file_and_a_missing_runtime_are_explained(export, tmp_path, monkeypatch):
    path = export()
    (tmp_path / "net.onnx").write_text("<html>")
    with pytest.raises(InputError, match="cannot load"):
        Model(path)
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(InputError, match="pip install onnxruntime"):
        Model(path)
