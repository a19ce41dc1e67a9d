"""The time of `large` beside that of Depth Anything V2 Small's architecture, on one thread.

That network has random weights here, which take as long. Run this in the training environment.
"""

import argparse

import torch
from transformers import DepthAnythingConfig, DepthAnythingForDepthEstimation

from mono_depth_ros.perception.inference.model import Model
from mono_depth_ros.profiling import median_times, pattern
from mono_depth_ros.reporting import text_table

USUAL_INPUT = (518, 686)  # rows and columns that its own preprocessing makes of a 4:3 image


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=10)
    args = parser.parse_args()
    torch.set_num_threads(1)
    other = torch.inference_mode()(DepthAnythingForDepthEstimation(DepthAnythingConfig()).eval())
    large, pixels = Model("large", "cpu"), torch.randn(1, 3, *USUAL_INPUT)
    rgb = pattern(large.input_size)
    jobs = {
        "large, in LiteRT": lambda: large.invoke(rgb),
        "Depth Anything V2 Small, in PyTorch": lambda: other(pixels),
    }
    times = median_times(jobs, args.seconds)
    rows = [(name, f"{t * 1e3:.0f}", f"{t / min(times.values()):.1f}") for name, t in times.items()]
    print(text_table(("network", "ms", "ratio"), rows))


if __name__ == "__main__":
    main()
