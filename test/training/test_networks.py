import numpy as np
import pytest
import torch

from mono_depth_ros.errors import InputError
from mono_depth_ros.perception.facts import read_facts
from mono_depth_ros.perception.inference.catalog import MODELS, shipped_models
from mono_depth_ros.training.data.samples import Sample
from mono_depth_ros.training.networks.network import Architecture, DepthNetwork
from mono_depth_ros.training.networks.weights import first_network, load_weights
from mono_depth_ros.training.paper import study
from mono_depth_ros.training.recipe import Recipe, load_recipe, parse_recipe
from mono_depth_ros.training.uncertainty import refit_uncertainty
from mono_depth_ros.training.validation import network_maps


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
        ("thickest_pole: 16", "metres from 0.02"),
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


def test_one_light_decoder_starts_from_the_other_and_no_third_does():
    outline = Architecture("v4", "outline", output=(96, 128))
    network = first_network(Recipe(outline, start="light_pretrained")).eval()
    start, images = load_weights("light_pretrained")[0], torch.randn(1, 3, 96, 128)
    maps, features = network(images)
    assert maps.shape == (1, 3, 96, 128)
    torch.testing.assert_close(features, start(images)[1])
    with pytest.raises(InputError, match="Set `network`"):
        first_network(Recipe(Architecture("v4"), start="light_pretrained"))


def test_a_light_network_starts_at_another_size_with_the_same_view_of_the_whole_image():
    larger = Architecture("v4", "light", input=(192, 256), output=(96, 128))
    network = first_network(Recipe(larger, start="light_pretrained")).eval()
    start = load_weights("light_pretrained")[0]
    assert network(torch.randn(1, 3, 192, 256))[0].shape == (1, 3, 96, 128)
    assert network.decoder.head.weight.equal(start.decoder.head.weight)
    cell = torch.randn(1, 128, 1, 1, generator=torch.Generator().manual_seed(0))
    before = start.decoder.context(cell.expand(-1, -1, 3, 4))
    after = network.decoder.context(cell.expand(-1, -1, 6, 8))
    expected = torch.nn.functional.interpolate(before, (6, 8), mode="bilinear")
    torch.testing.assert_close(after, expected, atol=1e-3, rtol=1e-3)


def test_merged_adapters_compute_the_same_and_the_backbone_never_learns():
    network = DepthNetwork(Architecture("dinov2", "pyramid", (32, 64), (16, 32), pretrained=False))
    images = torch.randn(2, 3, 32, 64)
    learning = {name: w for name, w in network.encoder.named_parameters() if w.requires_grad}
    assert learning and all("adapter" in name for name in learning)
    with torch.no_grad():
        for name, weight in network.encoder.named_parameters():
            if name.endswith("gamma"):  # a new block adds next to nothing
                weight.fill_(1)
        plain = network(images)[0]
        for weight in learning.values():
            weight.normal_(0, 0.1)
        adapted = network(images)[0]
        network.encoder.merge()
        assert not any("adapter" in name for name in network.state_dict())
        torch.testing.assert_close(network(images)[0], adapted, atol=1e-4, rtol=0)
    assert (adapted - plain).abs().max() > 1e-2


def test_the_pyramid_decoder_learns_in_bfloat16():
    network = DepthNetwork(Architecture("dinov2", "pyramid", (32, 32), (16, 16), pretrained=False))
    with torch.autocast("cpu", torch.bfloat16):
        maps = network(torch.randn(1, 3, 32, 32))[0]
    maps.sum().backward()
    assert maps.shape == (1, 4, 16, 16) and network.decoder.choice.weight.grad.isfinite().all()


def test_refitting_the_uncertainty_finds_the_real_error_and_leaves_depth_alone():
    recipe = Recipe(Architecture("v4", "light", (32, 64), (16, 32), pretrained=False), {"own": 8})
    torch.manual_seed(0)
    network = DepthNetwork(recipe.network)
    rgb = np.random.default_rng(0).integers(0, 256, (1, 32, 64, 3), np.uint8)
    sample = Sample(rgb[0], np.full((16, 32), 1.5, np.float32), 42)
    before = network_maps(network, rgb)[0]
    refit_uncertainty(network, recipe, {"own": [sample] * 4})
    after = network_maps(network, rgb)[0]
    np.testing.assert_array_equal(after[[0, 2]], before[[0, 2]])
    real = np.exp(before[0]).mean() * sample.gain / 1.5 - 1
    assert real > 0.5 and np.exp(before[1]).mean() < 0.2 < np.exp(after[1]).mean() < 2 * real
