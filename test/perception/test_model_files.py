import dataclasses
import errno
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest

from mono_depth_ros.errors import InputError
from mono_depth_ros.perception.facts import embed_facts, read_facts
from mono_depth_ros.perception.inference.model import Model
from mono_depth_ros.perception.pipeline import Pipeline
from mono_depth_ros.perception.settings import Settings

YAML = "output: depth\nmean: 0\nstd: [255, 255, 255]\n"


@pytest.fixture
def bare(tiny_model, tmp_path):
    """A stranger's model: no facts inside."""
    data = Path(tiny_model).read_bytes()
    (path := tmp_path / "other.tflite").write_bytes(data[: data.index(b"PK\3\4")])
    return path


@pytest.mark.parametrize("planar", [False, True])
@pytest.mark.parametrize("dtype", ["float32", "int8", "uint8"])
def test_layouts_and_number_formats_agree(make_model, make_picture, dtype, planar):
    rgb = make_picture(128, 96)
    frame = Pipeline(Settings(model=make_model(gain=0.5, dtype=dtype, planar=planar))).process(rgb)
    expected = 2 * np.exp(0.5 * (rgb[::2, ::2, 0] - 127.5) / 64)
    np.testing.assert_allclose(frame.depth, expected, rtol=0.03)
    np.testing.assert_allclose(frame.uncertainty, 0.1, rtol=0.03)


@pytest.mark.parametrize(
    ("output", "value", "metres"),
    [
        ("depth", 4, 4),
        ("inverse_depth", 0.25, 4),
        ("inverse_depth", 0, np.inf),
        ("depth", -1, np.nan),
    ],
)
def test_each_kind_of_output_gives_a_flat_wall(make_model, make_picture, output, value, metres):
    frame = Pipeline(Settings(make_model(np.exp(value), output=output))).process(make_picture())
    np.testing.assert_allclose(frame.depth, metres, rtol=1e-5)


def test_a_model_without_uncertainty_claims_none(make_model, make_picture):
    frame = Pipeline(Settings(make_model(uncertainty_channel=None))).process(make_picture())
    assert np.isfinite(frame.depth).all() and np.isnan(frame.uncertainty).all()


def test_facts_come_from_yaml_beside_the_model(bare):
    with pytest.raises(InputError, match="other.yaml"):
        Model(bare)
    bare.with_suffix(".yaml").write_text(YAML, encoding="utf-8-sig")
    facts = Model(bare).facts
    assert (facts.output, facts.mean, facts.std) == ("depth", (0, 0, 0), (255, 255, 255))


def test_embedding_again_replaces_the_facts_and_keeps_other_members(tiny_model, tmp_path):
    path = shutil.copy(tiny_model, tmp_path)
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("labels.txt", "kept")
    facts = dataclasses.replace(read_facts(path), focal=103.75, description="ünïcode: yes")
    embed_facts(path, facts)
    once = Path(path).read_bytes()
    embed_facts(path, facts)
    assert Path(path).read_bytes() == once and Model(path).facts == facts
    with zipfile.ZipFile(path) as archive:
        assert archive.read("labels.txt") == b"kept"


def test_embedding_onto_a_full_disk_keeps_the_model(tiny_model, bare, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    before, facts = bare.read_bytes(), read_facts(tiny_model)
    bare.chmod(0o640)
    (link := bare.with_name("link.tflite")).symlink_to(bare)
    with monkeypatch.context() as patch, pytest.raises(OSError):
        patch.setattr("os.fsync", full)
        embed_facts(link, facts)
    assert bare.read_bytes() == before
    embed_facts(link, facts)
    assert link.is_symlink() and read_facts(bare) == facts and bare.stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "key: value"),
        ("a: [", "not valid YAML"),
        ("mean: 0\nstd: 1", "`output` is missing"),
        (YAML + "format: 2", "upgrade"),
        (YAML + "focus: 3", "unknown key 'focus'"),
        (YAML + "focal: .nan", "`focal`"),
        (YAML + "min_depth: 200", "`max_depth`"),
        (YAML + "void_channel: 5", "3 output channels"),
        (YAML + "description: &a [*a]", "nested"),
        (YAML.replace("255]", "0]"), "`std`"),
        (YAML.replace("depth", "disparity"), "relative_inverse_depth"),
        pytest.param(YAML + "#" * 20000, "limit", id="huge"),
    ],
)
def test_bad_facts_are_explained(bare, text, message):
    bare.with_suffix(".yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        Model(bare)


def test_bad_files_are_explained(bare):
    bare.with_suffix(".yaml").write_text(YAML)
    data = bare.read_bytes()
    for content, message in (
        (b"", "not a TFLite"),
        (b"<html>" * 9, "not a TFLite"),
        (data[:400], "cannot load"),
    ):
        bare.write_bytes(content)
        with pytest.raises(InputError, match=message):
            Model(bare)
    with pytest.raises(InputError, match="neither a file nor a shipped model"):
        Model("terestrial")


def test_a_network_that_gives_no_map_is_refused(make_model):
    with pytest.raises(InputError, match=r"output shape \[1, 1, 1, 3\]"):
        Model(make_model(size=(2, 2)))


def test_damaged_facts_load_or_give_an_input_error(tiny_model, tmp_path):
    data, rng, refused = Path(tiny_model).read_bytes(), np.random.default_rng(0), 0
    for _ in range(400):
        damaged = bytearray(data)
        damaged[rng.integers(data.index(b"PK\3\4"), len(data))] = rng.integers(256)
        (tmp_path / "damaged.tflite").write_bytes(damaged)
        try:
            assert read_facts(tmp_path / "damaged.tflite") == read_facts(tiny_model)
        except InputError:
            refused += 1
    assert refused > 200


def test_the_unknown_channel_is_nan_and_wins_over_sky(make_model, make_picture):
    rgb = make_picture(128, 96)
    rgb[:48, :, 2] = 255
    for void in (None, 2):
        model = make_model(void_channel=void, unknown_channel=2)
        depth = Pipeline(Settings(model)).process(rgb).depth
        assert np.isnan(depth[:22]).all() and np.isfinite(depth[26:]).all()


def test_the_yaml_picks_one_of_several_outputs(bare, make_picture):
    schema = pytest.importorskip("ai_edge_litert.schema_py_generated")
    import flatbuffers

    content, builder = schema.ModelT.InitFromPackedBuf(bare.read_bytes()), flatbuffers.Builder()
    content.subgraphs[0].outputs = [1, *content.subgraphs[0].outputs]
    builder.Finish(content.Pack(builder), b"TFL3")
    bare.write_bytes(builder.Output())
    bare.with_suffix(".yaml").write_text(YAML)
    with pytest.raises(InputError, match=r"1, t3 \[1, 48, 64, 3\].*output_tensor"):
        Model(bare)
    for choice in ("1", "t3"):
        bare.with_suffix(".yaml").write_text(f"{YAML}output_tensor: {choice}")
        np.testing.assert_allclose(Model(bare).invoke(make_picture(128, 96))[0], np.log(2))
