"""Find the 22 joints among a skeleton's bones, and the turns that bring its rest pose to a T."""

import itertools
import json
import re
from collections.abc import Sequence
from functools import cache

import numpy as np

from ..errors import Refusal
from ..resources import PRESETS
from . import rotations as rot
from .arrays import Array, X, Y, Z, norm, unit
from .skeleton import (
    ANKLES,
    ARMS,
    CHEST,
    ELBOWS,
    HIPS,
    JOINTS,
    KNEES,
    LEGS,
    PARENTS,
    PELVIS,
    SHOULDERS,
    SIDE_SIGNS,
    SPINE1,
    SPINE2,
    WRISTS,
)  # fmt: skip

MISSING = -1
_NEEDED = {
    "hip": "thigh",
    "knee": "shin",
    "ankle": "foot",
    "shoulder": "upper arm",
    "elbow": "forearm",
    "wrist": "hand",
}


def plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


@cache
def _families() -> list[dict[str, str]]:
    """For each rig family, the bone name of each joint that it has."""
    tables = json.loads((PRESETS / "rig_names.json").read_bytes())["families"].values()
    return [
        {
            (f"{side}_{joint}" if "{}" in name else joint): plain(name.format(word))
            for joint, name in table["bones"].items()
            for side, word in zip(("left", "right"), table["sides"], strict=True)
        }
        for table in tables
    ]


def match_names(names: Sequence[str]) -> dict[str, int]:
    """Joint name to bone index, by the family that fits best. Any prefix and letter case will do."""
    bones = sorted((len(name), plain(name), index) for index, name in enumerate(names))

    def match(family: dict[str, str]) -> dict[str, int]:
        return {
            joint: index for joint, wanted in family.items() for _, name, index in bones[::-1] if name.endswith(wanted)
        }

    return max(map(match, _families()), key=len)


def ancestry(bone: int, parents: Sequence[int]) -> list[int]:
    """The bones from the root down to this one."""
    line = []
    while bone != MISSING:
        line.append(bone)
        bone = parents[bone]
    return line[::-1]


def find_joints(names: Sequence[str], parents: Sequence[int]) -> list[int]:
    """The bone of each of the 22 joints, or MISSING. Limbs are found by name, pelvis and spine by structure."""
    found = match_names(names)
    absent = [f"{side} {word}" for joint, word in _NEEDED.items() for side in ("left", "right")
              if f"{side}_{joint}" not in found]  # fmt: skip
    if absent:
        raise Refusal(f"no bone was found for: {', '.join(absent)}")
    bones = [found.get(joint, MISSING) for joint in JOINTS]
    for limb in (*LEGS[:, :3], *ARMS):
        for upper, lower in itertools.pairwise(limb):
            if bones[upper] not in ancestry(bones[lower], parents):
                raise Refusal(f"bone '{names[bones[lower]]}' does not hang from '{names[bones[upper]]}'")

    def shared(joints: list[int]) -> list[int]:
        first, *others = (ancestry(bones[joint], parents) for joint in joints)
        return [bone for bone in first if all(bone in other for other in others)]

    base = shared(HIPS + SHOULDERS)
    if not base:
        raise Refusal("its legs and arms do not hang from one hip bone")
    spine = shared(SHOULDERS)[len(base) :]
    bones[PELVIS] = base[-1]
    bones[CHEST] = spine[-1] if spine else MISSING
    bones[SPINE1] = spine[(len(spine) - 1) // 3] if len(spine) > 1 else MISSING
    bones[SPINE2] = spine[-2] if len(spine) > 2 else MISSING
    return bones


def t_pose_turns(rest: Array, bones: Sequence[int]) -> Array:
    """(22, 3, 3) world turns that take each joint from a standing rest pose to a T-pose that faces -Y.

    `rest` is the (22, 3) joint positions. Limbs are straightened; trunk and feet are taken as upright and flat.
    """
    for joint, child in zip(HIPS + SHOULDERS + KNEES + ELBOWS, KNEES + ELBOWS + ANKLES + WRISTS, strict=True):
        if norm(rest[child] - rest[joint]) < 1e-6:
            raise Refusal(f"the limb at {JOINTS[joint].replace('_', ' ')} has no length")
    across = unit(rest[HIPS[0]] - rest[HIPS[1]])
    up = unit(rest[SHOULDERS].mean(0) - rest[LEGS[:, 2]].mean(0))
    stand = np.eye(3) if up[2] > 0.9 else rot.between(up, Z)
    across = stand @ across
    turns = np.tile(rot.about(2, -np.arctan2(across[1], across[0])) @ stand, (len(JOINTS), 1, 1))
    for side, sign in enumerate(SIDE_SIGNS):
        for limb, direction in ((LEGS[side], -Z), (ARMS[side], sign * X)):
            turn = turns[PELVIS]
            for joint, child in itertools.pairwise(limb):
                turn = turns[joint] = rot.between(turn @ (rest[child] - rest[joint]), direction) @ turn
        turns[ARMS[side, 2]] = turns[ARMS[side, 1]]
        ankle, toe = LEGS[side, 2:]
        foot = turns[PELVIS] @ (rest[toe] - rest[ankle]) * (1, 1, 0)
        if bones[toe] != MISSING and -foot[1] > abs(foot[0]):
            turns[[ankle, toe]] = rot.between(foot, -Y) @ turns[PELVIS]
    return turns


def joint_positions(heads: Array, bones: Sequence[int]) -> Array:
    """(22, 3) from the bones' head positions. A missing joint lies where its parent does."""
    out = heads[list(bones)]
    for joint, bone in enumerate(bones):
        if bone == MISSING:
            out[joint] = out[PARENTS[joint]]
    return out
