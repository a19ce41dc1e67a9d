"""The diagnostic keys that programs read. Messages and the other keys are worded for people."""

# In the depth node's `output`. From the running count, the power node gets joules per frame.
FRAMES_PROCESSED = "frames processed"
TOPICS_READ = "topics read"

# In `scale`.
ANCHORED = "anchored"
SCALE_MEASURED = "measured"
SCALE_SOURCE = "source"

# In `motion`.
MOTION_POINTS = "points"

# In `pose`: where each pose came from, by its name in `Placement.sources`.
POSE_SOURCES = {
    "camera": "camera pose",
    "tilt": "tilt",
    "odometry": "odometry",
    "range": "range sensor pose",
    "points": "anchor points pose",
}


def latency(stage: str) -> str:
    """In `output`. Besides the pipeline's stages there are `messages`, `total` and `worst`."""
    return f"latency: {stage} (ms)"
