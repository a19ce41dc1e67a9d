"""Package description for both colcon and pip."""

from glob import glob
from xml.etree import ElementTree

from setuptools import find_packages, setup

NAME = "mono_depth_ros"
MANIFEST = ElementTree.parse("package.xml")
REPORTS = ["matplotlib>=3.6", "scipy>=1.10"]
BAGS = ["rosbags>=0.11.9", "lz4", "backports.zstd; python_version < '3.14'"]
VIDEO = ["av>=15"]
# ARM Linux has no embreex. There the renderer takes Open3D, which is too large for the demo.
ARM_LINUX = "sys_platform == 'linux' and platform_machine == 'aarch64'"
EMBREE = "embreex>=4.4; sys_platform != 'linux' or platform_machine == 'x86_64'"
RENDER = [EMBREE, f"open3d>=0.20; {ARM_LINUX}", "pillow", "trimesh"]
EVALUATE = [*REPORTS, *BAGS, *VIDEO, "h5py"]

setup(
    name=NAME,
    version=MANIFEST.findtext("version"),
    description=MANIFEST.findtext("description"),
    license="Apache-2.0 (most model weights saw non-commercial data: see models/LICENSE)",
    python_requires=">=3.10",
    packages=find_packages(include=[NAME, f"{NAME}.*"]),
    # mono_depth_ros/models links to models/, so one path finds them in a checkout and an install.
    package_data={
        NAME: [
            "py.typed",
            "models/*.tflite",
            "models/*.safetensors",
            "models/*.md",
            "models/LICENSE",
        ],
        f"{NAME}.training": ["recipes/*.yaml", "recipes/*.csv"],
        "": ["*.css", "*.html", "*.csv", "*.xml", "*.yaml"],
    },
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        (f"share/{NAME}/launch", glob("launch/*.launch.py")),
        (f"share/{NAME}/config", glob("config/*")),
    ],
    install_requires=[
        "numpy>=1.23.2",
        "opencv-python-headless>=4.5",
        "PyYAML",
        "smbus2",
        "tqdm",
        "ai-edge-litert; platform_machine != 'armv7l'",
        "tflite-runtime; platform_machine == 'armv7l'",
    ],
    extras_require={
        "video": VIDEO,
        "onnx": ["onnxruntime"],
        "evaluate": EVALUATE,
        "energy": REPORTS,
        "render": RENDER,
        "demo": [*EVALUATE, EMBREE, "pillow", "scikit-image>=0.22"],
        "train": [
            *EVALUATE,
            *RENDER,
            "ai-edge-quantizer",
            "litert-torch",
            "safetensors",
            "timm",
            "torch",
            "torchvision",
        ],
        "test": [*RENDER, "flatbuffers", "hypothesis", "pytest>=7"],
    },
    entry_points={
        "console_scripts": [
            f"depth_node = {NAME}.nodes.depth_main:main",
            f"power_node = {NAME}.nodes.power_main:main",
            f"replay_node = {NAME}.nodes.replay_main:main",
            f"mono_depth = {NAME}.cli.main:main",
        ]
    },
    zip_safe=False,
)
