"""Read the pose that Blender evaluates back into a Clip, and export it."""

from pathlib import Path

import bpy
import numpy as np

from ..body import amass
from ..body.figure import BETAS
from ..errors import Refusal
from ..motion import rotations as rot
from ..motion.arrays import unit
from ..motion.clip import FPS, Clip
from ..motion.rig import Rig, measure
from ..motion.skeleton import HIPS, MISSING, PARENTS, PELVIS
from . import bodies, preferences, rigs


def read_clip(context: bpy.types.Context, armature: bpy.types.Object, rig: Rig) -> Clip:
    """The armature's action at 30 fps. Contacts are not known, and are left at 0."""
    action = armature.animation_data.action if armature.animation_data else None
    if action is None or action.frame_range[0] == action.frame_range[1]:
        raise Refusal(f"'{armature.name}' has no animation")
    scene, bones = context.scene, list(rig.joints)
    for joint, bone in enumerate(bones):
        bones[joint] = bones[PARENTS[joint]] if bone == MISSING else bone
    before, poses = (scene.frame_current, scene.frame_subframe), []
    first, last = action.frame_range
    for frame in np.arange(first, last + 1e-3, scene.render.fps / scene.render.fps_base / FPS):
        scene.frame_set(int(frame // 1), subframe=frame % 1)
        poses.append([armature.matrix_world @ armature.pose.bones[rig.names[bone]].matrix for bone in bones])
    scene.frame_set(before[0], subframe=before[1])
    world = np.array(poses)
    moved = rot.inverse(unit(rot.inverse(world[..., :3, :3]))) @ unit(rot.inverse(rig.rest[bones][:, :3, :3]))
    return Clip(world[:, HIPS][..., :3, 3].mean(1), moved @ rot.inverse(rig.turns), np.zeros((len(world), 2)))


def _rest_relative(clip: Clip, rig: Rig) -> np.ndarray:
    """SMPL-X's zero pose is its own rest pose, whose limbs are not quite straight."""
    turns = rig.turns
    return clip.rotations @ turns @ turns[PELVIS].T


def write_amass(context: bpy.types.Context, armature: bpy.types.Object, path: Path) -> int:
    rig = rigs.read(context, armature)
    clip = read_clip(context, armature, rig)
    pelvis = clip.positions(measure(rig))[:, PELVIS]
    if armature.motionpersona.kind == bodies.SMPLX:
        amass.write(path, _rest_relative(clip, rig), pelvis, preferences.smplx_model(), armature.motionpersona.betas)
    else:
        model = preferences.smplx_model() if preferences.smplx_path() else None
        official = "left_eye_smplhf" in rig.names
        amass.write(
            path, _rest_relative(clip, rig) if official else clip.rotations, pelvis, model, _shape_keys(armature)
        )
    return len(clip)


def _shape_keys(armature: bpy.types.Object) -> list[float]:
    """The betas of a character made by the official SMPL-X add-on; zeros for any other."""
    keys = [child.data.shape_keys for child in armature.children if child.type == "MESH" and child.data.shape_keys]
    values = {block.name: block.value for key in keys for block in key.key_blocks}
    return [values.get(f"Shape{index:03d}", 0.0) for index in range(BETAS)]
