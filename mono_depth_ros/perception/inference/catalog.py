"""The shipped models, and the names of their Edge TPU builds."""

from pathlib import Path

from mono_depth_ros.errors import InputError

MODELS = Path(__file__).resolve().parents[2] / "models"  # In a checkout, a link to ../models.
COMPILED_SUFFIX = "_edgetpu.tflite"


def shipped_models() -> dict[str, Path]:
    """Each shipped model's name and file, sorted by name."""
    files = sorted(MODELS.glob("*.tflite"))
    return {file.stem: file for file in files if not file.name.endswith(COMPILED_SUFFIX)}


def find_model(model: str | Path) -> Path:
    """The file for a shipped name or a path."""
    shipped = shipped_models()
    path = shipped.get(str(model)) or Path(model).expanduser()
    if not path.is_file():
        raise InputError(
            f"model '{model}' is neither a file nor a shipped model. Give the path of a .tflite "
            f"or .onnx file, or one of: {', '.join(shipped) or f'(none in {MODELS})'}"
        )
    return path


def is_onnx(path: Path) -> bool:
    return path.suffix.lower() == ".onnx"


def compiled_path(path: Path) -> Path:
    """Where the Edge TPU build of a model belongs: beside it."""
    return path.with_name(path.stem + COMPILED_SUFFIX)


def uncompiled_path(path: Path) -> Path:
    """The model that an Edge TPU build was made from, or `path` itself."""
    if path.name.endswith(COMPILED_SUFFIX):
        return path.with_name(path.name.removesuffix(COMPILED_SUFFIX) + ".tflite")
    return path
