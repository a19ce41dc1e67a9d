"""The paper's study: the networks of its Table 6, and the comparisons of Tables 1, 3 and 4.

recipes/table6.csv holds figures from Papa et al. 2023, doi:10.3390/s23042223 (CC BY 4.0).
"""

import dataclasses
from pathlib import Path

from tqdm import tqdm

from mono_depth_ros.tables import read_table
from mono_depth_ros.training.export.files import export_float
from mono_depth_ros.training.networks.decoders import PAPER_BLOCKS
from mono_depth_ros.training.networks.network import Architecture, DepthNetwork
from mono_depth_ros.training.recipe import RECIPES, Recipe

SIZE_PAIRS = (
    ((192, 256), (192, 256)),
    ((192, 256), (96, 128)),
    ((192, 256), (48, 64)),
    ((96, 128), (96, 128)),
)
STUDY_STEPS = 150


def name_of(shape: Architecture) -> str:
    """Return a file name such as s75_TDSConv2D256_96_48."""
    return f"{shape.encoder}_{shape.decoder}{shape.width}_{shape.input[0]}_{shape.output[0]}"


def comparison_recipes() -> dict[str, Recipe]:
    """Return the networks of Tables 1, 3 and 4 that have ImageNet weights, on an equal budget."""
    shapes = [Architecture(encoder) for encoder in ("b0", "v1", "v2", "s", "l")]
    for encoder in ("s75", "lmin"):
        shapes += [Architecture(encoder, block) for block in PAPER_BLOCKS]
        shapes += [Architecture(encoder, input=big, output=small) for big, small in SIZE_PAIRS]
    return {
        name_of(shape): Recipe(
            shape,
            {"nyu": 16},
            STUDY_STEPS,
            learning_rate=2e-3,
            exports={name_of(shape): "float32"},
        )
        for shape in shapes
    }


@dataclasses.dataclass(frozen=True)
class PaperRow:
    """A network of Table 6, with the paper's speed on a Coral Dev Board's CPU."""

    number: int
    shape: Architecture
    fps: float
    mflops: float


def table6() -> list[PaperRow]:
    """Return the 34 rows."""

    def size(text: str) -> tuple[int, int]:
        rows, columns = text.split("x")
        return int(rows), int(columns)

    columns = ["row", "encoder", "decoder", "width", "input", "output", "fps", "mflops"]
    return [
        PaperRow(
            int(row.number("row")),
            Architecture(
                row.text("encoder"),
                row.text("decoder"),
                size(row.text("input")),
                size(row.text("output")),
                int(row.number("width")),
                pretrained=False,
            ),
            row.number("fps"),
            row.number("mflops"),
        )
        for row in read_table(RECIPES / "table6.csv", columns)
    ]


def parameters(network: DepthNetwork) -> int:
    """Return the number of weights in the exported part."""
    weights = [*network.encoder.parameters(), *network.decoder.parameters()]
    return sum(weight.numel() for weight in weights)


def export_table6(folder: Path) -> list[tuple[PaperRow, Path, int]]:
    """Export each row with random weights, unless `folder` has it; add its parameters."""
    rows = []
    for row in tqdm(table6(), "Table 6"):
        network, path = DepthNetwork(row.shape).eval(), folder / f"{name_of(row.shape)}.tflite"
        if not path.exists():
            export_float(network, Recipe(row.shape), path)
        rows.append((row, path, parameters(network)))
    return rows
