"""The way through, without Blender: a Plan and a line become a Performance, and that a Clip on one body."""

from dataclasses import dataclass, replace

import numpy as np

from .inference import rollout
from .inference.model import Model
from .inference.rollout import Job
from .motion import features as ft
from .motion.arms import clear_arms, spread_arms
from .motion.arrays import Array, Z, sample, smoothstep
from .motion.clip import FPS, Clip
from .motion.footlock import lock_feet
from .motion.skeleton import Body
from .motion.trajectory import Trajectory
from .planning import commands, route
from .planning.cast import Cast
from .planning.plan import Plan

STRIDE_GIVE = 0.08  # how much longer or shorter legs may get before a refit covers a different distance


@dataclass(frozen=True)
class Performance:
    """Generated motion that is not yet on a body."""

    features: Array  # (frames, features.COUNT) at 30 fps
    trajectory: Trajectory  # in the world
    scale: float  # of the legs that it was planned for

    def distance_factor(self, body: Body) -> float:
        """How much further these same steps take that body."""
        ratio = body.scale / self.scale
        return ratio / float(np.clip(ratio, 1 - STRIDE_GIVE, 1 + STRIDE_GIVE))


def perform(model: Model, cast: Cast, plan: Plan, line: Array, scale: float) -> Job[Performance]:
    orders = commands.follow(line, plan, cast, scale)
    features = yield from rollout.perform(model, orders)
    # Stand exactly on the first point and on the last.
    ease = 1 - smoothstep(np.arange(len(features)) / min(1.5 * FPS, len(features) - 1))[:, None]
    level = features[:, ft.ROOT][:, :2]
    shift = ease * level[0] + ease[::-1] * level[-1]
    level -= shift
    features[:, ft.FEET] -= np.tile(np.pad(shift, [(0, 0), (0, 1)]), 2)
    return Performance(features, replace(orders.trajectory, points=orders.trajectory.points * scale), scale)


def carry(model: Model, performance: Performance, body: Body) -> tuple[Clip, Trajectory]:
    """The model's own output on a body, before any correction."""
    trajectory, factor = performance.trajectory, performance.distance_factor(body)
    if abs(factor - 1) > 1e-6:
        trajectory = route.rescaled(trajectory, factor)
    features = performance.features.copy()
    features[:, ft.RATES] = trajectory.rates() / (body.scale, body.scale, 1)
    return ft.decode(rollout.decode(model, features, body), trajectory, body.scale), trajectory


def fit(model: Model, performance: Performance, body: Body, fps: float, arm_spacing: float = 0.0) -> Job[Clip]:
    """The finished motion at a scene's frame rate: arms clear of the trunk, and last, feet locked."""
    clip, trajectory = carry(model, performance, body)
    yield 0.3
    clip = clear_arms(clip, body)
    if arm_spacing:
        clip = spread_arms(clip, arm_spacing)
    yield 0.6
    return lock_feet(clip.resampled(fps), body, sample(trajectory.points @ Z, clip.times(fps)))
