"""Fine-tuning on the user's own recordings, without forgetting the rest of the world.

Half of each batch is rehearsal: rendered scenes, on which the network must go on answering as it
did before. Other rendered scenes then show how much it has lost.
"""

import dataclasses
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from tqdm import tqdm

from mono_depth_ros.evaluation.metrics import score
from mono_depth_ros.perception.camera import Camera
from mono_depth_ros.perception.inference.catalog import shipped_models
from mono_depth_ros.perception.pipeline import Pipeline
from mono_depth_ros.perception.settings import Settings
from mono_depth_ros.training.data.rendered import HELD_OUT_SEEDS, Rendered
from mono_depth_ros.training.data.samples import Sample
from mono_depth_ros.training.export.files import export_float, export_run
from mono_depth_ros.training.hardware import first_process_first
from mono_depth_ros.training.losses import OPEN_WATER
from mono_depth_ros.training.networks.weights import load_weights
from mono_depth_ros.training.recipe import Recipe
from mono_depth_ros.training.validation import describe

OWN, REHEARSAL = "own", "rehearsal"
STEPS = 1500
REHEARSED_SCENES = 96  # shared among the kinds of place that the model is for
MAX_LOSS = 0.25  # the growth of REL elsewhere above which the command warns


def tuning_recipe(start: str) -> Recipe:
    """Return the recipe that goes on from a trained model with the user's frames."""
    base = load_weights(start)[1]
    if base.network.maps > OPEN_WATER:
        kinds = ["rooms", "flights", "dives"]
    else:
        kinds = ["dives"] if base.model_facts().void == "unknown" else ["rooms", "flights"]
    return dataclasses.replace(
        base,
        batch={OWN: 16, REHEARSAL: 16},
        scenes=dict.fromkeys(kinds, REHEARSED_SCENES // len(kinds)),
        steps=STEPS,
        learning_rate=3e-4,
        start=start,
        keep_statistics=True,  # those of a few scenes undo what was learnt, and spoil int8
        spliced_share=0.0,  # the aim is to know one scene through one lens
        widened_share=0.0,
        exports={f"{name}_tuned": precision for name, precision in base.exports.items()},
        facts={**base.facts, "description": f"{next(iter(base.exports))}, fine-tuned"},
    )


@contextmanager
def start_model(start: str) -> Iterator[Path]:
    """Yield the .tflite file of the weights to start from."""
    if start in shipped_models():
        yield shipped_models()[start]
        return
    with tempfile.TemporaryDirectory() as folder:
        export_float(*load_weights(start), path := Path(folder, "start.tflite"))
        yield path


def rehearsal(recipe: Recipe, model: Path, cache: Path) -> list[Sample]:
    """Return rendered images, each with `model`'s answer in place of its true depth."""
    samples: list[Sample] = []
    with first_process_first():
        for kind, count in recipe.scenes.items():
            rendered = Rendered(kind, tuple(range(count)), recipe.network.input, cache)
            samples += tqdm(rendered, f"rendering {kind}")
    return [
        Sample(sample.rgb, depth, sample.fx, scale_weight=1.0, underwater=sample.underwater)
        for sample, depth in zip(samples, _predictions(model, samples), strict=True)
    ]


def export_and_compare(
    recipe: Recipe, start: Path, folder: Path, held_out: Sequence[Sample], cache: Path
) -> None:
    """Export a finished run, and print what the file has gained here and lost elsewhere."""
    tuned = export_run(folder, folder)[0]
    before, after = _scores(start, held_out), _scores(tuned, held_out)
    print(f"On {len(held_out)} held-out frames:")
    print(f"  before  {describe(before)}\n  after   {describe(after)}")
    elsewhere = [
        sample
        for kind in recipe.scenes
        for sample in Rendered(kind, HELD_OUT_SEEDS, recipe.network.input, cache)
    ]
    was, now = _scores(start, elsewhere)["rel"], _scores(tuned, elsewhere)["rel"]
    print(
        f"Elsewhere, on {len(elsewhere)} rendered views that it never saw, REL went from "
        f"{was:.3f} to {now:.3f} ({now / was - 1:+.0%})."
    )
    if after["rel"] >= before["rel"]:
        print(f"It did not help: keep {recipe.start}, or record longer and check the poses.")
        return
    print(f"REL here fell by {1 - after['rel'] / before['rel']:.0%}. Use model:={tuned.resolve()}")
    if now > (1 + MAX_LOSS) * was:
        print("It has forgotten much: use it only in places like this one, or take fewer --steps.")


def _predictions(model: Path, samples: Sequence[Sample]) -> Iterator[np.ndarray]:
    """Yield a .tflite file's metres, through the node's pipeline."""
    pipeline = Pipeline(Settings(model=str(model), device="cpu", reject_blank=False))
    for sample in samples:
        camera = Camera.from_focal(sample.rgb.shape[1], sample.rgb.shape[0], sample.fx)
        metres = pipeline.process(sample.rgb, camera, scan=False).metres
        assert metres is not None  # only blank frames and relative models have none
        yield metres


def _scores(model: Path, samples: Sequence[Sample]) -> dict[str, float]:
    return score(zip(_predictions(model, samples), (s.depth for s in samples), strict=True))
