"""`evaluate --params` gives the pipeline what ROS would give the node."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mono_depth_ros.errors import InputError
from mono_depth_ros.evaluation.parameters import MAX_BYTES, matches, read_parameters
from mono_depth_ros.nodes.depth.settings import NodeSettings

FLEET = """
/**:
  ros__parameters: {max_depth: 9, min_depth: 1e-1, wheel_radius: 0.1, use_sim_time: true}
front:
  mono_depth:
    ros__parameters: {camera_pitch_deg: 10}
/rear/mono_depth:
  ros__parameters: {camera_yaw_deg: 180, max_depth: 5, frame_id: rear_optical}
/other_node:
  ros__parameters: {model: not ours}
"""


@pytest.fixture
def read(tmp_path):
    def call(text, node=""):
        (path := tmp_path / "params.yaml").write_bytes(text.encode())
        return read_parameters(path, [], node, NodeSettings.specs())

    return call


def test_each_node_gets_its_own_blocks_in_the_files_order(read):
    front, rear = read(FLEET, "/front/mono_depth"), read(FLEET, "rear/mono_depth")
    assert front.values == {"max_depth": 9, "min_depth": 0.1, "camera_pitch_deg": 10}
    assert rear.values == {"max_depth": 5, "min_depth": 0.1, "camera_yaw_deg": 180}
    assert (front.warnings, front.frame_id, rear.frame_id) == ([], "", "rear_optical")


def test_a_file_for_several_depth_nodes_is_never_merged(read):
    with pytest.raises(InputError, match="several depth nodes.*--node.*/front/mono_depth"):
        read(FLEET)
    found = read(FLEET + "/**/mono_depth: {ros__parameters: {max_depth: 7}}")
    assert found.values == {"max_depth": 7, "min_depth": 0.1}
    assert ["/front/" in found.warnings[0], "/rear/" in found.warnings[1]] == [True, True]


@pytest.mark.parametrize("name", ["mono_depth", "/rov/mono_depth", "/*/mono_depth", "renamed"])
def test_the_only_depth_node_is_found(read, name):
    text = f"{name}: {{ros__parameters: {{max_depth: 3}}}}\ncam: {{ros__parameters: {{fps: 5}}}}"
    assert read("\ufeff" + text.replace("\n", "\r\n")).values == {"max_depth": 3}


def test_a_name_that_comes_twice_keeps_both_blocks(read):
    text = "mono_depth: {ros__parameters: {max_depth: 3}}\n"
    assert read(text + text.replace("max_depth: 3", "min_depth: 1")).values.keys() == {
        "min_depth",
        "max_depth",
    }


@pytest.mark.parametrize("name", ["/**", "/**/mono_depth"])
def test_a_misspelt_key_is_named(read, name):
    (warning,) = read(f"{name}: {{ros__parameters: {{camera_pich_deg: 3, max_rate: 5}}}}").warnings
    assert warning.endswith("camera_pich_deg (did you mean camera_pitch_deg?).")


@pytest.mark.parametrize("name", ["drone", "rov"])
def test_shipped_files_are_found_by_name(name):
    found = read_parameters(name, ["max_depth=4", "mask="], "", NodeSettings.specs())
    assert (found.path.name, found.warnings) == (f"{name}.yaml", [])
    assert found.values.items() > {"max_depth": 4, "mask": ""}.items()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no ros__parameters"),
        ("power: {ros__parameters: {shunt_ohms: 1}}", "no block for /mono_depth"),
        ("a: &x {b: 1}\nc: *x", "no alias"),
        ("[" * 5000, "nested"),
        ("#" * (MAX_BYTES + 1), "is over"),
        ("/**: {ros__parameters: {mask: 2020-13-45}}", "not valid YAML"),
    ],
    ids=lambda value: value[:20],
)
def test_refusals(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


def test_a_missing_file_names_the_shipped_ones():
    with pytest.raises(InputError, match="does not exist.*rov"):
        read_parameters("rvo")


@settings(max_examples=200, derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from(["a", "b", "*", "**"]), min_size=1, max_size=4),
    st.lists(st.sampled_from("ab"), min_size=1, max_size=4),
)
def test_wildcards_agree_with_the_expression_that_rclpy_builds(pattern, node):
    pattern, node = "/" + "/".join(pattern), "/" + "/".join(node)
    assert matches(pattern, node) == bool(re.fullmatch(pattern.replace("/*", r"(/\w+)"), node))
