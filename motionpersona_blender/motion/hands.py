"""Relaxed fingers for any hand."""

import numpy as np

from . import rotations as rot
from .arrays import Array, dot, unit
from .rig import Rig
from .skeleton import SIDE_SIGNS, WRISTS

# Degrees of bend towards the palm at each knuckle of a resting hand. The little finger curls most.
RELAXED = {
    "index": (16, 26, 14),
    "middle": (21, 32, 16),
    "ring": (25, 36, 17),
    "pinky": (29, 38, 18),
    "thumb": (8, 12, 14),
}
CLOSING = 0.9  # how much of their resting spread the fingers give up


def relaxed_fingers(rig: Rig) -> dict[int, Array]:
    """Each finger bone's (3, 3) rotation from rest in its own axes. Curl that the rest pose has already counts."""
    found, heads, turns = rig.knuckles, rig.rest[:, :3, 3], rig.turns
    poses = {}
    for side, wrist, sign in zip(("left", "right"), WRISTS, SIDE_SIGNS, strict=True):
        fingers = {name: [found[key] for k in (1, 2, 3) if (key := f"{side}_{name}{k}") in found] for name in RELAXED}
        knuckles = [heads[bones[0]] for name, bones in fingers.items() if bones and name != "thumb"]
        if not knuckles:
            continue
        along = unit(np.mean(knuckles, 0) - heads[rig.joints[wrist]])
        palm = unit(np.cross(knuckles[-1] - knuckles[0], along)) * sign if len(knuckles) > 1 else -turns[wrist, 2]
        hinge = np.cross(along, palm)
        for name, bones in fingers.items():
            before = direction = along
            for index, (bone, degrees) in enumerate(zip(bones, RELAXED[name], strict=False)):
                if index + 1 < len(bones):
                    direction = unit(heads[bones[index + 1]] - heads[bone])
                if name == "thumb":
                    turn = unit(np.cross(direction, along + 0.6 * palm - sign * hinge * 0.5 * index)) * np.radians(
                        degrees
                    )
                else:
                    curl = np.arctan2(dot(np.cross(before, direction), hinge), dot(before, direction))
                    turn = hinge * max(np.radians(degrees) - curl, 0)
                    turn = turn + palm * CLOSING * dot(np.cross(direction, along), palm) * (index == 0)
                poses[bone] = rot.from_vector(unit(rig.rest[bone, :3, :3].T) @ turn)
                before = direction
    return poses
