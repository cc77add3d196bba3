"""Act a Plan's steps on a humanoid, as a new take: from its rest place, or on from the playhead."""

from dataclasses import replace
from functools import cache, partial

import bpy
import numpy as np

from ..acting import finding, handling, sequence
from ..acting.setting import Setting
from ..acting.shot import MEMORY, Company, whole
from ..errors import Refusal
from ..inference import actor
from ..inference import model as models
from ..motion import contacts
from ..motion.arrays import sample
from ..motion.clip import FPS, times
from ..motion.skin import Skin
from ..planning.cast import Cast
from ..planning.cues import STANDING
from ..planning.plan import Plan
from ..planning.steps import Staged
from ..planning.things import Thing
from ..reworking import Excerpt
from ..slicing import Job, part
from . import carrying, edits, jobs, layers, own_clips, paths, preferences, readback, scenery, takes, targets
from .drafts import drafts
from .subject import Subject


def _setting(subject: Subject, path_name: str) -> Setting:
    def named(words: str) -> list[Thing]:
        return targets.named(bpy.context, words, subject.armature())

    skin, go_round = Skin.of(subject.rig, subject.body), bpy.context.scene.motionpersona.scenery.go_round
    return Setting(scenery.venue(subject, [path_name]), named, skin, go_round, bool(scenery.corners(bpy.context)))


def past(context: bpy.types.Context, subject: Subject, frame: int) -> Job[tuple[Excerpt, edits.Source | None]]:
    """The motion up to that frame; and the action to keep the earlier keys of, if they can be kept."""
    armature = subject.armature()
    action = layers.playing(armature)
    if action and frame > action.curve_frame_range[0] and edits.can_splice(armature, action):
        source = yield from edits.Source.of(context, armature, frame)
        count = source.index(frame) + 1
        return source.old._replace(clip=source.old.clip.cut(0, count), floor=source.old.floor[:count]), source
    clip = readback.clip(armature, subject.rig, action, frame - np.arange(round(subject.fps))[::-1], subject.fps)
    floor = np.full(len(clip), subject.floor_under(clip))
    return Excerpt(replace(clip, contacts=contacts.found(clip, subject.body, floor)), floor, subject.body), None


def perform(
    context: bpy.types.Context, armature: bpy.types.Object, path: bpy.types.Object | None, plan: Plan, cast: Cast,
    frame: int | None,
) -> Job[Staged]:  # fmt: skip
    with carrying.on_frame(armature, frame):
        return (yield from _perform(context, armature, path, plan, cast, frame))


def _perform(
    context: bpy.types.Context, armature: bpy.types.Object, path: bpy.types.Object | None, plan: Plan, cast: Cast,
    frame: int | None,
) -> Job[Staged]:  # fmt: skip
    if not plan.steps:
        raise Refusal("There are no steps to act: type a prompt first")
    if path is None and any(step.on_path for step in plan.steps):
        raise Refusal("There is no path to follow: pick or select a curve, or click Draw Path")
    subject, start, source = Subject.of(context, armature), context.scene.frame_start if frame is None else frame, None
    line = paths.read(context, path) if any(step.on_path for step in plan.steps) else np.zeros((0, 3))
    yield 0.0
    company = Company(models.load(), actor.load().at(plan.quality), cast, plan, subject.body, subject.arm_spacing)
    borrowed = cache(partial(own_clips.as_clip, subject, folder=preferences.clips_folder()))
    path_name = path.name if path and len(line) else ""
    setting, around = _setting(subject, path_name), sequence.Surroundings(line, borrowed)
    yield 0.0
    if frame is None:
        x, y, yaw = subject.home
        if len(line) and (passage := (yield from setting.venue.passage(line))):
            around = replace(around, path=np.r_[passage.points[:1], line[1:]])
        place = yield from setting.venue.grounded(np.array([x, y, subject.soles]))
        shot = yield from sequence.begin(company, place, yaw, around)
    else:
        old, source = yield from part(past(context, subject, frame), 0, 0)
        at = len(old.clip) - 1 - np.arange(MEMORY)[::-1] * subject.fps / FPS
        shot = sequence.resume(company, old.clip.sampled(at, FPS), sample(old.floor, at))
    shot.setting = setting
    for found, sides in [] if frame is None else carrying.held(subject.armature(), frame):
        yield from handling.carry_on(shot, targets.thing(found, scenery.corners(bpy.context)), sides)
    if shot.posture == STANDING:
        yield from finding.make_room(setting, shot.place)
    starts = yield from part(sequence.act(shot, plan.steps, around), 0, 0.9)

    made, tracks = yield from part(handling.fitted(whole(shot.pieces), setting), 0.9, 0.9)
    yield 0.95
    at = times(shot.frames, FPS, subject.fps)
    clip, floor, hands = (
        made.clip.resampled(subject.fps),
        sample(made.floor, at) - subject.height,
        sample(made.hands, at),
    )
    frames = (*(start + round(first * subject.fps / FPS) for first in starts[:-1]), start + len(clip) - 1)
    model = f"{company.model.id}+{company.actor.id}"
    yield 0.95
    carrying.check(subject.armature(), tracks)
    props = carrying.Props.of(subject.armature(), tracks, at, source is not None)
    if source:
        source = replace(source, take=replace(source.take, plan=plan))
        deed = f"prompted from {start}: {plan.persona}, seed {plan.seed}, model {model}"
        report = yield from part(source.spliced(source.index(start), clip, floor, deed, np.array([0]), hands), 1, 1)
    else:
        take = takes.Take(takes.PROMPT, plan, model, start, subject.fps, clip.contacts, floor, path_name, line)
        with drafts() as blocks:
            action = yield from part(jobs.draft(subject, jobs.Result(clip, take, hands=hands), blocks), 1, 1)
            report = subject.play(action, take)
    props.key(subject.armature(), start)
    routes = carrying.leave_routes(subject.armature(), setting.routes, subject.body.scale, frame is None)
    notes = [*dict.fromkeys(filter(None, setting.notes)), *[f"Left its way as {', '.join(routes)}"] * bool(routes)]
    return Staged(scenery.noted(report, ". ".join(notes)), frames)
