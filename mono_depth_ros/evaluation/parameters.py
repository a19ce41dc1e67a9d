"""The pipeline's settings, from a ROS parameter file and from NAME=VALUE pairs."""

import dataclasses
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import yaml

from mono_depth_ros.errors import InputError
from mono_depth_ros.perception.declared import Spec
from mono_depth_ros.perception.settings import Settings

NODE = "/mono_depth"
MAX_BYTES = 256 << 10
_MAX_NESTING = 32
_MAX_NAME = 255  # ROS's limit on a node's name with its namespace.
_LISTED = 20
_TYPO = 0.85  # How alike two names are if one is the other misspelt.
_OF_EVERY_NODE = ("use_sim_time", "qos_overrides", "start_type_description_service")
Blocks = dict[str, dict[str, yaml.Node]]


@dataclasses.dataclass
class Parameters:
    """Keywords for `Settings`, the node's `frame_id`, their file, and what in it was not used."""

    values: dict[str, Any] = dataclasses.field(default_factory=dict)
    frame_id: str = ""
    path: Path | None = None
    warnings: list[str] = dataclasses.field(default_factory=list)

    def source_choices(self, fov: float | None = None, **overrides: Any) -> dict[str, Any]:
        """The keywords of `open_source` that place the camera as the node would."""
        values = self.values | overrides
        if fov is not None:
            values["horizontal_fov_deg"] = fov
        return {
            "settings": Settings(**values),
            "fov_given": "horizontal_fov_deg" in values,
            "frame_id": self.frame_id,
        }


def read_parameters(
    file: str | Path | None,
    pairs: Sequence[str] = (),
    node: str = "",
    declared: Sequence[Spec] = (),
) -> Parameters:
    """Read what ROS would give the node, and then the pairs.

    `file` is a path or a shipped file's name. `declared` lists all the node's parameters, also
    those that are no settings of the pipeline.
    """
    defaults = {spec.name: spec.default for spec in Settings.specs()}
    found = Parameters()
    if file:
        found.path = find_parameter_file(file)
        _read_file(found, found.path, node, defaults, [spec.name for spec in declared])
    for pair in pairs:
        name, _, text = (part.strip() for part in pair.partition("="))
        if name not in defaults or "=" not in pair:
            choices = get_close_matches(name, defaults) or defaults
            raise InputError(f"--set {pair}: expected NAME=VALUE. Try: {', '.join(choices)}.")
        with _yaml_errors(f"--set {pair}"):
            value = _compose(text)
            found.values[name] = "" if value is None else _value(value, defaults[name])
    return found


def find_parameter_file(file: str | Path) -> Path:
    """Return a shipped file by its name, or else the user's own, as the launch file does."""
    package = Path(__file__).resolve().parents[1]
    installed = [prefix / "share" / package.name / "config" for prefix in package.parents]
    for folder in [package.parent / "config", *installed]:
        if str(file).isidentifier() and (shipped := folder / f"{file}.yaml").is_file():
            return shipped
    if not (path := Path(file).expanduser()).is_file():
        raise InputError(f"--params {file} does not exist. Give a file, or drone, ground or rov.")
    return path


def matches(pattern: str, node: str) -> bool:
    """ROS's rule for a block's name: `*` stands for one part of a name, and `**` for any number."""
    parts = node.strip("/").split("/")
    ends = {0}  # How many parts the pattern so far can account for.
    for word in pattern.strip("/").split("/"):
        if word == "**" and ends:
            ends = set(range(min(ends), len(parts) + 1))
        else:
            ends = {end + 1 for end in ends if end < len(parts) and word in ("*", parts[end])}
    return len(parts) in ends


def _read_file(
    found: Parameters, path: Path, node: str, defaults: dict[str, Any], others: Collection[str]
) -> None:
    with path.open("rb") as file:
        text = file.read(MAX_BYTES + 1)
    if len(text) > MAX_BYTES:
        raise InputError(f"{path} is over {MAX_BYTES >> 10} kB. Give the node's parameter file.")
    with _yaml_errors(path):
        blocks: Blocks = {}
        _collect(_compose(text), "", blocks)
        if not blocks:
            raise InputError(f"{path} has no ros__parameters. Give the node's parameter file.")
        chosen = _choose_node(blocks, node, path, defaults)
        for pattern, block in blocks.items():
            if not matches(pattern, chosen):
                if not node and matches(f"/**{NODE}", pattern):
                    found.warnings.append(
                        f"{path} was read for {chosen}, so its block {pattern} was not used. "
                        "Name another node with --node."
                    )
                continue
            found.values |= {n: _value(v, defaults[n]) for n, v in block.items() if n in defaults}
            if "frame_id" in block:
                found.frame_id = str(_value(block["frame_id"], ""))
            known = list({*defaults, *others, *_OF_EVERY_NODE})
            if unknown := _unknown(block, known, shared=pattern.endswith("*")):
                found.warnings.append(
                    f"{path} sets what {chosen} has no parameter for: {', '.join(unknown)}."
                )


def _choose_node(blocks: Blocks, asked: str, path: Path, settings: Collection[str]) -> str:
    """Return the node that was asked for, or else the only depth node that the file can mean."""
    named = [pattern for pattern in blocks if not pattern.endswith("*")]
    if asked:
        candidates = ["/" + asked.strip("/")]
    elif any(matches(pattern, NODE) for pattern in named):
        candidates = [NODE]
    else:
        candidates = [pattern for pattern in named if pattern.endswith(NODE)]
        candidates = [name for name in candidates if "*" not in name] or candidates
        # A node can be renamed. Its block then shows by what it sets.
        candidates = candidates or [
            pattern
            for pattern in named
            if 2 * sum(name in settings for name in blocks[pattern]) >= len(blocks[pattern])
        ]
    node = candidates[0] if candidates else NODE
    if len(candidates) > 1 or not any(matches(pattern, node) for pattern in blocks):
        problem = "several depth nodes" if len(candidates) > 1 else f"no block for {node}"
        raise InputError(
            f"{path} has {problem}. Give the node's full name with --node. The file's blocks are "
            f"for: {', '.join(list(blocks)[:_LISTED])}."
        )
    return node


def _unknown(block: Collection[str], known: list[str], shared: bool) -> list[str]:
    """Name the keys that the node ignores. Of a block for many nodes, only what looks misspelt."""
    unknown: list[str] = []
    for name in block:
        if name in known or len(unknown) == _LISTED:
            continue
        alike = get_close_matches(name[:_MAX_NAME], known, 1, _TYPO if shared else 0.6)
        if alike or not shared:
            unknown.append(f"{name} (did you mean {alike[0]}?)" if alike else name)
    return unknown


def _collect(tree: yaml.Node | None, name: str, blocks: Blocks) -> None:
    """Gather blocks by node name. Nested keys are namespaces, and a repeated name adds to it."""
    for key, value in _entries(tree):
        if key == "ros__parameters":
            blocks.setdefault(name or "/", {}).update(_entries(value))
        elif len(name) + len(key) < _MAX_NAME:
            _collect(value, f"{name}/{key.strip('/')}", blocks)


def _entries(tree: yaml.Node | None) -> list[tuple[str, yaml.Node]]:
    pairs = tree.value if isinstance(tree, yaml.MappingNode) else []
    return [(key.value, value) for key, value in pairs if isinstance(key, yaml.ScalarNode)]


def _compose(text: str | bytes) -> yaml.Node | None:
    nesting = 0
    for event in yaml.parse(text, yaml.SafeLoader):
        nesting += isinstance(event, yaml.CollectionStartEvent)
        nesting -= isinstance(event, yaml.CollectionEndEvent)
        if isinstance(event, yaml.AliasEvent):
            raise yaml.YAMLError(f"ROS reads no alias such as *{event.anchor}; write the value out")
        if nesting > _MAX_NESTING:
            raise yaml.YAMLError(f"it is nested more than {_MAX_NESTING} deep")
    return yaml.compose(text, yaml.SafeLoader)


def _value(tree: yaml.Node, default: Any) -> Any:
    if isinstance(tree, yaml.SequenceNode):
        item_default = default[0] if isinstance(default, tuple) else None
        return [_value(item, item_default) for item in tree.value]
    if isinstance(default, float) and isinstance(tree, yaml.ScalarNode) and not tree.style:
        with suppress(ValueError):
            return float(tree.value)  # To ROS 1e-3 is a number, and to PyYAML it is text.
    try:
        return yaml.SafeLoader("").construct_document(tree)
    except (ValueError, LookupError, AttributeError, TypeError, OverflowError):
        raise yaml.YAMLError(f"a value cannot be read{tree.start_mark}") from None


@contextmanager
def _yaml_errors(origin: object) -> Iterator[None]:
    try:
        yield
    except (yaml.YAMLError, ValueError, OverflowError) as error:
        raise InputError(f"{origin} is not valid YAML: {error}") from None
