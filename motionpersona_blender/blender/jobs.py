"""Generating onto an armature, and refitting. Nothing in the file changes until the last step."""

import bpy

from .. import generation
from ..errors import Refusal
from ..inference import model as models
from ..inference.rollout import Job, T, finish
from ..motion.rig import Rig, measure
from ..motion.skeleton import Body
from ..planning.cast import Cast
from ..planning.plan import Plan
from . import baking, paths, rigs, takes


def _part(job: Job[T], start: float, stop: float) -> Job[T]:
    while True:
        try:
            yield start + next(job) * (stop - start)
        except StopIteration as done:
            return done.value


def _body(armature: bpy.types.Object, rig: Rig) -> Body:
    return measure(rig).widened(armature.motionpersona.girth)


def generate(
    context: bpy.types.Context, armature: bpy.types.Object, path: bpy.types.Object, plan: Plan, cast: Cast
) -> Job[str]:
    """Returns a line for the user."""
    baking.check_writable(armature)
    scene, line, rig, model = context.scene, paths.read(context, path), rigs.read(context, armature), models.load()
    body, spacing = _body(armature, rig), armature.motionpersona.arm_spacing
    start, fps, identity = scene.frame_start, scene.render.fps / scene.render.fps_base, armature.session_uid
    performance = yield from _part(generation.perform(model, cast, plan, line, body.scale), 0, 0.8)
    clip = yield from _part(generation.fit(model, performance, body, fps, spacing), 0.8, 1)
    # The interface ran meanwhile, so find the armature again.
    armature = next((found for found in bpy.data.objects if found.session_uid == identity), None)
    if armature is None:
        raise Refusal("The character was deleted during the work")
    if start + len(clip) - 1 > baking.LAST_FRAME:
        raise Refusal(f"The walk would end after Blender's last frame, {baking.LAST_FRAME}")
    baking.check_writable(armature)
    keys = baking.channels(armature, rig, clip)
    action = baking.new_action(armature, f"{plan.persona} {plan.style} {plan.seed}".title())
    baking.fill(action, keys, start)
    takes.store(action, takes.Take(performance, plan, model.id, start, fps))
    scene = bpy.context.scene
    scene.frame_end = max(scene.frame_end, start + len(clip) - 1)
    constrained = [name for name in {key.bone for key in keys} if armature.pose.bones[name].constraints]
    warning = f"; constraints on '{min(constrained)}' may override it" if constrained else ""
    return f"Made '{action.name}': {len(clip) / fps:.1f} s, frames {start} to {start + len(clip) - 1}{warning}"


def refit(context: bpy.types.Context, armature: bpy.types.Object) -> str:
    """Fit the current take to the body as it now is. Returns a line for the user, or an empty one."""
    action = takes.current(armature)
    if action is None:
        return ""
    baking.check_writable(armature)
    take, rig, notes = takes.load(action), rigs.read(context, armature), []
    body = _body(armature, rig)
    clip = finish(generation.fit(models.load(), take.performance, body, take.fps, armature.motionpersona.arm_spacing))
    keys = baking.channels(armature, rig, clip)
    if takes.edited(action) or action.users > 1 + action.use_fake_user or not action.is_editable:
        notes.append(f"'{action.name}' is edited or shared, so it is kept and a fresh copy was refitted.")
        action = baking.new_action(armature, action.name)
    baking.fill(action, keys, take.start)
    takes.store(action, take)
    factor = take.performance.distance_factor(body)
    if abs(factor - 1) > 0.005:
        notes.append(f"The same steps now cover {factor:.0%} of the path. Generate again to end at its end.")
    return " ".join(notes)
