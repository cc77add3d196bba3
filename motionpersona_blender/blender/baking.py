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
from ..motion.posing import local_poses
from ..motion.rig import Rig
from ..motion.skeleton import MISSING
from . import controls
from .rigs import even_scale

LINEAR = 1  # of Keyframe.interpolation
LAST_FRAME = 1_048_574  # Blender's


class Channel(NamedTuple):
    bone: str
    data_path: str
    values: Array  # (frames or 1, components)
    joint: int = MISSING  # that the bone moves with


def _rotation(bone: bpy.types.PoseBone, rotations: Array) -> Channel:
    """In the bone's own rotation mode."""
    if bone.rotation_mode not in ("QUATERNION", "AXIS_ANGLE"):
        return Channel(bone.name, bone.path_from_id("rotation_euler"), rot.to_euler(rotations, bone.rotation_mode))
    q = rot.unflip(rot.to_quaternion(rotations))
    if bone.rotation_mode == "QUATERNION":
        return Channel(bone.name, bone.path_from_id("rotation_quaternion"), q)
    values = np.c_[2 * np.arctan2(norm(q[:, 1:]), q[:, 0]), unit(q[:, 1:] + (0, 1e-9, 0))]
    return Channel(bone.name, bone.path_from_id("rotation_axis_angle"), values)


def _pose(bone: bpy.types.PoseBone, rotations: Array, location: Array | None, role: int = MISSING) -> list[Channel]:
    """A location or a scale that is not given is put back to rest, if it has been moved."""
    out = [_rotation(bone, rotations)._replace(joint=role)]
    if location is not None or bone.location.length > 1e-6:
        values = np.zeros((1, 3)) if location is None else location * (even_scale(bone) or 1)
        out.insert(0, Channel(bone.name, bone.path_from_id("location"), values, role))
    if even_scale(bone) is None:
        out.append(Channel(bone.name, bone.path_from_id("scale"), np.ones((1, 3))))
    return out


def channels(armature: bpy.types.Object, rig: Rig, clip: Clip) -> list[Channel]:
    if gone := [name for name in rig.names if name not in armature.pose.bones]:
        raise Refusal(f"The bone '{gone[0]}' was removed or renamed during the work")
    wiring, bones, out = controls.wire(armature, rig), [armature.pose.bones[name] for name in rig.names], {}
    for bone in wiring.held:
        out[bone] = _pose(bones[bone], np.eye(3)[None], np.zeros((1, 3)))
    for bone, pose in relaxed_fingers(rig).items():
        out[wiring.fingers[bone]] = _pose(bones[wiring.fingers[bone]], pose[None], None)
    size = float(np.ptp(rig.joint_rest(), axis=0).max())
    for drive, (rotations, location) in zip(wiring.drives, local_poses(rig, wiring.drives, clip), strict=True):
        moves = drive.above == MISSING or norm(location @ drive.axes.T).max() > 1e-4 * size
        moves &= not bones[drive.bone].bone.use_connect
        out[drive.bone] = _pose(bones[drive.bone], rotations, location if moves else None, drive.joint)
    switches = [
        Channel(name, f'{armature.pose.bones[name].path_from_id()}["{key}"]', np.array([[value]]))
        for name, key, value in wiring.switches
    ]
    return [channel for bone in sorted(out) for channel in out[bone]] + switches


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
