"""What a model's numbers mean: YAML inside a .tflite file, or beside any model."""

import dataclasses
import io
import math
import os
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from mono_depth_ros.errors import InputError
from mono_depth_ros.files import replacing

FORMAT = 1
MEMBER = "mono_depth.yaml"
MAX_BYTES = 16_384
MAX_INPUT = 4096
OUTPUTS = ("log_depth", "depth", "inverse_depth", "relative_depth", "relative_inverse_depth")
VOIDS = ("far", "unknown")


@dataclasses.dataclass(frozen=True)
class ModelFacts:
    """The keys of a model's YAML; docs/custom-models.md explains each."""

    output: str
    mean: tuple[float, ...]
    std: tuple[float, ...]
    description: str = ""
    uncertainty_channel: int | None = None
    void_channel: int | None = None
    void: str = "far"
    min_depth: float = 0.1
    max_depth: float = 100.0
    focal: float | None = None
    focal_exponent: float = 1.0
    scale_error: float = 0.0
    format: int = FORMAT
    unknown_channel: int | None = None
    output_tensor: int | str | None = None
    input_size: tuple[int, int] | None = None

    def __post_init__(self) -> None:
        for name in ("mean", "std"):
            value = getattr(self, name)
            values = value if isinstance(value, list | tuple) else [value] * 3
            self._expect(name, len(values) == 3 and all(map(_is_number, values)), "three numbers")
            object.__setattr__(self, name, tuple(map(float, values)))
        for name in ("min_depth", "max_depth", "focal", "focal_exponent", "scale_error"):
            value = getattr(self, name)
            if name != "focal" or value is not None:
                self._expect(name, _is_number(value) and value >= 0, "a number, 0 or more")
                object.__setattr__(self, name, float(value))
        for name in ("uncertainty_channel", "void_channel", "unknown_channel"):
            value = getattr(self, name)
            self._expect(name, value is None or (type(value) is int and value > 0), "1 or more")
        choice = self.output_tensor
        named = choice is None or isinstance(choice, str) or (type(choice) is int and choice >= 0)
        self._expect("output_tensor", named, "an output's name, or its number from 0")
        if self.input_size is not None:
            sides = self.input_size if isinstance(self.input_size, list | tuple) else ()
            fits = len(sides) == 2 and all(type(n) is int and 1 < n <= MAX_INPUT for n in sides)
            self._expect("input_size", fits, f"[width, height], each 2 to {MAX_INPUT}")
            object.__setattr__(self, "input_size", tuple(sides))
        self._expect("description", isinstance(self.description, str), "a line of text")
        self._expect("std", min(self.std) > 0, "numbers above 0")
        self._expect("output", self.output in OUTPUTS, "one of " + ", ".join(OUTPUTS))
        self._expect("void", self.void in VOIDS, " or ".join(VOIDS))
        self._expect("max_depth", self.max_depth > self.min_depth, "more than min_depth")
        self._expect("focal", self.focal is None or self.focal >= 1, "a focal length in pixels")
        self._expect("focal_exponent", self.focal_exponent <= 2, "0 to 2")

    @property
    def metric(self) -> bool:
        """Whether the output is in metres without an anchor."""
        return not self.output.startswith("relative")

    def _expect(self, name: str, holds: bool, expected: str) -> None:
        if not holds:
            raise InputError(f"`{name}` is {getattr(self, name)!r}; expected {expected}")


def read_facts(path: str | Path) -> ModelFacts:
    """Read a model's facts. A YAML file beside it wins over the embedded one."""
    path = Path(path)
    beside = (path.with_suffix(".yaml"), path.with_suffix(".yml"), Path(f"{path}.yaml"))
    source = next((file for file in beside if file.is_file()), path)
    with source.open("rb") as stream:
        text = _embedded(stream.read()) if source == path else stream.read(MAX_BYTES + 1)
    if text is None:
        raise InputError(
            f"{path} does not say what its output means. Write {beside[0].name} beside it, with "
            "`output`, `mean` and `std` (docs/custom-models.md), or copy it again if it was cut off"
        )
    try:
        return _parse(text)
    except (InputError, ValueError) as error:  # Python will not print a number that is too long.
        raise InputError(f"{source}: {error}. See docs/custom-models.md") from None


def embed_facts(path: str | Path, facts: ModelFacts) -> None:
    """Store the facts in a zip at the end of a .tflite file, replacing earlier ones."""
    if Path(path).suffix.lower() == ".onnx":
        raise InputError(f"{path} would no longer load; keep an ONNX model's YAML beside it")
    data, members = Path(path).read_bytes(), {}
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as old:
            members = {name: old.read(name) for name in old.namelist()}
            data = data[: min((info.header_offset for info in old.infolist()), default=len(data))]
    values = {key: value for key, value in dataclasses.asdict(facts).items() if value is not None}
    members[MEMBER] = yaml.safe_dump(values, sort_keys=False, default_flow_style=None).encode()
    buffer = io.BytesIO(data)
    buffer.seek(0, io.SEEK_END)
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content)  # Undated, so exports are repeatable.
    target = Path(path).resolve()
    with replacing(target) as file:
        os.fchmod(file.fileno(), target.stat().st_mode)
        file.write(buffer.getvalue())


def _embedded(model: bytes) -> bytes | None:
    # A damaged zip raises errors of a dozen kinds. Other methods would unpack a bomb whole.
    with suppress(Exception), zipfile.ZipFile(io.BytesIO(model)) as archive:
        if archive.getinfo(MEMBER).compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            return archive.open(MEMBER).read(MAX_BYTES + 1)
    return None


def _parse(text: bytes) -> ModelFacts:
    if len(text) > MAX_BYTES:
        raise InputError(f"the YAML is over the limit of {MAX_BYTES} bytes")
    try:
        values = yaml.safe_load(text)
    except Exception as error:  # A wrong tag, as in `!!bool 3`, gives no YAMLError.
        raise InputError(f"not valid YAML: {error}") from None
    if not isinstance(values, dict):
        raise InputError("expected lines of `key: value`")
    if not all(map(_is_flat, values.values())):
        raise InputError("a value is nested; expected text, a number or a list of numbers")
    if values.get("format", FORMAT) != FORMAT:
        raise InputError(f"format {values['format']!r} is not {FORMAT}; upgrade mono_depth_ros")
    known = [field.name for field in dataclasses.fields(ModelFacts)]
    if unknown := [key for key in values if key not in known]:
        raise InputError(f"unknown key {unknown[0]!r}; the keys are {', '.join(known)}")
    if missing := [key for key in ("output", "mean", "std") if key not in values]:
        raise InputError(f"`{missing[0]}` is missing; `output`, `mean` and `std` are required")
    return ModelFacts(**values)


def _is_flat(value: Any) -> bool:
    items = value if isinstance(value, list) else [value]
    return not any(isinstance(item, list | dict | tuple) for item in items)


def _is_number(value: Any) -> bool:
    number = isinstance(value, int | float) and not isinstance(value, bool)
    return number and abs(value) < 1e9 and math.isfinite(value)
