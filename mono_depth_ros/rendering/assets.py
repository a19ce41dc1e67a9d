"""Furniture, people and vehicles of true size, from Debian's `sweethome3d-furniture`."""

import os
import re
import zipfile
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path, PurePosixPath

import cv2
import numpy as np

from mono_depth_ros.files import replacing

# The libraries under CC0 or CC BY 3.0. Others may lie beside them, under other terms.
LIBRARIES = ("BlendSwap-CC-0", "BlendSwap-CC-BY", "KatorLegaz", "Reallusion", "Scopia")
FOLDER_VARIABLE = "MONO_DEPTH_FURNITURE"
TEXTURE_SIDE = 128
_DEBIAN_FOLDER = "/usr/share/sweethome3d/furniture"
_CACHE_VERSION = 1
_Y_UP_TO_Z_UP = np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]])


@dataclass(frozen=True)
class Entry:
    """One model in a library's catalogue."""

    library: Path
    path: str
    name: str  # "category/name", in lower case
    size: tuple[float, float, float]  # width, depth and height in metres
    elevation: float  # of its underside, for things that hang on a wall
    rotation: str


@dataclass(frozen=True)
class Model:
    """Triangles that stand on the origin, with Z up and their front toward -Y."""

    corners: np.ndarray  # n x 3 x 3 metres
    normals: np.ndarray  # n x 3 x 3
    uv: np.ndarray  # n x 3 x 2
    parts: np.ndarray  # n indices into `colours`, `glassy` and `texture_of`
    colours: np.ndarray  # 8-bit RGB
    glassy: np.ndarray
    texture_of: np.ndarray  # indices into `textures`, or -1
    textures: np.ndarray  # m x side x side x 3, 8-bit RGB


def installed() -> tuple[Path, ...]:
    """The library files on this machine."""
    folder = Path(os.environ.get(FOLDER_VARIABLE, _DEBIAN_FOLDER))
    return tuple(path for name in LIBRARIES if (path := folder / f"{name}.sh3f").is_file())


@cache
def catalogue(library: Path) -> list[Entry]:
    """Every model of one library."""
    with zipfile.ZipFile(library) as archive:
        text = archive.read("PluginFurnitureCatalog.properties").decode("latin-1")
    table = dict(re.findall(r"^(\w+#\d+)=(.*?)\r?$", text, re.MULTILINE))
    return [
        Entry(
            library,
            table[f"model#{n}"].lstrip("/"),
            f"{table[f'category#{n}']}/{table[f'name#{n}']}".lower(),
            (
                float(table[f"width#{n}"]) / 100,
                float(table[f"depth#{n}"]) / 100,
                float(table[f"height#{n}"]) / 100,
            ),
            float(table.get(f"elevation#{n}", 0)) / 100,
            table.get(f"modelRotation#{n}", "1 0 0 0 1 0 0 0 1"),
        )
        for n in re.findall(r"^name#(\d+)=", text, re.MULTILINE)
    ]


@cache
def matching(libraries: tuple[Path, ...], pattern: str) -> list[Entry]:
    """The models whose "category/name" ends in this regular expression."""
    wanted = re.compile(f"(^|/)({pattern})$")
    return [e for library in libraries for e in catalogue(library) if wanted.search(e.name)]


def _simplify(corners: np.ndarray, budget: int) -> tuple[np.ndarray, np.ndarray]:
    """Merge corners on ever coarser grids. Returns triangles, and which of the old they are."""
    kept = np.arange(len(corners))
    cell = float(np.ptp(corners, axis=(0, 1)).max()) / 400
    merged, points = corners, corners.reshape(-1, 3)
    while len(kept) > budget:
        keys = np.floor((points - points.min(0)) / cell).astype(np.int64) @ [1 << 20, 1 << 10, 1]
        group = np.unique(keys, return_inverse=True)[1]
        sums = np.stack([np.bincount(group, axis) for axis in points.T], 1)
        means = sums / np.bincount(group)[:, None]
        faces = group.reshape(-1, 3)
        ordered = np.sort(faces, 1)
        whole = np.flatnonzero((np.diff(ordered) > 0).all(1))
        kept = whole[np.unique(ordered[whole] @ [1 << 42, 1 << 21, 1], return_index=True)[1]]
        merged = means[faces[kept]]
        cell *= 1.4
    return merged, kept


def _texture(image: object) -> np.ndarray:
    """A PIL image as a square, with its mean colour where it is transparent."""
    rgba = np.array(image.convert("RGBA"))  # type: ignore[attr-defined]
    clear = rgba[..., 3] < 128
    if clear.any() and not clear.all():
        rgba[clear] = rgba[~clear].mean(0)
    return cv2.resize(rgba[::-1, :, :3], (TEXTURE_SIDE,) * 2, interpolation=cv2.INTER_AREA)


def _parse(entry: Entry) -> Model:
    import PIL  # noqa: F401  (without it trimesh leaves textures out, and says nothing)
    import trimesh

    folder = PurePosixPath(entry.path).parent
    with zipfile.ZipFile(entry.library) as archive:
        resolver = trimesh.resolvers.ZipResolver(
            {
                str(PurePosixPath(name).relative_to(folder)): archive.open(name)
                for name in archive.namelist()
                if name.startswith(f"{folder}/") and not name.endswith(("/", ".obj"))
            }
        )
        with archive.open(entry.path) as file:
            meshes = trimesh.exchange.obj.load_obj(file, resolver=resolver)["geometry"].values()
    corners, normals, uv, parts, colours, glassy, texture_of = [], [], [], [], [], [], []
    textures: list[np.ndarray] = []
    for part, mesh in enumerate(meshes):
        faces = trimesh.geometry.triangulate_quads(mesh["faces"])
        material = getattr(mesh.get("visual"), "material", None)
        mapping = getattr(mesh.get("visual"), "uv", None)
        image = getattr(material, "image", None)
        textured = mapping is not None and image is not None and min(image.size) > 2
        corners.append(mesh["vertices"][faces])
        normals.append(mesh.get("vertex_normals", 0 * mesh["vertices"])[faces])
        uv.append(mapping[faces][..., :2] if textured else np.zeros((len(faces), 3, 2)))  # type: ignore[index]
        parts.append(np.full(len(faces), part))
        colours.append(getattr(material, "diffuse", (200, 200, 200))[:3])
        glassy.append(float(np.ravel(getattr(material, "kwargs", {}).get("d", 1))[0]) < 0.9)
        texture_of.append(len(textures) if textured else -1)
        if textured:
            textures.append(_texture(image))
    turn = _Y_UP_TO_Z_UP @ np.array(entry.rotation.split(), float).reshape(3, 3)
    points = np.concatenate(corners) @ turn.T
    points -= points.min((0, 1))
    points = (points / np.maximum(points.max((0, 1)), 1e-9) - [0.5, 0.5, 0]) * entry.size
    points, kept = _simplify(points, 1500 if max(entry.size) < 0.45 else 7000)
    return Model(
        points.astype(np.float32),
        (np.concatenate(normals)[kept] @ turn.T).astype(np.float32),
        np.concatenate(uv)[kept].astype(np.float32),
        np.concatenate(parts)[kept].astype(np.int32),
        np.array(colours, np.uint8),
        np.array(glassy),
        np.array(texture_of),
        np.array(textures, np.uint8).reshape(-1, TEXTURE_SIDE, TEXTURE_SIDE, 3),
    )


@lru_cache(maxsize=1024)
def load(entry: Entry) -> Model:
    """A model, parsed once and then kept in the user's cache folder."""
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    library = f"{entry.library.stem}-{entry.library.stat().st_size}-{_CACHE_VERSION}"
    stem = re.sub(r"\W", "_", f"{entry.path} {entry.size}")
    path = home / "mono_depth_ros" / "furniture" / library / f"{stem}.npz"
    if not path.is_file():
        with replacing(path) as file:
            np.savez(file, **vars(_parse(entry)))
    with np.load(path) as arrays:
        return Model(**arrays)
