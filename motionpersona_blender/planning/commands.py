"""Per-frame commands for the model: which manners to mix, and how quickly each one steps."""

from dataclasses import dataclass, replace

import numpy as np

from ..inference.known import NONE_KNOWN, Known
from ..inference.layout import MAX_TEMPO
from ..motion.arrays import Array, envelope, norm, smooth
from ..motion.clip import FPS
from ..motion.trajectory import Trajectory
from . import route
from .cast import NEUTRAL, Cast, Manner, choose
from .plan import Plan
from .quality import QUALITIES, STANDARD, Quality

RUN, RUNNING = "run", 1.95  # m/s at the reference leg length
STYLE_FADE = 0.35  # sigma of a style change, in metres of route


@dataclass(frozen=True)
class Commands:
    trajectory: Trajectory  # at the reference leg length
    manners: list[Manner]
    shares: Array  # (frames, manners), each row summing to 1
    tempos: Array  # (frames, manners)
    seed: int
    known: Known = NONE_KNOWN
    past: Array | None = None  # the features of the frames that lead up to the first
    bearing: Array | float = 0.0  # (frames, features) added to the manners' posture
    quality: Quality = QUALITIES[STANDARD]

    def postures(self) -> Array:
        return self.shares @ np.stack([manner.posture for manner in self.manners]) + self.bearing


def style_shares(plan: Plan, cast: Cast, points: int) -> tuple[list[Manner], Array]:
    """The manners in use, and each one's share at every route point."""
    shares: dict[str, Array] = {}

    def add(style: str, share: Array) -> None:
        style = choose("style", style, cast.styles)
        shares[style] = shares.get(style, 0) + share

    marks = plan.marked("style")
    stage = np.searchsorted([mark.at for mark in marks], np.linspace(0, 1, points), "right")
    for index, style in enumerate([plan.style, *(mark.style for mark in marks)]):
        add(style, smooth(stage == index, STYLE_FADE / route.STEP) * (1 - plan.blend) * plan.strength)
    add(plan.blend_style, np.full(points, plan.blend * plan.strength))
    add(NEUTRAL, np.full(points, 1 - plan.strength))
    used = [style for style, share in shares.items() if np.abs(share).max() > 1e-6]
    return [cast.manner(plan.persona, style) for style in used], np.stack([shares[style] for style in used], 1)


def usual_speeds(manners: list[Manner], shares: Array) -> Array:
    return np.exp(shares @ np.log([manner.speed for manner in manners]))


def _tempos(manner: Manner, speeds: Array) -> Array:
    """Beyond the speeds that were captured, half of the change goes into quicker or slower steps."""
    captured = np.clip(speeds, min(manner.slowest, manner.speed), max(manner.fastest, manner.speed))
    return np.clip(manner.tempo + 0.5 * np.log(speeds / captured), -MAX_TEMPO, MAX_TEMPO)


def mix(
    plan: Plan, cast: Cast, trajectory: Trajectory, manners: list[Manner], shares: Array, speeds: Array, usual: Array
) -> Commands:
    """`speeds` is the pace that is asked for on each frame, and `usual` the one that the manners would choose.

    A style that was never captured at a running speed becomes a run in much of that style's posture.
    """
    columns = []
    for manner, share in zip(manners, shares.T, strict=True):
        fast = (speeds >= max(RUNNING, 1.2 * manner.fastest)) & (speeds > 1.01 * usual)
        running = smooth(fast & (manner.speed <= RUNNING and RUN in cast.styles), 0.2 * FPS)
        columns.append((manner, share * (1 - running), _tempos(manner, manner.speed * speeds / usual)))
        if running.any():
            run = cast.manner(plan.persona, RUN)
            posture = run.posture + 0.7 * (manner.posture - cast.manner(plan.persona, NEUTRAL).posture)
            columns.append((replace(run, posture=posture), share * running, _tempos(run, speeds)))
    mixed, parts, tempos = zip(*columns, strict=True)
    quality = QUALITIES[plan.quality]
    return Commands(trajectory, list(mixed), np.stack(parts, 1), np.stack(tempos, 1), plan.seed, quality=quality)


def along(trajectory: Trajectory, plan: Plan, cast: Cast) -> Commands:
    """For a trajectory that is timed already, and that marks do not apply to."""
    manners, shares = style_shares(replace(plan, marks=()), cast, len(trajectory))
    speeds = np.maximum(envelope(norm(trajectory.rates()[:, :2]), 0.5 * FPS), 0.05)
    return mix(plan, cast, trajectory, manners, shares, speeds, usual_speeds(manners, shares))
