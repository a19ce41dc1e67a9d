"""A run's folder: the plan in run.json, and a trace and a summary for each finished test."""

import json
import math
import random
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from mono_depth_ros.energy.results import Result
from mono_depth_ros.errors import InputError
from mono_depth_ros.files import replacing
from mono_depth_ros.outputs import OutputFolder

FORMAT = 1
PLAN = "run.json"


@dataclass(frozen=True)
class Plan:
    """Everything that must stay the same for tests to be comparable, and how many to run."""

    models: dict[str, str]
    """Each model's name, with its file's hash and what runs it."""
    images: str
    """How many there are, and a hash of their names and sizes."""
    images_from: str
    seconds: float
    idle_seconds: float
    pipeline: dict[str, Any]
    shunt_ohms: float
    rate: float
    seed: int
    repeats: int

    def order(self) -> list[str]:
        """The model of each test. A round holds every model once, so that slow drift, such as
        the board warming up, falls on all alike. More repeats only add rounds at the end."""
        draw = random.Random(self.seed).random  # The one method that every Python keeps stable.
        names = sorted(self.models)
        return [name for _ in range(self.repeats) for name in sorted(names, key=lambda _: draw())]


class Study:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @contextmanager
    def running(self, plan: Plan) -> Iterator[None]:
        """Start or resume the study, and keep a second run out of its folder."""
        with OutputFolder(self.folder, "energy run"):
            self._begin(plan)
            yield

    def _begin(self, plan: Plan) -> None:
        """Start the folder, or check that it holds an earlier part of the same study."""
        if (self.folder / PLAN).exists():
            earlier, wanted = asdict(self.plan()), asdict(plan)
            changed = [key for key in wanted if key != "repeats" and wanted[key] != earlier[key]]
            if changed:
                raise InputError(
                    f"{self.folder} holds a study with other {' and '.join(changed)} (see its "
                    f"{PLAN}). Repeat the first command to resume it, or change --out."
                )
            if plan.repeats <= earlier["repeats"]:
                return
        elif any(f.suffix != ".partial" for f in self.folder.glob("[!.]*")):
            raise InputError(f"{self.folder} holds other files and no {PLAN}. Change --out.")
        _write_json(self.folder / PLAN, {"format": FORMAT, **asdict(plan)})

    def plan(self) -> Plan:
        path = self.folder / PLAN
        if not path.exists():
            raise InputError(
                f"{self.folder} has no {PLAN}; expected the --out folder of 'mono_depth energy "
                "run', a CSV file with one test a row, or a trace."
            )
        with _stored(path) as fields:
            return Plan(**fields)

    def trace(self, number: int) -> Path:
        return self.folder / "tests" / f"{number:05}.csv"

    def is_done(self, number: int) -> bool:
        return self.trace(number).with_suffix(".json").exists()

    def save(self, number: int, result: Result) -> None:
        """Store a test's summary, which marks it as finished."""
        fields = {
            key: value
            for key, value in asdict(result).items()
            if key != "trace" and not (isinstance(value, float) and math.isnan(value))
        }
        _write_json(self.trace(number).with_suffix(".json"), {"format": FORMAT, **fields})

    def results(self) -> list[Result]:
        results = []
        for path in sorted(self.folder.glob("tests/[0-9]*.json")):
            with _stored(path) as fields:
                model, phases = str(fields.pop("model")), fields.pop("phases")
                spans = {name: (float(start), float(end)) for name, (start, end) in phases.items()}
                numbers = {key: float(value) for key, value in fields.items()}
                results.append(
                    Result(model, **numbers, trace=path.with_suffix(".csv"), phases=spans)
                )
        return results


def _write_json(path: Path, fields: dict[str, Any]) -> None:
    with replacing(path) as file:
        file.write(json.dumps(fields, indent=1).encode() + b"\n")


@contextmanager
def _stored(path: Path) -> Iterator[dict[str, Any]]:
    """A stored file's fields. A fault in using them is reported as damage to the file."""
    try:
        fields = json.loads(path.read_bytes())
        if (version := fields.pop("format")) > FORMAT:
            raise InputError(
                f"{path} has format {version}; this release reads up to {FORMAT}. "
                "Update mono_depth_ros."
            )
        yield fields
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        remedy = (
            "Restore it" if path.name == PLAN else "Delete it, and the study will redo the test"
        )
        raise InputError(f"{path} is damaged ({error}). {remedy}.") from None
