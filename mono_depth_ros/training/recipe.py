"""A recipe: the short YAML file that says which network learns from what, and how it ships."""

import dataclasses
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from mono_depth_ros.errors import InputError
from mono_depth_ros.perception.facts import ModelFacts
from mono_depth_ros.training.data.pasting import THINNEST_POLE
from mono_depth_ros.training.data.samples import FOCAL_EXPONENT, REFERENCE_FOCAL
from mono_depth_ros.training.losses import LOG_ERROR, OPEN_WATER, VOID
from mono_depth_ros.training.networks.network import MEAN, STD, Architecture

FORMAT = 1
RECIPES = Path(__file__).with_name("recipes")
PRECISIONS = ("float32", "int8", "int8_float_head", "int8_weights")


@dataclass(frozen=True)
class Recipe:
    """docs/training.md explains each key."""

    network: Architecture = field(default_factory=Architecture)
    batch: dict[str, int] = field(default_factory=lambda: {"nyu": 32})
    steps: int = 2000
    learning_rate: float = 1e-3
    seed: int = 0
    start: str = ""
    keep_statistics: bool = False
    restored_share: float = 0.0
    spliced_share: float = 0.0
    widened_share: float = 0.0
    pasted_share: float = 0.0
    thickest_pole: float = 0.16
    silted_share: float = 0.0
    outline_weight: float = 1.0
    scenes: dict[str, int] = field(default_factory=dict)
    teacher: str = "large"
    exports: dict[str, str] = field(default_factory=lambda: {"model": "float32"})
    facts: dict[str, Any] = field(default_factory=dict)
    format: int = FORMAT

    def __post_init__(self) -> None:
        counts = [self.steps, *self.batch.values()]
        if not all(type(count) is int and count > 0 for count in counts) or sum(counts[1:]) < 2:
            raise InputError("`steps` and `batch` take whole numbers above 0; a batch needs 2")
        if not all(type(count) is int and count > 0 for count in self.scenes.values()):
            raise InputError("`scenes` maps each rendered source to a whole number above 0")
        shares = [value for key, value in vars(self).items() if key.endswith("_share")]
        if not (0 < self.learning_rate < 1 and self.seed >= 0 and all(0 <= s <= 1 for s in shares)):
            raise InputError("keep `learning_rate` and the shares in 0..1, and `seed` from 0")
        if not self.outline_weight >= 1:
            raise InputError("`outline_weight` takes a number from 1 up")
        if not THINNEST_POLE <= self.thickest_pole <= 1:
            raise InputError(f"`thickest_pole` takes metres from {THINNEST_POLE} to 1")
        if self.keep_statistics not in (False, True) or (self.keep_statistics and not self.start):
            raise InputError("`keep_statistics` takes true or false, and true needs a `start`")
        if not self.exports or not set(self.exports.values()) <= set(PRECISIONS):
            raise InputError(f"`exports` maps each file's name to one of {', '.join(PRECISIONS)}")
        if self.format != FORMAT:
            raise InputError(f"format {self.format!r} is not {FORMAT}; upgrade mono_depth_ros")
        self.model_facts()

    def model_facts(self) -> ModelFacts:
        """Return what the exported files say about themselves."""
        (rows, columns), maps = self.network.input, self.network.maps
        return ModelFacts(
            output="log_depth",
            mean=(MEAN,) * 3,
            std=(STD,) * 3,
            focal=round(REFERENCE_FOCAL * (rows * columns) ** 0.5, 3),
            focal_exponent=FOCAL_EXPONENT,
            uncertainty_channel=LOG_ERROR if maps > LOG_ERROR else None,
            void_channel=VOID if maps > VOID else None,
            unknown_channel=OPEN_WATER if maps > OPEN_WATER else None,
            **self.facts,
        )

    def to_yaml(self) -> str:
        """Return text that `parse_recipe` reads back."""
        return yaml.safe_dump(dataclasses.asdict(self), sort_keys=False, default_flow_style=None)


def parse_recipe(text: str | bytes, origin: object) -> Recipe:
    """Read a recipe's text. `origin` names it in errors."""
    try:
        values = dict(yaml.safe_load(text))
        network: dict[str, Any] = {
            key: tuple(value) if isinstance(value, list) else value
            for key, value in values.get("network", {}).items()
        }
        values["network"] = Architecture(**network)
        if "learning_rate" in values:  # YAML reads 1e-3 as text
            values["learning_rate"] = float(values["learning_rate"])
        return Recipe(**values)
    except (yaml.YAMLError, InputError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"{origin}: {error}. docs/training.md lists a recipe's keys") from None


def load_recipe(name: str) -> Recipe:
    """Read a recipe file, or the recipe of a shipped model."""
    shipped = {
        export: path
        for path in sorted(RECIPES.glob("*.yaml"))
        for export in yaml.safe_load(path.read_bytes())["exports"]
    }
    path = shipped.get(name, Path(name))
    if not path.is_file():
        raise InputError(f"No recipe {name!r}. Give a YAML file, or one of {', '.join(shipped)}")
    return parse_recipe(path.read_bytes(), path)
