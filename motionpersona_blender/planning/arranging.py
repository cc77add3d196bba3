"""When each of a rig's own clips plays, and the travel that goes with them.

Time is in frames from the start. Space is the creature's own at the start: Z is up, and it faces -Y.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..errors import Refusal
from ..motion import rotations as rot
from ..motion.arrays import Array, Y, Z, norm, smooth, smoothstep, unit, wrapped
from ..motion.strides import RESTING, Stride
from .steps import Step

BLEND_S, TRAVEL_S, PAUSE_S = 0.3, 3.0, 2.0
MIN_RATE, MAX_RATE = 0.1, 5.0  # of a clip's own speed
MAX_STRIPS, MAX_REPEAT, MAX_TOTAL_S = 300, 1000, 3600
TURN_RADIUS, ROAM_RADIUS = 0.7, 3.0  # in body lengths


class Strip(NamedTuple):
    clip: str
    step: int
    start: int
    length: int  # until the next starts to fade in over it
    blend: int  # how long it takes to fade in
    rate: float  # below 0, it plays backwards


class Arrangement(NamedTuple):
    strips: list[Strip]
    places: Array  # (frames, 3)
    yaws: Array  # (frames,)


@dataclass(frozen=True)
class Stage:
    strides: Mapping[str, Stride]
    size: float  # the body's length
    metre: float
    fps: float
    guides: Mapping[int, Array]  # by step: the (points, 3) of its path, or the one point of its target


class _Cue(NamedTuple):
    """A strip whose length is not yet known."""

    step: Step
    number: int
    stride: Stride
    blend: int


def _cues(steps: Sequence[Step], stage: Stage) -> list[_Cue]:
    """A clip that does not end as it starts is blended into itself for each repeat."""
    cues: list[_Cue] = []
    for number, step in enumerate(steps):
        stride = stage.strides[step.action]
        once, parts = len(stride.moves) / step.pace, 1
        if not stride.loops:
            covers = step.distance * stage.metre / (stride.speed * len(stride.moves)) if stride.speed else 0
            parts = step.count or max(round(covers or step.seconds * stage.fps / once * bool(stride.speed)), 1)
        if len(cues) + parts > MAX_STRIPS:
            raise Refusal(f"That would take more than {MAX_STRIPS} NLA strips")
        share = {name: getattr(step, name) / parts for name in ("seconds", "distance")}
        first = replace(step, **share, count=step.count if stride.loops else min(step.count, 1))
        later = replace(first, degrees=0, direction=first.direction * (first.direction == "backward"))
        for part in range(parts):
            frames = first.seconds * stage.fps or (np.inf if stride.loops and stride.speed else once)
            blend = max(round(min(BLEND_S * stage.fps, frames / 3)), 1) * bool(cues)
            cues.append(_Cue(later if part else first, number, stride, blend))
    return cues


def _roaming(steps: Sequence[Step], stage: Stage) -> set[int]:
    """The legs of a wander: one travelling clip several times, each with its own seed or with nowhere to go."""
    free = [n for n, step in enumerate(steps) if stage.strides[step.action].speed and n not in stage.guides]
    free = [n for n in free if not steps[n].degrees and steps[n].direction in ("", "left", "right")]
    legs = set()
    for clip in {steps[n].action for n in free}:
        same = [n for n in free if steps[n].action == clip and not stage.strides[clip].spin]
        aimless = [n for n in same if not (steps[n].direction or steps[n].distance)]
        chosen = same if len({steps[n].seed for n in same}) == len(same) > 2 else aimless
        legs |= set(chosen) if len(chosen) > 1 else set()
    return legs


def _angle(step: Step, place: Array, yaw: float, stage: Stage, rng: np.random.Generator | None) -> float:
    side = {"left": 1, "right": -1}.get(step.direction, 0) * (step.direction not in step.action.lower())
    if rng is None:
        return float(np.radians(step.degrees or 90 * abs(side)) * (side or 1))
    home = float(wrapped(np.arctan2(-place[0], place[1]) - yaw))
    side = side or (np.sign(home) if norm(place) > ROAM_RADIUS * stage.size else rng.choice((-1, 1)))
    return float(side * np.radians(rng.uniform(50, 130) if place.any() else rng.uniform(20, 60)))


def _route(guide: Array, place: Array, yaw: float, stage: Stage) -> Array:
    """Even (points, 3) that leave the way it faces, and follow a path or stop short of a target."""
    reach, ahead = TURN_RADIUS * stage.size, rot.about(2, yaw) @ -Y
    if len(guide) == 1:
        gap = (guide[0] - place) * (1, 1, 0)
        guide = (place + unit(gap) * max(norm(gap) - reach, 0.1 * reach))[None]
    gap, across = guide[0] - place, np.cross(Z, ahead)
    lead = [place, place + ahead * min(0.5 * reach, 0.3 * norm(gap))] if norm(gap) > 1e-6 else []
    if lead and gap @ ahead < 0:
        lead.append(lead[1] + across * reach * (1 if gap @ across > 0 else -1))
    line = np.array([*lead, *guide])
    along = np.r_[0, norm(np.diff(line, axis=0)).cumsum()]
    at = np.linspace(0, along[-1], int(np.clip(20 * along[-1] / reach, 8, 100_000)))
    return smooth(np.stack([np.interp(at, along, column) for column in line.T], 1), min(5, len(at) / 8), True)


def _timing(cue: _Cue, distance: float, stretch: float, stage: Stage) -> tuple[float, float]:
    """The strip's length in frames, and the clip's rate."""
    step, cycle, speed = cue.step, len(cue.stride.moves), cue.stride.speed
    pauses = not speed and bool(RESTING.search(step.action.lower()))
    usual = TRAVEL_S if speed else PAUSE_S * pauses
    own = distance / speed if distance and speed else cycle * step.count  # frames of the clip
    if step.seconds:
        return step.seconds * stage.fps, own / (step.seconds * stage.fps) if own else step.pace
    if not own:
        own = cycle * (max(round(stretch * usual * stage.fps / cycle), 1) if cue.stride.loops else 1)
    return own / step.pace, step.pace


def _weights(length: int, blend: int, out: int) -> Array:
    """A strip's share of the pose during each of its frames, as the NLA blends them."""
    middles = np.arange(length + out) + 0.5
    return np.minimum(middles / max(blend, 1e-9), 1) * np.clip(1 - (middles - length) / max(out, 1e-9), 0, 1)


def _covered(stride: Stride, rate: float, count: int) -> Array:
    """(count, 4) travel and turn during each frame of a strip."""
    cycle, at = len(stride.moves), np.arange(count + 1) * abs(rate)
    each = np.c_[stride.moves, np.full(cycle, stride.spin)]
    sums = np.r_[np.zeros((1, 4)), (each if rate > 0 else -each[::-1]).cumsum(0)]
    passes, within = np.divmod(at, cycle) if stride.loops else (0 * at, at)
    totals = np.outer(passes, sums[-1]) + np.stack([np.interp(within, range(cycle + 1), s) for s in sums.T], 1)
    return np.diff(totals, axis=0)


def _strip(cue: _Cue, start: int, out: int, distance: float, stretch: float, stage: Stage) -> tuple[Strip, Array]:
    """And its (frames, 4) travel and turn, faded in and out as its pose is."""
    (step, number, stride, blend), name = cue, cue.step.action
    frames, rate = _timing(cue, distance, stretch, stage)
    if distance and stride.speed and stride.loops and not step.seconds:
        frames += (blend - out) / 2
    if not MIN_RATE <= rate <= MAX_RATE:
        raise Refusal(f"'{name}' would have to play at {rate:.2g} times its speed: change its time or its distance")
    if start + frames > MAX_TOTAL_S * stage.fps or (frames + 2 * out) * rate > MAX_REPEAT * max(len(stride.moves), 24):
        raise Refusal(f"'{name}' would take too long: the limits are {MAX_TOTAL_S} s and {MAX_REPEAT} repeats")
    backward = step.direction == "backward" and stride.moves.sum(0)[1] <= 0
    length, rate = max(round(frames), blend, 1), -rate if backward and stride.speed else rate
    weights, covered = _weights(length, blend, out), _covered(stride, rate, length + out)
    if distance and not stride.speed:
        covered[:, 1] = 1 if backward else -1
    turn, covered = covered[:, 3].sum() if not stride.loops else covered[:length, 3].sum(), covered * weights[:, None]
    covered[:, 3] *= turn / (covered[:, 3].sum() or 1)  # a turn is made in full, however it fades
    covered[:, :3] *= distance / (norm(covered[:, :3]).sum() or 1) if distance else 1
    return Strip(name, number, start, length, blend, rate), covered


def arrange(steps: Sequence[Step], stage: Stage) -> Arrangement:
    cues, roaming, strips, pieces = _cues(steps, stage), _roaming(steps, stage), list[Strip](), []
    place, yaw, start = np.zeros(3), 0.0, 0
    if len(first := stage.guides.get(0, np.zeros((0, 3)))) > 1:  # it starts at the path's first point
        place, way = first[0], first[np.argmax(norm(first - first[0]) > 0.2 * stage.size) or -1] - first[0]
        yaw = float(np.arctan2(way[0], -way[1]))
    origin = np.r_[place, yaw]
    for cue, out in zip(cues, [*(cue.blend for cue in cues[1:]), 0], strict=True):
        step, rng = cue.step, np.random.default_rng([cue.step.seed, len(strips)]) if cue.number in roaming else None
        angle, distance, route = _angle(step, place, yaw, stage, rng), step.distance * stage.metre, None
        arc = TURN_RADIUS * stage.size * abs(angle)
        if (guide := stage.guides.get(cue.number)) is not None:
            if cue.stride.speed or len(guide) > 1:
                route = _route(guide, place, yaw, stage)
                along = np.r_[0, norm(np.diff(route, axis=0)).cumsum()]
                distance = min(distance or np.inf, along[-1])
            else:
                angle = float(wrapped(np.arctan2(guide[0, 0] - place[0], place[1] - guide[0, 1]) - yaw))
        elif step.degrees and cue.stride.speed and not (distance or step.seconds or step.count or cue.stride.spin):
            distance = 0.6 * arc  # a turn and no more
        strip, covered = _strip(cue, start, out, distance, rng.uniform(0.7, 1.5) if rng else 1, stage)
        gone = np.r_[0, norm(covered[:, :3]).cumsum()]
        if route is not None:
            ways, went = np.gradient(route, axis=0), covered[:, :3].sum(0)
            headings = np.unwrap(np.arctan2(ways[:, 0], -ways[:, 1])) - np.arctan2(went[0], -went[1])
            yaws = np.interp(gone, along, headings)
            yaws += (wrapped(yaws[0] - yaw) - (yaws[0] - yaw)) - wrapped(yaws[0] - yaw) * (
                1 - smoothstep(gone / stage.size)
            )
            moves = np.diff(np.stack([np.interp(gone, along, column) for column in route.T], 1), axis=0)
        else:
            # A wander bends all along each leg. Other turns come first, and take a third of a given distance at most.
            span = gone[-1] if rng else min(arc, gone[-1] / (3 if step.distance else 1))
            share = gone / span if span else np.arange(len(gone)) / min(strip.length, stage.fps)
            yaws = yaw + np.r_[0, covered[:, 3].cumsum()] + angle * smoothstep(share) * (not cue.stride.spin)
            moves = rot.apply(rot.about(2, yaws[:-1] + np.diff(yaws) / 2 * (not cue.stride.spin)), covered[:, :3])
        strips.append(strip)
        pieces.append(np.c_[moves, np.diff(yaws)])
        place, yaw, start = place + moves.sum(0), float(yaws[-1]), start + strip.length
    changes = np.zeros((start + 1, 4))
    for strip, piece in zip(strips, pieces, strict=True):
        changes[strip.start + 1 : strip.start + 1 + len(piece)] += piece
    totals = origin + changes.cumsum(0)
    return Arrangement(strips, totals[:, :3], totals[:, 3])
