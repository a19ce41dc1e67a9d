"""The energy that a bag's BatteryState topic shows."""

import math
from itertools import islice

from mono_depth_ros.power.integral import Energy, integrate, longest_step
from mono_depth_ros.series import Curve
from mono_depth_ros.sources.bags.matching import period
from mono_depth_ros.sources.bags.reader import Bag
from mono_depth_ros.sources.bags.timing import Timing
from mono_depth_ros.sources.health import EnergyUse

_BATCH = 4096


def energy_of(bag: Bag, topic: str, frames: Timing) -> EnergyUse:
    """Integrate the power drawn. Joules per frame count only the time in which `frames` came."""
    messages, max_gap = bag.read(topic), longest_step(period(bag, topic))
    end = (frames.last_arrival - frames.first_arrival) / 1e9
    total, during, curve, peak = Energy(), Energy(), Curve(), -math.inf
    samples: list[tuple[float, float]] = []
    origin = None
    while batch := list(islice(messages, _BATCH)):
        if origin is None:  # The sensor may be on another computer, with another clock.
            origin = batch[0].stamp - batch[0].arrival + frames.first_arrival
        new = [((m.stamp - origin) / 1e9, -m.message.voltage * m.message.current) for m in batch]
        samples = samples[-1:] + new
        seconds, watts = zip(*samples, strict=True)
        total += integrate(seconds, watts, max_gap=max_gap)
        during += integrate(seconds, watts, 0, end, max_gap)
        for sample in new:
            if math.isfinite(sample[1]):
                curve.add(*sample)
                peak = max(peak, sample[1])
    return EnergyUse(
        topic=topic,
        joules=total.joules,
        seconds=total.seconds,
        mean_watts=total.mean_watts,
        peak_watts=peak,
        joules_per_frame=during.mean_watts / frames.summary().rate_hz,
        curve=curve.points(),
    )
