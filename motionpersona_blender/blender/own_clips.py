"""The clips that a rig brings along: arranged in the NLA on any rig, or read as a Clip on a humanoid."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import bpy
import numpy as np

from ..errors import Refusal
from ..language.joints import WHOLE, Joints
from ..motion import borrowing, bvh, joint_keys, strides
from ..motion import rotations as rot
from ..motion.arrays import Array, norm
from ..motion.clip import FPS, Clip
from ..motion.humanoid import ancestry
from ..motion.strides import Stride
from ..planning import arranging
from ..planning.plan import LAST_FRAME
from ..planning.steps import BVH, CLIP, MAX_SECONDS, MAX_STEPS, MODEL, Staged, Step
from . import any_rig, arrangement, curves, layers, paths, readback, settings
from .baking import rotation_property
from .subject import Subject

MAX_FOLDER_ENTRIES = 50_000
PLACEMENT = ("location", "rotation_euler", "rotation_quaternion", "rotation_axis_angle", "scale")


def _files(folder: Path | None) -> dict[str, Path]:
    entries = list(islice(folder.rglob("*"), MAX_FOLDER_ENTRIES + 1)) if folder and folder.is_dir() else []
    if len(entries) > MAX_FOLDER_ENTRIES:
        raise Refusal(f"The BVH folder {folder} holds more than {MAX_FOLDER_ENTRIES:,} files: choose a smaller one")
    found = (path for path in sorted(entries, reverse=True) if path.name.lower().endswith((".bvh", ".bvh.gz")))
    return {bvh.clip_name(path): path for path in found if not path.name.startswith(".")}


def offered(armature: bpy.types.Object, folder: Path | None) -> dict[str, str]:
    """The source of each clip, by its name. An action hides a file of the same name."""
    return dict.fromkeys(sorted(_files(folder)), BVH) | {action.name: CLIP for action in any_rig.own_actions(armature)}


def _action(armature: bpy.types.Object, name: str, fps: float) -> bpy.types.Action:
    action = bpy.data.actions.get(name)
    if action is None or not any_rig.fits(armature, action):
        raise Refusal(f"'{armature.name}' has no clip called '{name}'")
    if np.ptp(action.frame_range) > MAX_SECONDS * fps:
        raise Refusal(f"The clip '{name}' is longer than {MAX_SECONDS} s")
    return action


def as_clip(subject: Subject, step: Step, folder: Path | None) -> Clip:
    """One pass at 30 fps on the subject's body, on a floor at 0, with contacts. A walk in place is made to travel."""
    if step.source == BVH:
        if (path := _files(folder).get(step.action)) is None:
            raise Refusal(f"There is no file '{step.action}.bvh' in the BVH folder")
        return borrowing.from_file(path, subject.body, MAX_SECONDS)
    armature = subject.armature()
    first, last = (action := _action(armature, step.action, subject.fps)).frame_range
    frames = np.linspace(first, last, max(round((last - first) / subject.fps * FPS), 1) + 1)
    clip, world = readback.clip(armature, subject.rig, action, frames, FPS), np.array(armature.matrix_world)
    moved = world @ any_rig.whole_motion(any_rig.curves_of(armature, action), armature, frames) @ np.linalg.inv(world)
    turns = moved[:, :3, :3]
    clip = replace(clip, root=rot.apply(turns, clip.root) + moved[:, :3, 3], rotations=turns[:, None] @ clip.rotations)
    return borrowing.grounded(clip, subject.body, step.action)


@dataclass(frozen=True)
class _Creature:
    armature: bpy.types.Object
    joints: Joints
    frame: Array  # (4, 4) from its own space, with the origin amid its feet and facing -Y, to the armature's

    @staticmethod
    def of(armature: bpy.types.Object) -> "_Creature":
        joints, (up, forward), frame = any_rig.joints(armature), any_rig.axes(armature), np.eye(4)
        frame[:3, :3] = np.c_[np.cross(up, forward), -forward, up]
        heads = joints.rest[:, :3, 3] @ frame[:3, :3]
        frame[:3, 3] = frame[:3, :3] @ (
            heads[heads[:, 2] <= heads[:, 2].min() + 0.3 * np.ptp(heads[:, 2])].mean(0) * (1, 1, 0)
        )
        return _Creature(armature, joints, frame)

    def frames(self, action: bpy.types.Action) -> Array:
        first, last = action.frame_range
        return first + np.arange(round(last - first) + 1)

    def stride(self, action: bpy.types.Action, fps: float) -> Stride:
        armature, frames, parents = self.armature, self.frames(action), self.joints.parents
        index = {bone.name: number for number, bone in enumerate(armature.pose.bones)}
        world = readback.matrices(armature, action, [index[name] for name in self.joints.names], frames)
        whole = any_rig.whole_motion(any_rig.curves_of(armature, action), armature, frames)
        own = np.linalg.inv(self.frame) @ whole @ np.linalg.inv(armature.matrix_world)
        poses = (own[:, None] @ world)[..., :3, :]
        points, tails = poses[..., 3], poses[..., 3] + poses[..., 1] * self.joints.lengths[:, None]
        # A root or a control that stays behind is no part of the body.
        carried = np.bincount(np.concatenate([ancestry(bone, parents) for bone in range(len(parents))]))
        helpers = (2 * carried > len(parents)) | (np.array(parents) == WHOLE)
        helpers |= [not armature.data.bones[name].use_deform for name in self.joints.names]
        body = ~helpers | (norm(np.ptp(points, axis=0)) > 1e-4 * self.joints.size)
        body |= ~body.any()
        return strides.measure(points[:, body], action.name, self.joints.size, fps, tails[:, body])

    def moved(self, places: Array, yaws: Array) -> Array:
        """(frames, 4, 4) in the armature's space."""
        out = np.tile(np.eye(4), (len(yaws), 1, 1))
        out[:, :3, :3], out[:, :3, 3] = rot.about(2, yaws), places
        return self.frame @ out @ np.linalg.inv(self.frame)

    def in_place(self, action: bpy.types.Action, stride: Stride) -> bpy.types.Action:
        """A copy that leaves the object alone, and whose root motion is left to the travel track."""
        armature, frames, found = self.armature, self.frames(action), any_rig.curves_of(self.armature, action)
        copy, count = action.copy(), np.arange(len(frames)) * stride.rooted
        copy.name, copy.use_fake_user, copy[any_rig.DERIVED] = f"{action.name} (in place)", False, True
        bag = curves.bag(copy, readback.slot_for(armature, copy))
        moved = np.linalg.inv(self.moved(np.outer(count, stride.moves[0]), count * stride.spin))
        moved, written = moved @ any_rig.whole_motion(found, armature, frames), {}
        tops = (
            [] if np.allclose(moved, np.eye(4), atol=1e-5) else np.flatnonzero(np.array(self.joints.parents) == WHOLE)
        )
        for top in tops:
            bone, rest = armature.pose.bones[self.joints.names[top]], self.joints.local[top]
            pose = moved @ any_rig.in_parent(found, bone, rest, frames)
            written[bone, "location"] = (pose[:, :3, 3] - rest[:3, 3]) @ any_rig.location_axes(bone, rest)
            written[bone, rotation_property(bone)] = joint_keys.to_mode(
                rest[:3, :3].T @ pose[:, :3, :3], bone.rotation_mode
            )
        dropped = {*PLACEMENT, *(bone.path_from_id(name) for bone, name in written)}
        for curve in [curve for curve in bag.fcurves if curve.data_path in dropped]:
            bag.fcurves.remove(curve)
        for (bone, name), values in written.items():
            any_rig.put_smooth(bag, bone, name, frames, values, eased=False)
        return copy

    def placed(self) -> tuple[Array, Array]:
        """The object's (4, 4) in its parent without our travel, and the (3, 3) of its own rotation alone."""
        armature, home, out = self.armature, arrangement.home(self.armature), np.eye(4)
        mode, own = armature.rotation_mode, any_rig.transforms({}, armature, np.zeros(1))[0]
        delta = home.get(f"delta_{rotation_property(armature)}", (0, 0, 1, 0))
        out[:3, :3] = joint_keys.from_mode(np.array([delta]), mode)[0] @ own[:3, :3]
        out[:3, :3] *= np.multiply(armature.scale, armature.delta_scale)
        out[:3, 3] = own[:3, 3] + home["delta_location"]
        return out, own[:3, :3]

    def travel(self, planned: arranging.Arrangement, start: int) -> bpy.types.Action:
        armature, (placed, own), at = self.armature, self.placed(), start + np.arange(len(planned.yaws), dtype=float)
        moved, scale = self.moved(planned.places, planned.yaws), np.multiply(armature.scale, armature.delta_scale)
        turns = placed[:3, :3] / scale @ moved[:, :3, :3]
        pivots = (placed @ moved @ self.frame[:, 3])[:, :3]
        shifts = pivots - turns @ (scale * self.frame[:3, 3]) - np.array(armature.location)
        keyed = {"delta_location": (shifts, 0.001 * self.joints.size * np.abs(scale).mean())}
        if planned.yaws.any():
            keyed[f"delta_{rotation_property(armature)}"] = (
                joint_keys.to_mode(turns @ own.T, armature.rotation_mode),
                1e-3,
            )
        action = curves.new_action(armature, f"{armature.name} Travel")
        action[any_rig.DERIVED] = True
        for name, (values, allowed) in keyed.items():
            keys = joint_keys.thinned(at, values, allowed, eased=False)
            any_rig.put_smooth(curves.bag(action), armature, name, at[keys], values[keys], eased=False)
        return action


def _keeps_the_object(armature: bpy.types.Object, actions: Sequence[bpy.types.Action]) -> bool:
    """Imported actions often key the object. That is harmless if all do so alike, and hold it where it is."""
    keyed = [{k: c for k, c in any_rig.curves_of(armature, action).items() if k[0] in PLACEMENT} for action in actions]
    return all(found.keys() == keyed[0].keys() for found in keyed) and all(
        np.allclose(curves.read(curve, ("co",))["co"][:, 1], getattr(armature, path)[index], atol=1e-4)
        for found in keyed
        for (path, index), curve in found.items()
    )


def _with_clips(armature: bpy.types.Object, steps: Sequence[Step]) -> list[Step]:
    """A turn is made with the clip before it, or at the start with the one after it."""
    if not 0 < len(steps) <= MAX_STEPS:
        raise Refusal(f"An arrangement takes 1 to {MAX_STEPS} steps")
    out, clip = [], next((step.action for step in steps if step.source == CLIP), "")
    for step in steps:
        if (step.source, step.action) == (MODEL, "turn") and clip:
            degrees = step.degrees or (90 if step.direction in ("left", "right") else 180)
            out.append(replace(step, action=clip, source=CLIP, degrees=degrees, count=0))
        elif step.source == CLIP:
            out.append(step)
            clip = step.action
        else:
            raise Refusal(f"'{step.action}' needs a humanoid: only the clips of '{armature.name}' can be arranged")
    return out


def _guide(context: bpy.types.Context, armature: bpy.types.Object, step: Step) -> Array:
    """(points, 3) in the world: the drawn path, or the one point of the step's target."""
    if step.on_path:
        if (path := settings.path(context)) is None:
            raise Refusal("There is no path to follow: pick one, or click Draw Path")
        if not np.isfinite(line := paths.read(context, path)).all() or not np.ptp(line[:, :2], axis=0).any():
            raise Refusal(f"The path '{path.name}' has no length along the floor")
        return line
    own, wanted = {armature, *armature.children_recursive}, step.target.casefold()
    named = [found for found in context.scene.objects if wanted in found.name.casefold() and found not in own]
    if not named:
        raise Refusal(f"The scene has no object called '{step.target}'")
    return np.array([min(named, key=lambda found: len(found.name)).matrix_world.translation])


def arrange(context: bpy.types.Context, armature: bpy.types.Object, steps: Sequence[Step]) -> Staged:
    """From the scene's start frame. It replaces our last arrangement, unless the user has edited that."""
    layers.check_writable(armature)
    context.view_layer.update()
    scene, creature, steps = context.scene, _Creature.of(armature), _with_clips(armature, steps)
    if abs(armature.matrix_world.determinant()) < 1e-18:
        raise Refusal(f"'{armature.name}' has a scale of zero")
    fps, start = scene.render.fps / scene.render.fps_base, scene.frame_start
    actions = {step.action: _action(armature, step.action, fps) for step in steps}
    world = np.array(armature.matrix_world @ armature.matrix_basis.inverted()) @ creature.placed()[0] @ creature.frame
    inward, guided = np.linalg.inv(world), ((n, step) for n, step in enumerate(steps) if step.on_path or step.target)
    guides = {n: _guide(context, armature, step) @ inward[:3, :3].T + inward[:3, 3] for n, step in guided}
    measured = {name: creature.stride(action, fps) for name, action in actions.items()}
    stage = arranging.Stage(measured, creature.joints.size, 1 / float(norm(world[:3, 1])), fps, guides)
    planned = arranging.arrange(steps, stage)
    if (last := start + len(planned.yaws) - 1) > LAST_FRAME:
        raise Refusal(f"The motion would end after Blender's last frame, {LAST_FRAME}")
    if planned.yaws.any() and armature.rotation_mode == joint_keys.AXIS_ANGLE:
        raise Refusal(f"'{armature.name}' cannot turn in Axis Angle mode: give the object another rotation mode")
    edited, safe, reels = arrangement.remove(armature), _keeps_the_object(armature, list(actions.values())), {}
    for name, action in actions.items():
        stride, keys_object = measured[name], any(path in PLACEMENT for path, _ in any_rig.curves_of(armature, action))
        played = creature.in_place(action, stride) if stride.rooted or (keys_object and not safe) else action
        reels[name] = arrangement.Reel(played, action.frame_range[0], len(stride.moves), stride.loops)
    travel = creature.travel(planned, start) if planned.places.any() or planned.yaws.any() else None
    arrangement.lay(armature, planned.strips, reels, travel, start)
    scene.frame_end, metres = max(scene.frame_end, last), norm(np.diff(planned.places, axis=0)).sum() / stage.metre
    starts = {strip.step: start + strip.start for strip in planned.strips[::-1]}
    line = f"Arranged {len(planned.strips)} of the rig's own clips in the NLA: frames {start} to {last}"
    line += f", {metres:.1f} m" * bool(travel) + ". The arrangement that you edited is kept, muted" * edited
    return Staged(line, (*sorted(starts.values()), last))
