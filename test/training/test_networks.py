import pytest
import torch

from mono_depth_ros.errors import InputError
from mono_depth_ros.perception.facts import read_facts
from mono_depth_ros.perception.inference.catalog import MODELS, shipped_models
from mono_depth_ros.training.networks.network import Architecture, DepthNetwork
from mono_depth_ros.training.paper import study
from mono_depth_ros.training.recipe import load_recipe, parse_recipe


@pytest.mark.parametrize("row", study.table6(), ids=lambda row: str(row.number))
def test_each_row_of_table_6_builds(row):
    with torch.no_grad():
        maps, _ = DepthNetwork(row.shape).eval()(torch.zeros(1, 3, *row.shape.input))
    assert maps.shape == (1, 1, *row.shape.output)


@pytest.mark.parametrize("encoder, skips", [("s75", [16, 16, 72, 96]), ("lmin", [16, 64, 72, 240])])
def test_skips_are_the_papers(encoder, skips):
    assert DepthNetwork(Architecture(encoder, pretrained=False)).encoder.channels[:4] == skips


@pytest.mark.parametrize("encoder, millions", [("s75", 1.1), ("nasnet", 5.0)])
def test_parameter_counts(encoder, millions):
    """S75's is the paper's. NASNet-Mobile has 4.2 M without its classifier, and 0.8 M decode."""
    network = DepthNetwork(Architecture(encoder, pretrained=False)).eval()
    assert study.parameters(network) / 1e6 == pytest.approx(millions, rel=0.05)


def test_the_comparisons_have_an_equal_budget():
    recipes = study.comparison_recipes().values()
    assert len(recipes) == 23
    assert len({(r.steps, str(r.batch), r.learning_rate) for r in recipes}) == 1


@pytest.mark.parametrize("name", shipped_models())
def test_each_shipped_model_has_its_recipe_and_card(name):
    recipe = load_recipe(name)
    assert parse_recipe(recipe.to_yaml(), name) == recipe
    assert read_facts(shipped_models()[name]) == recipe.model_facts()
    assert f"`{name}`" in "".join(card.read_text() for card in MODELS.glob("*.md"))


@pytest.mark.parametrize(
    "text, says",
    [
        ("network: {decoder: unet}", "TDSConv2D"),
        ("network: {input: [100, 100]}", "multiples of 32"),
        ("network: {output: [10, 10]}", "choose one of"),
        ("step: 3", "'step'"),
        ("steps: 0", "above 0"),
        ("exports: {a: int4}", "float32"),
        ("format: 2", "upgrade"),
        ("keep_statistics: true", "needs a `start`"),
        ("facts: {void: sky}", "far or unknown"),
        ("[", "mine.yaml"),
        ("", "mine.yaml"),
    ],
)
def test_a_bad_recipe_names_its_fault(text, says):
    with pytest.raises(InputError, match=says):
        parse_recipe(text, "mine.yaml")


def test_a_learning_rate_in_exponent_form_is_a_number():
    assert parse_recipe("learning_rate: 1e-4", "").learning_rate == 1e-4


@pytest.mark.parametrize("encoder, says", [("s76", "s75"), ("nasnet", "pretrained: false")])
def test_an_encoder_that_cannot_be_had_says_so(encoder, says):
    with pytest.raises(InputError, match=says):
        DepthNetwork(Architecture(encoder))
