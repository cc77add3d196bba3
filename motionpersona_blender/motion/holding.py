"""Reach for an object, carry it and let go: the hands are led along its way, and it then follows the real hand."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..inference.rollout import Job
from . import rotations as rot
from .arrays import Array, X, Y, Z, dot, envelope, norm, smooth, smoothstep
from .clip import FPS, Clip
from .legs import reach_ankles
from .reach import reach_wrists
from .sitting import Under
from .skeleton import ANKLES, CHEST, ELBOWS, PELVIS, SHOULDERS, SIDE_SIGNS, WRISTS, Body
from .skin import Skin
from .stooping import bend

REACH, LIFT = 24, 30  # frames that a hand takes to come to an object, and to bring it to the body
CARRIED = np.array([0.17, -0.26, 0.16])  # a left palm from the hips, at the reference leg length
HOVER = 0.05  # over what it lay on


class Touch(NamedTuple):
    """A moment at which the object rests on something, with the hand on it."""

    frame: int
    centre: Array
    yaw: float  # of the character
    under: Under  # what lies around it, no higher than it does


@dataclass
class Hold:
    sides: list[int]
    points: Array  # (points, 3) of the object as it is taken, from its centre
    taken: Touch
    left: Touch | None = None
    carried: bool = False  # it is in the hand from the first frame


def _ramp(count: int, start: float, stop: float) -> Array:
    return smoothstep((np.arange(count) - start) / (stop - start))


def palm(skin: Skin, side: int, body: Body) -> Array:
    """The middle of its surface, from the wrist in a T-pose."""
    own = skin.local[(skin.owners == WRISTS[side]) & (skin.local[:, WRISTS[side], 3] > 0.9), WRISTS[side], :3]
    along = own[:, 0] * SIDE_SIGNS[side]
    middle = own[np.abs(along - 0.45 * along.max(initial=0)) < 0.15 * along.max(initial=0)]
    if len(middle) < 3:
        return np.array([0.08 * SIDE_SIGNS[side], 0, -0.02]) * body.scale
    return np.r_[np.median(middle[:, :2], axis=0), np.percentile(middle[:, 2], 20)]


def _grip(side: int, yaw: Array, pitch: Array) -> Array:
    """A hand as for a handshake, tipped down by `pitch`."""
    sign = SIDE_SIGNS[side]
    return rot.about(2, yaw) @ rot.about(0, pitch) @ np.array([-sign * Y, -Z, sign * X]).T


def _within_reach(clip: Clip, body: Body, side: int, frame: int, wrist: Array) -> Clip:
    """Lean and sink around that frame, until the wrist can get there."""
    near = _ramp(len(clip), frame - 1.3 * REACH, frame - 3) - _ramp(len(clip), frame + 3, frame + 1.3 * REACH)
    arm, ankles = norm(body.offsets[[ELBOWS[side], WRISTS[side]]]).sum(), clip.positions(body)[:, ANKLES]
    for _ in range(8):
        positions = clip.at(slice(frame, frame + 1)).positions(body)[0]
        gap, trunk = wrist - positions[SHOULDERS[side]], positions[SHOULDERS[side]] - clip.root[frame]
        if (lacking := norm(gap) - 0.96 * arm) < 0.003 * body.scale:
            break
        way = gap / norm(gap)
        lean = np.clip(
            lacking * dot(way, np.cross(clip.rotations[frame, PELVIS, :, 0], trunk)) / dot(trunk, trunk), -0.1, 0.15
        )
        shift = np.minimum(lacking, 0.1 * body.scale) * np.r_[0.15 * way[:2], 0.6 * min(way[2], 0)]
        clip = reach_ankles(bend(replace(clip, root=clip.root + near[:, None] * shift), near * lean), body, ankles)
    return clip


def hold(clip: Clip, body: Body, skin: Skin, held: Hold, free: Array) -> Job[tuple[Clip, Array, Array]]:
    """The clip, and the object's centre and turn on each frame. Gestures keep the (frames, 2) `free` arms."""
    count, scale, taken, left = len(clip), body.scale, held.taken, held.left
    first, last = taken.frame, left.frame if left else count + 10 * LIFT
    local, bottom = held.points @ rot.about(2, taken.yaw), held.points[:, 2].min()
    # Each palm lies against its own side, high enough for the hand to clear what the object stands on.
    height = min(max(0, bottom + 0.06 * scale), max(held.points[:, 2].max(), bottom + 0.04 * scale))
    contacts = {}
    for side in held.sides:
        fit = SIDE_SIGNS[side] * local[:, 0] - 0.7 * norm(local[:, 1:] - (0, height))
        contacts[side] = np.array([local[fit.argmax(), 0], np.clip(local[fit.argmax(), 1], -0.1, 0.1), height])
    palms, touches = (
        {side: palm(skin, side, body) for side in held.sides},
        [taken][held.carried :] + ([left] if left else []),
    )

    def pitch(touch: Touch) -> float:
        return float(
            np.interp((touch.centre[2] - clip.root[touch.frame, 2]) / scale, (-0.5, 0.1, 0.6), (0.55, 0.1, -0.4))
        )

    for touch in touches:
        for side in held.sides:
            wrist = (
                rot.about(2, touch.yaw) @ contacts[side]
                - _grip(side, np.array(touch.yaw), np.array(pitch(touch))) @ palms[side]
            )
            clip = _within_reach(clip, body, side, touch.frame, touch.centre + wrist)
            yield 1.0
    yaw = smooth(rot.heading(clip.rotations[:, CHEST]), 0.15 * FPS)
    offset = CARRIED * scale * (SIDE_SIGNS[held.sides[0]] * (len(held.sides) == 1), 1, 1)
    offset -= np.mean(list(contacts.values()), 0) + Y * max(local[:, 1].max() - 0.1 * scale, 0)
    shoulders = clip.positions(body)[:, SHOULDERS].mean(1) - body.t_pose()[SHOULDERS[0], 2] * Z
    centres, tips = smooth(shoulders, 2) + rot.apply(rot.about(2, yaw), offset), np.zeros(count)
    shares = 1 - _ramp(count, first + 2, first + LIFT), _ramp(count, last - LIFT, last - 2)
    hand = _ramp(count, first - REACH, first - 2) * (1 - _ramp(count, last + 2, last + REACH))
    for touch, share in zip(filter(None, (taken, left)), shares, strict=False):
        centres += share[:, None] * (touch.centre - centres)
        turn = touch.yaw + 2 * np.pi * np.round((yaw[touch.frame] - touch.yaw) / (2 * np.pi))
        yaw, tips = yaw + share * (turn - yaw), tips + share * pitch(touch) * (touch is left or not held.carried)
    wrists, rotations = clip.positions(body)[:, WRISTS], clip.rotations.copy()
    weights = hand[:, None] * (1 - free * smoothstep(2 - 2 * np.maximum(*shares))[:, None] * (len(held.sides) == 1))
    for side, contact in contacts.items():
        own, wanted, weight = rotations[:, WRISTS[side]], _grip(side, yaw, tips), weights[:, side, None]
        turn = rotations[:, WRISTS[side]] = rot.from_vector(weight * rot.to_vector(wanted @ rot.inverse(own))) @ own
        # An empty hand comes in from the side.
        aside = SIDE_SIGNS[side] * X * 0.1 * scale * np.sin(np.pi * hand[:, None] ** 2)
        wrists[:, side] += weight * (
            centres + rot.apply(rot.about(2, yaw), contact + aside) - wanted @ palms[side] - wrists[:, side]
        )
        for touch in touches:
            wrists[:, side] += _over(
                wrists[:, side] + turn @ palms[side], touch, height - bottom, norm(local[:, :2]).max(), scale
            )
    yield 1.0
    clip = reach_wrists(replace(clip, rotations=rotations), body, wrists)
    side = held.sides[0]
    turns = clip.rotations[:, WRISTS[side]]
    at = clip.positions(body)[:, WRISTS[side]] + turns @ palms[side]
    turns = turns @ rot.inverse(_grip(side, np.array(taken.yaw), tips))
    frames = np.clip(np.arange(count), first, last)
    turns = (turns @ turns[first].T)[frames]
    return clip, at[frames] + turns @ (taken.centre - at[first]), turns


def _over(palms: Array, touch: Touch, height: float, radius: float, scale: float) -> Array:
    """(frames, 3) that lifts a hand, and what it holds, over the edge of what that rests on."""
    apart = np.abs(np.arange(len(palms)) - touch.frame)
    near, lift = np.flatnonzero(apart < 2 * LIFT), np.zeros(len(palms))
    ring = np.r_[[np.zeros(3)], rot.about(2, np.arange(8) * np.pi / 4) @ X] * (radius + 0.1 * scale)
    wanted = touch.under(palms[near, None] + ring).max(1) + height + HOVER * scale
    lift[near] = np.maximum(wanted - palms[near, 2], 0)
    fade = smoothstep((apart - 1) / 7) * smoothstep((2 * LIFT - apart) / (LIFT / 2))
    return (envelope(lift, 2.5) * fade)[:, None] * Z
