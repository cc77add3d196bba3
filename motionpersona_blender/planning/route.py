"""From a drawn line to a calm route, and from a route and its speeds to a timed trajectory.

Lengths here are at the reference leg length, so a small character takes a bend as a large one takes a wider bend.
"""

import numpy as np

from ..errors import Refusal
from ..motion.arrays import Array, norm, sample, smooth
from ..motion.clip import FPS
from ..motion.trajectory import Trajectory, direction_yaw

STEP = 0.025  # between the points of a route
CALMING = 0.3  # wiggles shorter than a few of these are the hand's, not the animator's
MIN_LENGTH = 0.1
MAX_LENGTH = 5000.0
MAX_MINUTES = 30
MAX_SLOPE = 0.7
SIDEWAYS_ACCELERATION = 1.3  # m/s² in a walk; a run takes more
TURN_RATE = 1.7  # rad/s
CREEP = 0.1  # m/s through the sharpest corner
LEAD_IN, LEAD_OUT = 14, 36  # frames of standing, which the easing eats into


def _even(points: Array) -> Array:
    along = np.r_[0, norm(np.diff(points[:, :2], axis=0)).cumsum()]
    at = np.linspace(0, along[-1], max(round(along[-1] / STEP), 2) + 1)
    return np.stack([np.interp(at, along, column) for column in points.T], 1)


def calm(line: Array) -> Array:
    """Evenly spaced (points, 3) along a drawn line, without its shake, from its first point to its last."""
    if not np.isfinite(line).all():
        raise Refusal("The path has a point that is not a finite number")
    length = norm(np.diff(line[:, :2], axis=0)).sum()
    if length < MIN_LENGTH:
        raise Refusal("The path has no length along the floor: draw a longer one")
    if length > MAX_LENGTH:
        raise Refusal(f"The path is too long for this character: the limit is {MAX_LENGTH / 1000:g} km for an adult")
    route = _even(smooth(_even(line), 0.08 / STEP, keep_slope=True))
    if np.abs(np.diff(route[:, 2])).sum() > MAX_SLOPE * STEP * len(route):
        raise Refusal("The path is too steep to walk: draw it on the floor, as Draw Path does")
    sigma = min(CALMING / STEP, len(route) / 8)
    once = smooth(route, sigma, keep_slope=True)
    # Smoothing pulls bends inwards. Adding back the smoothed remainder undoes that.
    return _even(once + smooth(route - once, sigma, keep_slope=True))


def travel(route: Array, speeds: Array, facing: float) -> tuple[Trajectory, Array]:
    """Start from standing, keep to each point's speed where bends allow, and stop at the end.

    Also returns the fractional route point that each frame is at.
    """
    steps = np.maximum(norm(np.diff(route[:, :2], axis=0)), 1e-6)
    along = np.r_[0, steps.cumsum()]
    yaw = np.unwrap(direction_yaw(np.gradient(route, axis=0)))
    curvature = np.maximum(smooth(np.abs(np.gradient(yaw, along)), 2), 1e-6)
    vigour = np.clip(speeds / 1.4, 1, 2.5)
    limit = np.minimum(speeds, np.minimum(np.sqrt(SIDEWAYS_ACCELERATION * vigour / curvature), TURN_RATE / curvature))
    limit = np.maximum(limit, np.minimum(speeds, CREEP))
    limit[[0, -1]] = 0
    gained = 2 * np.clip(1.1 * speeds.mean(), 0.6, 2.2) * along  # in speed squared, by accelerating all the way
    squared = np.minimum(
        np.minimum.accumulate(limit**2 - gained) + gained,
        np.minimum.accumulate((limit**2 + gained)[::-1])[::-1] - gained,
    )
    speed = np.sqrt(np.maximum(squared, 1e-8))
    times = np.r_[
        0, np.maximum(2 * steps / (speed[1:] + speed[:-1]), np.abs(np.diff(yaw)) / (1.4 * TURN_RATE)).cumsum()
    ]
    if times[-1] > 60 * MAX_MINUTES:
        raise Refusal(f"The walk would take {times[-1] / 60:.0f} minutes, and the limit is {MAX_MINUTES}")
    frames = np.arange(-LEAD_IN, np.ceil(times[-1] * FPS) + LEAD_OUT)
    at = smooth(np.interp(frames / FPS, times, np.arange(len(route))), 0.2 * FPS)
    return Trajectory(smooth(sample(route, at), 1.5), smooth(sample(yaw, at), 0.15 * FPS) + facing), at


def rescaled(trajectory: Trajectory, factor: float) -> Trajectory:
    """The same timing over `factor` times the distance along the same line, going straight on past its end."""
    along = np.r_[0, np.maximum(norm(np.diff(trajectory.points[:, :2], axis=0)), 1e-9).cumsum()]
    at = np.interp(along * factor, along, np.arange(len(along)))
    last = (trajectory.points[-1] - trajectory.points[np.searchsorted(along, 0.99 * along[-1]) - 1]) * (1, 1, 0)
    beyond = np.maximum(along * factor - along[-1], 0)[:, None] * last / max(float(norm(last)), 1e-9)
    return Trajectory(sample(trajectory.points, at) + beyond, sample(trajectory.yaw, at))
