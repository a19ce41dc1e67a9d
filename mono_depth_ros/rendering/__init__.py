"""Ray-traced rooms, land and seabeds with exact depth, and simulated water for any RGB-D."""

from mono_depth_ros.rendering.cutouts import render_cutouts
from mono_depth_ros.rendering.dive import render_dive
from mono_depth_ros.rendering.flight import render_flight
from mono_depth_ros.rendering.lighting import Lamp, Light
from mono_depth_ros.rendering.materials import Material
from mono_depth_ros.rendering.meshes import Mesh, ball, box, floor, rod
from mono_depth_ros.rendering.patterns import pattern
from mono_depth_ros.rendering.scenes import KINDS, Scene, fingerprint, render_views
from mono_depth_ros.rendering.view import Shot, camera_pose
from mono_depth_ros.rendering.water import JERLOV, Water, random_water, silted, submerge
from mono_depth_ros.rendering.world import World

__all__ = [
    "JERLOV",
    "KINDS",
    "Lamp",
    "Light",
    "Material",
    "Mesh",
    "Scene",
    "Shot",
    "Water",
    "World",
    "ball",
    "box",
    "camera_pose",
    "fingerprint",
    "floor",
    "pattern",
    "random_water",
    "render_cutouts",
    "render_dive",
    "render_flight",
    "render_views",
    "rod",
    "silted",
    "submerge",
]
