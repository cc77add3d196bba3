"""Measure how a performer does a style: the figures that go with its code into a Manner."""

import numpy as np

from ..motion import features as ft
from ..motion.arrays import Array, norm
from ..motion.clip import FPS
from ..motion.skeleton import SHOULDERS
from ..planning.cast import Manner
from .windows import cruising, mean_posture


def usual_speed(values: Array) -> float:
    """The commonest speed of going straight ahead."""
    mask = cruising(values)
    speeds = np.maximum(norm(values[mask, :2]), 0.05)
    straight = np.exp(-((values[mask, 2] / 0.6) ** 2)) + 1e-6
    grid = np.geomspace(0.15, 5, 400)
    # Weighted by distance covered, so that dawdling at the ends of a take does not count for much.
    return float(grid[(np.exp(-((np.log(grid[:, None] / speeds) / 0.17) ** 2)) @ (straight * speeds)).argmax()])


def near(speeds: Array, speed: float) -> Array:
    return np.abs(np.log(np.maximum(speeds, 1e-3) / speed)) < 0.22


def at_pace(values: Array) -> Array:
    """The frames that go forward at about the usual speed."""
    return cruising(values) & near(norm(values[:, :2]), usual_speed(values))


def measure(values: Array, code: Array) -> Manner:
    mask = at_pace(values)
    landings = np.diff((values[:, ft.CONTACTS] > 0.5).astype(int), axis=0, prepend=1).clip(0).sum(1)
    forward = -values[-values[:, 1] > 0.1, 1]
    slowest, fastest = np.percentile(forward, (10, 95)).tolist()
    swing = float(norm(values[mask][:, ft.channels(SHOULDERS)].std(0)))
    cadence = max(float(landings[mask].mean()) * FPS, 0.3)
    return Manner(code, mean_posture(values), usual_speed(values), cadence, swing, slowest, fastest)


def average(manners: list[Manner], code: Array) -> Manner:
    posture = np.mean([manner.posture for manner in manners], 0)
    return Manner(code, (posture + ft.mirror(posture)) / 2, *np.mean([m.gait for m in manners], 0).tolist())
