"""Names for the files that a command writes, so that no result replaces an input or another."""

from collections.abc import Sequence
from pathlib import Path

from mono_depth_ros.errors import InputError


class OutputFolder:
    """A folder for results named after `inputs`. Those of an earlier run are replaced."""

    def __init__(self, folder: Path, inputs: Sequence[Path]) -> None:
        stems: dict[str, Path] = {}
        for path in inputs:
            if (other := stems.setdefault(path.stem, path)) != path:
                raise InputError(
                    f"{other} and {path} would give results of the same name; rename one, or run "
                    "them into different folders"
                )
        self._folder = folder.expanduser()
        self._homes = {home for p in inputs for home in (p.parent.resolve(), p.resolve().parent)}
        self._written: set[str] = set()

    def write(self, name: str, data: bytes) -> None:
        """Write one file; `name` may begin with a subfolder."""
        path = self._folder / name
        if name in self._written:
            raise InputError(f"two inputs give {path}; rename one")
        if path.exists() and path.resolve().parent in self._homes:
            raise InputError(f"{path} lies among the inputs and is kept; choose another --out")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
        self._written.add(name)
