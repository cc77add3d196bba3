"""Act a Plan's steps on a humanoid, as a new take: from its rest place, or on from the playhead."""

from dataclasses import replace
from functools import cache, partial

import bpy
import numpy as np

from ..acting import sequence
from ..acting.shot import MEMORY, Company, whole
from ..errors import Refusal
from ..inference import actor
from ..inference import model as models
from ..inference.rollout import Job
from ..motion import contacts
from ..motion import rotations as rot
from ..motion.arrays import Array, norm, sample
from ..motion.clip import FPS, times
from ..planning import naming
from ..planning.cast import Cast
from ..planning.plan import Plan
from ..planning.steps import Staged
from ..reworking import Excerpt
from . import curves, edits, layers, own_clips, paths, preferences, readback, takes
from .subject import Subject


def _bounds(subject: Subject, words: str, place: Array) -> Array:
    armature = subject.armature()
    others = {x.name: x for x in bpy.context.scene.objects if x != armature and x.find_armature() != armature}
    boxes = []
    for name in naming.matching(words, others):
        world = np.array(others[name].matrix_world)
        corners = rot.apply(world[:3, :3], np.array(others[name].bound_box)) + world[:3, 3]
        boxes.append(np.stack([corners.min(0), corners.max(0)]))
    if not boxes:
        raise Refusal(f"The scene has no object that is called anything like '{words}'")
    return min(boxes, key=lambda box: norm(np.clip(place, *box) - place))


def _past(context: bpy.types.Context, subject: Subject, frame: int) -> tuple[Excerpt, edits.Source | None]:
    """The motion up to that frame; and the action to keep the earlier keys of, if they can be kept."""
    armature = subject.armature()
    action = layers.playing(armature)
    if action and frame > action.curve_frame_range[0] and edits.can_splice(armature, action):
        source = edits.Source.of(context, armature, frame)
        count = source.index(frame) + 1
        return source.old._replace(clip=source.old.clip.cut(0, count), floor=source.old.floor[:count]), source
    clip = readback.clip(armature, subject.rig, action, frame - np.arange(round(subject.fps))[::-1], subject.fps)
    floor = np.full(len(clip), subject.floor_under(clip))
    return Excerpt(replace(clip, contacts=contacts.found(clip, subject.body, floor)), floor, subject.body), None


def perform(
    context: bpy.types.Context, armature: bpy.types.Object, path: bpy.types.Object | None, plan: Plan, cast: Cast,
    frame: int | None,
) -> Job[Staged]:  # fmt: skip
    if not plan.steps:
        raise Refusal("There are no steps to act: type a prompt first")
    if path is None and any(step.on_path for step in plan.steps):
        raise Refusal("There is no path to follow: pick or select a curve, or click Draw Path")
    subject, start, source = Subject.of(context, armature), context.scene.frame_start if frame is None else frame, None
    line = paths.read(context, path) if any(step.on_path for step in plan.steps) else np.zeros((0, 3))
    company = Company(models.load(), actor.load(), cast, plan, subject.body, subject.arm_spacing)
    borrowed = cache(partial(own_clips.as_clip, subject, folder=preferences.clips_folder()))
    around = sequence.Surroundings(line, borrowed, partial(_bounds, subject))
    path_name = path.name if path and len(line) else ""
    if frame is None:
        x, y, yaw = subject.home
        shot = yield from sequence.begin(company, np.array([x, y, subject.soles]), yaw, around)
    else:
        old, source = _past(context, subject, frame)
        at = len(old.clip) - 1 - np.arange(MEMORY)[::-1] * subject.fps / FPS
        shot = sequence.resume(company, old.clip.sampled(at, FPS), sample(old.floor, at))
    starts = yield from sequence.act(shot, plan.steps, around)

    made, at = whole(shot.pieces), times(shot.frames, FPS, subject.fps)
    clip, floor, hands = (
        made.clip.resampled(subject.fps),
        sample(made.floor, at) - subject.height,
        sample(made.hands, at),
    )
    frames = (*(start + round(first * subject.fps / FPS) for first in starts[:-1]), start + len(clip) - 1)
    model = f"{company.model.id}+{company.actor.id}"
    if source:
        source = replace(source, take=replace(source.take, plan=plan))
        deed = f"prompted from {start}: {plan.persona}, seed {plan.seed}, model {model}"
        return Staged(source.spliced(source.index(start), clip, floor, deed, np.array([0]), hands), frames)
    keys = subject.keys(clip, subject.channels(clip, start, hands), plan)
    action = curves.new_action(subject.armature(), " ".join(plan.prompt.split())[:48].strip().capitalize() or "Steps")
    curves.fill(action, keys, start)
    take = takes.Take(takes.PROMPT, plan, model, start, subject.fps, clip.contacts, floor, path_name, line)
    return Staged(subject.show(action, take), frames)
