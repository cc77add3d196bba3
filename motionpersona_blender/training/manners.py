"""Measure how a performer does a style: the figures that go with its code into a Manner."""

from dataclasses import replace

import numpy as np

from ..inference.layout import STRIDE_SIGMA
from ..inference.model import Model
from ..inference.rollout import finish, perform
from ..motion import features as ft
from ..motion.arrays import Array, norm, smooth
from ..motion.clip import FPS
from ..motion.skeleton import ANKLES, HIPS, KNEES, PELVIS, SPINE1
from ..planning import route
from ..planning.cast import MANNER_FIELDS, Manner
from ..planning.commands import Commands
from .windows import cruising, mean_posture

CALIBRATION_SEED = 10**6  # one that no evaluation uses
_LEGS = ft.channels(HIPS + KNEES + ANKLES)
_STANCE = [*_LEGS[1::3], *_LEGS[2::3], ft.FEET.start, ft.FEET.start + 3]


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


def _levelled(posture: Array) -> Array:
    """Some studios' markers tip the pelvis back. Level it under the spine, or a belly folds."""
    pelvis, spine = ft.channels([PELVIS])[0], ft.channels([SPINE1])[0]
    tipped = max(np.radians(-3) - posture[pelvis], 0)
    posture[[pelvis, spine]] += tipped, -tipped
    return posture


def _swing(values: Array, mask: Array) -> Array:
    swing = np.ones(ft.COUNT)
    within = (values - smooth(values, STRIDE_SIGMA))[mask, ft.POSTURE]
    sizes = np.maximum(norm(within.std(0).reshape(-1, 3)), 0.02)
    swing[ft.POSTURE] = np.repeat(sizes, 3)
    return np.sqrt(swing * np.abs(ft.mirror(swing)))


def _cadence(values: Array, mask: Array) -> float:
    landings = np.diff((values[:, ft.CONTACTS] > 0.5).astype(int), axis=0, prepend=1).clip(0).sum(1)
    return max(float(landings[mask].mean()) * FPS, 0.3)


def measure(values: Array, code: Array) -> Manner:
    mask, stance = at_pace(values), np.zeros(ft.COUNT)
    slowest, fastest = np.percentile(norm(values[cruising(values), :2]), (10, 95)).tolist()
    stance[_STANCE] = values[mask][:, _STANCE].mean(0)
    posture, stance = _levelled(mean_posture(values)), (stance + ft.mirror(stance)) / 2
    gait = usual_speed(values), _cadence(values, mask), slowest, fastest
    return Manner(code, posture, stance, _swing(values, mask), np.ones(ft.COUNT), *gait)


def average(manners: list[Manner], code: Array) -> Manner:
    mean = Manner(*(np.mean([getattr(manner, name) for manner in manners], 0) for name in MANNER_FIELDS))
    return replace(mean, code=code, posture=(mean.posture + ft.mirror(mean.posture)) / 2)


def calibrated(model: Model, manner: Manner, seconds: float) -> Manner:
    """A few flow steps give a gait that is a little too small. Walk a bendy line, and measure what to make up."""
    along = np.arange(0, seconds * manner.speed, route.STEP)
    line = route.calm(np.c_[along, 0.5 * np.sin(along / 1.5), 0 * along])
    trajectory, _ = route.travel(line, np.full(len(line), manner.speed), 0.0)

    def walk(tempo: float) -> tuple[Array, Array]:
        orders = Commands(trajectory, [manner], np.ones((len(trajectory), 1)), np.array([tempo]), CALIBRATION_SEED)
        values = finish(perform(model, orders))
        return values, at_pace(values)

    tempo = float(np.clip(1.5 * np.log(manner.cadence / _cadence(*walk(0))), -0.14, 0.14))
    return replace(manner, tempo=tempo, gain=np.clip(manner.swing / _swing(*walk(tempo)), 0.85, 1.6))
