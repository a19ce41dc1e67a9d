"""Picks things to put in a scene: installed models where there are any, else built ones."""

from collections.abc import Callable

import numpy as np

from mono_depth_ros.rendering import assets
from mono_depth_ros.rendering.materials import CLOTHS, WOODS, Material, finish, tint
from mono_depth_ros.rendering.meshes import Mesh

Builder = Callable[[np.random.Generator], Mesh]
_DARK_GLASS = Material((45, 52, 58), gloss=1, grain=0)


def dress(rng: np.random.Generator, entry: assets.Entry) -> Mesh:
    """A model in its own materials, or at times with the largest plain one changed."""
    model = assets.load(entry)
    textures = list(model.textures)
    materials = []
    for colour, glassy, number in zip(model.colours, model.glassy, model.texture_of, strict=True):
        if number >= 0:
            materials.append(Material(tint(rng, [(124, 124, 124)], 0.07), textures[number], 0))
        elif glassy and entry.name.startswith("vehicles"):
            materials.append(_DARK_GLASS)
        else:
            # Real paint is neither as black nor as pure as a modeller's.
            muted = 25 + 0.68 * colour + 0.15 * colour.mean()
            materials.append(Material(muted, grain=0.015, gloss=rng.random() ** 2))
    largest = int(np.bincount(model.parts).argmax())
    if any(word in entry.name for word in ("sofa", "couch", "armchair", "bed")):
        if rng.random() < 0.6:
            materials[largest] = finish(rng, CLOTHS, "speckle speckle stripes ornament", 0.7)
    elif entry.name.startswith(("living", "office", "bedroom")) and rng.random() < 0.3:
        materials[largest] = finish(rng, WOODS, "wood", gloss=0.4)
    return Mesh(model.corners, materials, model.parts, model.normals, model.uv)


class Props:
    """A scene's supply of things. Models are used until they have spent `budget` triangles."""

    def __init__(self, rng: np.random.Generator, budget: int, models: bool = True) -> None:
        self._rng, self._budget = rng, budget
        self._libraries = assets.installed() if models else ()

    def allow(self, triangles: int) -> None:
        """Leave room for at least this many more triangles."""
        self._budget = max(self._budget, triangles)

    def model(self, names: str, copies: int = 1) -> Mesh | None:
        """A model whose name matches this regular expression, if there is one to be had."""
        entries = assets.matching(self._libraries, names)
        if not entries or self._budget <= 0:
            return None
        mesh = dress(self._rng, entries[self._rng.integers(len(entries))])
        if len(mesh.parts) * copies > self._budget + 5000:
            return None
        self._budget -= len(mesh.parts) * copies
        return mesh

    def get(self, names: str, build: Builder, odds: float = 0.7, copies: int = 1) -> Mesh:
        """A model, with these odds, or else a built thing of its kind."""
        mesh = self.model(names, copies) if self._rng.random() < odds else None
        return mesh or build(self._rng)
