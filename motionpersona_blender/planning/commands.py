"""Per-frame commands for the model, from a Plan and a drawn line."""

from dataclasses import dataclass, replace

import numpy as np

from ..errors import Refusal
from ..inference.layout import MAX_TEMPO
from ..motion.arrays import Array, sample, smooth
from ..motion.trajectory import Trajectory
from . import route
from .cast import NEUTRAL, Cast, Manner, choose
from .plan import FACINGS, Plan

MIN_SPEED, MAX_SPEED = 0.1, 5.0  # m/s at the reference leg length
RUN, RUNNING = "run", 1.95
STYLE_FADE = 0.35  # sigma of a style change, in metres of route


@dataclass(frozen=True)
class Commands:
    trajectory: Trajectory  # at the reference leg length
    manners: list[Manner]
    shares: Array  # (frames, manners), each row summing to 1
    tempos: Array  # (manners,)
    seed: int


def _style_shares(plan: Plan, cast: Cast, points: int) -> tuple[list[str], Array]:
    """The styles in use, and each one's share at every route point."""
    shares: dict[str, Array] = {}

    def add(style: str, share: Array) -> None:
        style = choose("style", style, cast.styles)
        shares[style] = shares.get(style, 0) + share

    stages = [(0.0, plan.style), *sorted(plan.changes)]
    stage = np.searchsorted([at for at, _ in stages], np.linspace(0, 1, points), "right") - 1
    for index, (_, style) in enumerate(stages):
        add(style, smooth(stage == index, STYLE_FADE / route.STEP) * (1 - plan.blend) * plan.strength)
    add(plan.blend_style, np.full(points, plan.blend * plan.strength))
    add(NEUTRAL, np.full(points, 1 - plan.strength))
    used = [style for style, share in shares.items() if np.abs(share).max() > 1e-6]
    return used, np.stack([shares[style] for style in used], 1)


def _tempo(manner: Manner, speed: float) -> float:
    """Beyond the speeds that were captured, half of the change goes into quicker or slower steps."""
    extra = 0.5 * np.log(speed / np.clip(speed, manner.slowest, manner.fastest))
    return float(np.clip(manner.tempo + extra, -MAX_TEMPO, MAX_TEMPO))


def _at_speed(manner: Manner, speed: float, persona: str, cast: Cast) -> Manner:
    """A style that was never captured at a running speed becomes a run in much of that style's posture."""
    if speed < max(RUNNING, 1.2 * manner.fastest) or manner.speed > RUNNING or RUN not in cast.styles:
        return manner
    run = cast.manner(persona, RUN)
    return replace(run, posture=run.posture + 0.7 * (manner.posture - cast.manner(persona, NEUTRAL).posture))


def follow(line: Array, plan: Plan, cast: Cast, scale: float) -> Commands:
    """`line` is (points, 3) in the world, for a body whose legs are `scale` times the reference."""
    if plan.speed and not MIN_SPEED <= plan.speed / scale <= MAX_SPEED:
        low, high = MIN_SPEED * scale, MAX_SPEED * scale
        raise Refusal(f"This character moves at {low:.2f} to {high:.2f} m/s, not at {plan.speed:g}")
    points = route.calm(line / scale)
    styles, shares = _style_shares(plan, cast, len(points))
    manners = [cast.manner(plan.persona, style) for style in styles]
    turn, pace = FACINGS[plan.facing]
    speeds = pace * np.exp(shares @ np.log([manner.speed for manner in manners]))
    tempos = np.clip([manner.tempo for manner in manners], -MAX_TEMPO, MAX_TEMPO)
    if plan.speed:
        speeds[:] = plan.speed / scale
        manners = [_at_speed(manner, plan.speed / scale, plan.persona, cast) for manner in manners]
        tempos = np.array([_tempo(manner, plan.speed / scale) for manner in manners])
    trajectory, at = route.travel(points, speeds, turn)
    return Commands(trajectory, manners, sample(shares, at), tempos, plan.seed)
