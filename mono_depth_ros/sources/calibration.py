"""Reads a camera's calibration from the YAML file that ROS's camera_calibration writes."""

from pathlib import Path
from typing import Any

import yaml

from mono_depth_ros.errors import InputError
from mono_depth_ros.perception.camera import Camera
from mono_depth_ros.perception.imaging.pixels import MAX_SIDE

MAX_BYTES = 1 << 16
# Each field's name in that file, and in what `ros2 topic echo` prints of a CameraInfo.
_WIDTH, _HEIGHT = ("image_width", "width"), ("image_height", "height")
_K, _D, _P = ("camera_matrix", "k"), ("distortion_coefficients", "d"), ("projection_matrix", "p")
_ROI = ("x_offset", "y_offset", "width", "height")


def read_camera(path: Path) -> Camera:
    """The camera of the raw images that the file was made for."""
    try:
        with path.expanduser().open("rb") as file:
            text = file.read(MAX_BYTES + 1)
        if len(text) > MAX_BYTES:
            raise ValueError(f"it is over {MAX_BYTES >> 10} kB")
        # This loader leaves every value as text and ignores tags, such as OpenCV's on a matrix.
        document = next(yaml.load_all(text.replace(b"%YAML:", b"#"), yaml.BaseLoader), None)
        if not isinstance(document, dict):
            raise ValueError("it holds no named fields")
        return _camera({name.lower(): value for name, value in document.items()})
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; give a calibration's YAML file") from None
    except (yaml.YAMLError, ValueError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(
            f"{path} is not a ROS camera calibration ({' '.join(str(error).split())[:200]}). "
            "Expected image_width, image_height, camera_matrix and distortion_coefficients, as "
            "camera_calibration writes them"
        ) from None


def _camera(fields: dict[str, Any]) -> Camera:
    width, height = (int(_field(fields, names)) for names in (_WIDTH, _HEIGHT))
    roi = fields.get("roi", {})
    x, y, roi_width, roi_height = (int(roi.get(name, 0)) for name in _ROI)
    binning = int(fields.get("binning_x", 0)), int(fields.get("binning_y", 0))
    if not all(
        0 <= n <= 4 * MAX_SIDE for n in (width, height, x, y, roi_width, roi_height, *binning)
    ):
        raise ValueError("its size, binning or ROI is out of range")
    k, d, p = _numbers(_field(fields, _K)), *(_numbers(_field(fields, n, [])) for n in (_D, _P))
    model = fields.get("distortion_model", "plumb_bob").strip()
    return Camera.from_info(width, height, k, d, p, model, binning, (x, y, roi_width, roi_height))


def _field(fields: dict[str, Any], names: tuple[str, str], default: Any = None) -> Any:
    value = fields.get(names[0], fields.get(names[1], default))
    if value is None:
        raise ValueError(f"it has no {names[0]}")
    return value


def _numbers(matrix: Any) -> list[float]:
    values = matrix.get("data") if isinstance(matrix, dict) else matrix
    if not isinstance(values, list):
        raise ValueError("a matrix has no list of numbers")
    return [float(value) for value in values]
