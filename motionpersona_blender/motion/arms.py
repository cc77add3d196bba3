"""Keep the arms out of a body's trunk."""

from dataclasses import replace

import numpy as np

from . import rotations as rot
from .arrays import Array, dot, envelope, norm, smoothstep, unit
from .clip import Clip
from .skeleton import ARMS, CHEST, ELBOWS, PELVIS, SHOULDERS, SIDE_SIGNS, TRUNK_LEVELS, WRISTS, Body

HAND = 0.1  # from the wrist to the middle of the fingers, at the reference leg length
MAX_TURN = np.radians(20)  # in one pass


def _turned(clip: Clip, vectors: Array) -> Clip:
    """Each whole arm turned about its shoulder by (frames, 2, 3) world rotation vectors."""
    rotations = clip.rotations.copy()
    rotations[:, ARMS] = rot.from_vector(vectors)[:, :, None] @ rotations[:, ARMS]
    return replace(clip, rotations=rotations)


def _pushes(clip: Clip, body: Body) -> tuple[Array, Array, Array]:
    """For points along each arm: the way out of the trunk and the lever from the shoulder, in the trunk's frame."""
    positions = clip.positions(body)
    shoulder, elbow, wrist = positions[:, SHOULDERS], positions[:, ELBOWS], positions[:, WRISTS]
    hand = wrist + clip.rotations[:, WRISTS][..., 0] * (HAND * body.scale * np.array(SIDE_SIGNS))[:, None]
    points = np.stack([elbow, (elbow + wrist) / 2, wrist, hand], 2)
    spine = shoulder.mean(1) - clip.root
    up = unit(spine)
    back = unit(np.cross(up, clip.rotations[:, PELVIS, :, 0] + 0.5 * clip.rotations[:, CHEST, :, 0]))
    frame = np.stack([np.cross(back, up), back, up], -1)
    local = (points - clip.root[:, None, None]) @ frame[:, None]
    level = local[..., 2] / norm(spine)[:, None, None]
    width, front, rear = (np.interp(level, TRUNK_LEVELS, column) for column in body.trunk.T)
    radii = np.stack([width, (rear - front) / 2], -1) + body.arm_radius
    place = np.stack([local[..., 0], local[..., 1] - (front + rear) / 2], -1) / radii
    beside = smoothstep((0.85 - level) / 0.2) * smoothstep((level + 0.65) / 0.2)
    push = unit(place) * radii * (np.maximum(1 - norm(place), 0) * beside)[..., None]
    return np.pad(push, [(0, 0)] * 3 + [(0, 1)]), (points - shoulder[:, :, None]) @ frame[:, None], frame


def depth_in_trunk(clip: Clip, body: Body) -> Array:
    """(frames,) how far the surface of either arm is inside the trunk."""
    return norm(_pushes(clip, body)[0]).max((1, 2))


def clear_arms(clip: Clip, body: Body) -> Clip:
    for _ in range(3):
        push, lever, frame = _pushes(clip, body)
        if norm(push).max() < 0.002 * body.scale:
            break
        turns = np.clip(np.cross(lever, push) / dot(lever, lever)[..., None], -MAX_TURN, MAX_TURN)
        sigma = 0.09 * clip.fps
        turn = envelope(np.maximum(turns, 0).max(2), sigma) - envelope(np.maximum(-turns, 0).max(2), sigma)
        clip = _turned(clip, rot.apply(frame[:, None], turn))
    return clip


def spread_arms(clip: Clip, angle: float) -> Clip:
    """Hold both arms further from the sides, or closer for a negative angle."""
    return _turned(clip, -angle * clip.rotations[:, CHEST, None, :, 1] * np.array(SIDE_SIGNS)[:, None])
