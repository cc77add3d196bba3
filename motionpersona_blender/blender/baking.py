"""Turn a Clip into the F-curves of an action."""

import hashlib
from typing import NamedTuple

import bpy
import numpy as np

from ..errors import Refusal
from ..motion import rotations as rot
from ..motion.arrays import Array, norm, unit
from ..motion.clip import Clip
from ..motion.hands import relaxed_fingers
from ..motion.humanoid import ancestry
from ..motion.rig import Rig, local_poses
from ..motion.skeleton import PELVIS
from .rigs import even_scale

LINEAR = 1  # of Keyframe.interpolation
LAST_FRAME = 1_048_574  # Blender's


class Channel(NamedTuple):
    bone: str
    data_path: str
    values: Array  # (frames or 1, components)


def _rotation(bone: bpy.types.PoseBone, rotations: Array) -> Channel:
    """In the bone's own rotation mode."""
    if bone.rotation_mode not in ("QUATERNION", "AXIS_ANGLE"):
        return Channel(bone.name, bone.path_from_id("rotation_euler"), rot.to_euler(rotations, bone.rotation_mode))
    q = rot.unflip(rot.to_quaternion(rotations))
    if bone.rotation_mode == "QUATERNION":
        return Channel(bone.name, bone.path_from_id("rotation_quaternion"), q)
    values = np.c_[2 * np.arctan2(norm(q[:, 1:]), q[:, 0]), unit(q[:, 1:] + (0, 1e-9, 0))]
    return Channel(bone.name, bone.path_from_id("rotation_axis_angle"), values)


def channels(armature: bpy.types.Object, rig: Rig, clip: Clip) -> list[Channel]:
    poses, travel = local_poses(rig, clip)
    poses |= {bone: pose[None] for bone, pose in relaxed_fingers(rig).items()}
    out = []
    # Bones between the keyed ones are held at rest, or a pose left by another action would displace the walk.
    for number in sorted({bone for keyed in poses for bone in ancestry(keyed, rig.parents)}):
        bone = armature.pose.bones.get(rig.names[number])
        if bone is None:
            raise Refusal(f"The bone '{rig.names[number]}' was removed or renamed during the work")
        if number == rig.joints[PELVIS]:
            out.append(Channel(bone.name, bone.path_from_id("location"), travel * (even_scale(bone) or 1)))
        elif number not in poses or bone.location.length > 1e-6:
            out.append(Channel(bone.name, bone.path_from_id("location"), np.zeros((1, 3))))
        out.append(_rotation(bone, poses.get(number, np.eye(3)[None])))
        if even_scale(bone) is None:
            out.append(Channel(bone.name, bone.path_from_id("scale"), np.ones((1, 3))))
    return out


def check_writable(armature: bpy.types.Object) -> None:
    if not armature.is_editable:
        raise Refusal(f"'{armature.name}' is linked from another file: make a library override first")
    if armature.animation_data and armature.animation_data.use_tweak_mode:
        raise Refusal(f"'{armature.name}' is tweaking an NLA strip: leave tweak mode first")


def new_action(armature: bpy.types.Object, name: str) -> bpy.types.Action:
    """An empty action on the armature. The one that it replaces is kept in the file."""
    action = bpy.data.actions.new(name)
    slot = action.slots.new("OBJECT", armature.name)
    action.layers.new("Layer").strips.new(type="KEYFRAME").channelbag(slot, ensure=True)
    data = armature.animation_data_create()
    if data.action:
        data.action.use_fake_user = True
    data.action, data.action_slot = action, slot
    data.action_blend_type, data.action_influence = "REPLACE", 1.0
    return action


def fill(action: bpy.types.Action, keys: list[Channel], start: int) -> None:
    """Replace all the curves of an action made by `new_action`."""
    bag = action.layers[0].strips[0].channelbags[0]
    bag.fcurves.clear()
    for bone, data_path, values in keys:
        group = bag.groups.get(bone) or bag.groups.new(bone)
        points = np.empty((len(values), 2), np.float32)
        points[:, 0] = start + np.arange(len(values))
        for index, column in enumerate(values.T):
            curve = bag.fcurves.new(data_path, index=index)
            curve.group, points[:, 1] = group, column
            curve.keyframe_points.add(len(points))
            curve.keyframe_points.foreach_set("co", points.ravel())
            curve.keyframe_points.foreach_set("interpolation", np.full(len(points), LINEAR, np.int32))
            curve.update()
    action.update_tag()


def fingerprint(action: bpy.types.Action) -> str:
    """Changes with any edit to the action's curves."""
    digest = hashlib.sha256(str(len(action.slots)).encode())
    for curve in (c for layer in action.layers for s in layer.strips for bag in s.channelbags for c in bag.fcurves):
        digest.update(
            f"{curve.data_path}{curve.array_index}{curve.mute}{len(curve.modifiers)}{curve.extrapolation}".encode()
        )
        for name, width, kind in (("co", 2, np.float32), ("interpolation", 1, np.int32)):
            values = np.empty(width * len(curve.keyframe_points), kind)
            curve.keyframe_points.foreach_get(name, values)
            digest.update(values.tobytes())
    return digest.hexdigest()
