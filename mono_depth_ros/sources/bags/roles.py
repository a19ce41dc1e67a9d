"""Gives each topic of a bag its role, and says what had to be left out."""

import dataclasses
from collections.abc import Callable

from mono_depth_ros.errors import InputError
from mono_depth_ros.sources.bags.reader import Bag
from mono_depth_ros.sources.bags.topics import Ambiguous, Topics
from mono_depth_ros.sources.bags.truth import TruthSensor, find_pose
from mono_depth_ros.sources.source import Notes, Selection


@dataclasses.dataclass(frozen=True)
class Roles:
    image: str | None
    depth: str | None
    """The depth node's output."""
    camera_frames: tuple[str, ...]
    """Names of the camera's optical frame, best first. The node may give it one of its own."""
    transforms: dict[str, list[str]]
    """The topics of `tf` and of `tf_static`."""
    readings: dict[str, list[str]]
    """The topics of each kind of reading that was asked for."""
    truth: TruthSensor | None

    @property
    def parts(self) -> dict[str, str]:
        """The topics in words, by role."""
        chosen = {
            "image": self.image,
            "depth": self.depth,
            "truth": self.truth and self.truth.topic,
        }
        chosen |= {kind: ", ".join(topics) for kind, topics in self.readings.items()}
        return {role: topic for role, topic in chosen.items() if topic}


def assign_roles(bag: Bag, topics: Topics, selection: Selection, notes: Notes) -> Roles:
    image = topics.image()
    depth = topics.recorded(image)
    if not (lead := image or depth):
        raise lacking("camera picture and no depth of the node", bag, topics)
    names = [selection.frame_id, *map(bag.frame_of, (depth, image, topics.info(lead)))]
    frames = tuple(dict.fromkeys(name.lstrip("/") for name in names if name)) or ("",)
    transforms = {name: topics.transforms(name, lead) for name in ("tf", "tf_static")}

    sensors: dict[str, str | None] = {}
    if selection.sensors:
        sensors = {"range": topics.range(), "points": topics.points(), "imu": topics.imu()}
    elif selection.odometry:
        sensors = {"imu": unless_ambiguous(topics.imu, notes)}
    readings = {kind: [topic] for kind, topic in sensors.items() if topic}
    if selection.sensors or selection.odometry:
        odom = unless_ambiguous(lambda: topics.odom(lead), notes)
        readings |= {"odom": [odom] if odom else [], **transforms}

    roles = Roles(image, depth, frames, transforms, readings, None)
    truth = topics.truth(depth, anchors=sensors.values()) if selection.truth else None
    if truth is None:
        if selection.truth and topics.lossy and not selection.truth_topic:
            notes.add(
                f"{topics.lossy[0]} holds depth in 8 bits, which is no ground truth. Record it "
                "raw, or with the compressedDepth transport."
            )
        return roles
    try:
        sensor = _truth_sensor(bag, topics, truth, roles, selection)
    except InputError as error:
        refusal = InputError(f"{truth} cannot serve as truth: {error}")
        if selection.truth_topic:
            raise refusal from None
        notes.add(str(refusal))
        return roles
    if depth and sensor.kind == "Range":
        notes.add(f"If the node anchored on {truth}, it is no fair truth for {depth}.")
    return dataclasses.replace(roles, truth=sensor)


def unless_ambiguous(find: Callable[[], str | None], notes: Notes) -> str | None:
    """Go without a topic that nobody asked for, if several would fit."""
    try:
        return find()
    except Ambiguous as error:
        notes.add(str(error))
        return None


def lacking(what: str, bag: Bag, topics: Topics) -> InputError:
    return InputError(
        f"{bag.path} has no {what}. Record the camera's topic, or choose with --image-topic "
        f"or --depth-topic. The bag holds:{topics.listing(list(bag.types))}"
    )


def _truth_sensor(
    bag: Bag, topics: Topics, topic: str, roles: Roles, selection: Selection
) -> TruthSensor:
    kind = bag.types[topic].rpartition("/")[2].removeprefix("Compressed")
    # An image may be stamped with the camera's link, which is no frame for a cloud or a beam.
    own = bag.frame_of(roles.depth or roles.image)
    frames = roles.camera_frames if kind == "Image" else (own,)
    pose = find_pose(bag, topic, frames, roles.transforms, selection)
    sensor = TruthSensor(topic, kind, topics.info(topic) if kind == "Image" else None, pose)
    if kind == "Image" and not sensor.info:
        if sensor.is_elsewhere:
            raise InputError("it is from another camera and has no CameraInfo. Record that.")
        if stray := topics.stray_infos(topic):
            raise InputError(
                f"its CameraInfo could be any of {', '.join(stray)}. Record it as camera_info "
                "beside the depth image."
            )
    return sensor
