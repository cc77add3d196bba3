"""Making whole takes on an armature, and refitting them. Nothing in the file changes until the last step."""

import textwrap
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import bpy
import numpy as np

from .. import generation, reworking
from ..errors import Refusal
from ..inference import model as models
from ..inference.rollout import Blocks
from ..motion.arrays import Array, sample
from ..motion.clip import Clip
from ..motion.key_poses import KeyPoses
from ..motion.trajectory import Trajectory
from ..planning.cast import Cast
from ..planning.directing import Direction, Track
from ..planning.plan import Plan
from ..slicing import Job, finish, part
from ..venue import Venue
from . import curves, layers, paths, posing, prompt_box, readback, scenery, takes
from .drafts import drafts
from .subject import NO_PINS, Subject


class Result(NamedTuple):
    clip: Clip
    take: takes.Take
    pins: Array = NO_PINS
    hands: Array | None = None  # the share of each hand shape on each frame


def track(context: bpy.types.Context, name: str, start: int, fps: float) -> Track | None:
    """The object is read every third frame, and only if something can move it."""
    if not name:
        return None
    if name not in context.scene.objects:
        raise Refusal(f"The scene has no object called '{name}' to face or look at")

    def places(seconds: Array) -> Array:
        found = bpy.data.objects[name]
        if not (found.animation_data or found.constraints or found.parent):
            return np.tile(found.matrix_world.translation, (len(seconds), 1))
        return sample(readback.places(found, start + np.arange(0, seconds[-1] * fps + 3, 3)), seconds * fps / 3)

    return places


def _key_poses(subject: Subject, plan: Plan, start: int | None) -> tuple[KeyPoses, int]:
    """Without a `start`, the motion starts on the first pose."""
    action, armature = bpy.data.actions.get(plan.key_poses), subject.armature()
    if action is None:
        raise Refusal("There are no key poses: pose the character and click Add Key Pose, or pick an action")
    start = int(min(posing.frames(armature, action), default=0)) if start is None else start
    return posing.read(armature, subject.rig, subject.body, action, start, subject.fps), start


def fitted(
    subject: Subject, performance: generation.Performance, frames: int | None = None, venue: Venue | None = None
) -> Job[tuple[Clip, Array]]:
    """The first so many frames of the finished clip in its set, and their floor above the object's origin."""
    clip, way = yield from part(
        generation.unlocking(models.load(), performance, subject.body, subject.arm_spacing), 0, 0.6
    )
    yield 0.6
    clip, floor = yield from part(
        grounded(subject, venue or scenery.venue(subject), clip, way, performance.poses), 0.6, 1
    )
    return clip.at(slice(frames)), floor[:frames]


def grounded(
    subject: Subject, venue: Venue, clip: Clip, way: Trajectory, poses: KeyPoses | None = None
) -> Job[tuple[Clip, Array]]:
    """At the scene's frame rate, with the feet locked in the set. Also its floor above the object's origin."""
    clip, floor = yield from venue.lock(clip.resampled(subject.fps), generation.floors(way, subject.fps), poses)
    return clip, floor - subject.height


def keyed(subject: Subject, result: Result) -> Job[list[curves.Keys]]:
    clip, take, pins, hands = result
    yield 0
    channels = yield from subject.channels(clip, take.start, hands)
    yield 0
    return (yield from subject.keys(clip, channels, take.plan, pins))


def title(take: takes.Take) -> str:
    if take.kind == takes.PROMPT:
        return textwrap.shorten(take.plan.prompt, 48, placeholder="").capitalize() or "Steps"
    words = [take.plan.persona, take.plan.style, str(take.plan.seed), take.kind * (take.kind != takes.WALK)]
    return " ".join(words).strip().title()


def write(subject: Subject, action: bpy.types.Action, keys: list[curves.Keys], result: Result) -> Job[None]:
    """The action's curves, and its recipe."""
    _, take, pins, _ = result
    fingerprint = yield from curves.filling(action, keys, take.start)
    if len(pins) and take.plan.key_poses in bpy.data.actions:
        posing.with_fingers(subject.armature(), subject.rig, bpy.data.actions[take.plan.key_poses], action)
    if take.kind == takes.LOOP:
        curves.cycle(action)
    yield 1
    takes.record(action, take, "" if len(pins) or take.kind == takes.LOOP else fingerprint)


def draft(subject: Subject, result: Result, made: list[bpy.types.ID]) -> Job[bpy.types.Action]:
    """A take that nothing plays yet. `made` is from `drafts`."""
    keys = yield from part(keyed(subject, result), 0, 0.7)
    made.append(action := curves.new_action(subject.armature(), title(result.take)))
    yield from part(write(subject, action, keys, result), 0.7, 1)
    return action


def bake(subject: Subject, results: Sequence[Result]) -> Job[str]:
    with drafts() as actions:
        for index, result in enumerate(results):
            yield from part(draft(subject, result, actions), index / len(results), (index + 1) / len(results))
        lines = [subject.play(action, result.take) for action, result in zip(actions, results, strict=True)]
    prompt_box.mark(bpy.context.scene)
    return lines[0] if len(results) == 1 else f"Made {len(results)} takes"


class Course(NamedTuple):
    """A path as one character will walk it."""

    path: str
    line: Array
    walked: Array  # the line itself, unless that is gone round
    note: str
    start: int
    frames: int | None
    venue: Venue
    direction: Direction


def course(context: bpy.types.Context, subject: Subject, name: str, line: Array, plan: Plan) -> Job[Course]:
    start, fps = context.scene.frame_start, subject.fps
    poses = _key_poses(subject, plan, start)[0] if plan.key_poses else None
    if plan.arrive and plan.arrive <= start:
        raise Refusal(f"The frame to arrive on, {plan.arrive}, must come after the start frame, {start}")
    if plan.arrive and poses and start + poses.frames[-1] > plan.arrive:
        raise Refusal(f"The key pose on frame {start + poses.frames[-1]} comes after the frame to arrive on")
    frames = plan.arrive - start + 1 if plan.arrive else None
    face, look = (track(context, at, start, fps) for at in (plan.face_at * (plan.facing == "object"), plan.look_at))
    venue, go_round = scenery.venue(subject, [name]), context.scene.motionpersona.scenery.go_round
    walked, note = yield from part(venue.course(line, go_round), 0, 0)
    direction = Direction((frames - 1) / fps if frames else None, face, look, poses, subject.home, venue.direction)
    return Course(name, line, walked, note, start, frames, venue, direction)


def walk(subject: Subject, way: Course, plan: Plan, cast: Cast, memory: Blocks | None = None) -> Job[Result]:
    model, poses = models.load(), way.direction.poses
    job = generation.perform(model, cast, plan, way.walked, subject.body.scale, way.direction, memory)
    performance = yield from part(job, 0, 0.8)
    clip, floor = yield from part(fitted(subject, performance, way.frames, way.venue), 0.8, 1)
    kept = None if poses else performance
    take = takes.Take(
        takes.WALK, plan, model.id, way.start, subject.fps, clip.contacts, floor, way.path, way.line, kept
    )
    return Result(clip, take, poses.frames if poses else NO_PINS)


def generate(
    context: bpy.types.Context, armature: bpy.types.Object, path: bpy.types.Object, plans: Sequence[Plan], cast: Cast
) -> Job[str]:
    """A take for each plan; they differ only in their seeds. Returns a line for the user."""
    line, subject = paths.read(context, path), Subject.of(context, armature)
    way = yield from course(context, subject, path.name, line, plans[0])
    yield 0
    results, baking = [], 0.8 if plans[0].keys == "dense" else 0.25
    for index, plan in enumerate(plans):
        begun, done = baking * (index + np.array([0, 1])) / len(plans)
        results.append((yield from part(walk(subject, way, plan, cast), begun, done)))
    made, note = (yield from part(bake(subject, results), baking, 1)), way.note
    if way.walked is not line:
        note += f", along '{scenery.leave_route(subject, way.walked).name}'"
    return scenery.noted(made, note)


def inbetween(context: bpy.types.Context, armature: bpy.types.Object, plan: Plan, cast: Cast) -> Job[str]:
    subject, model = Subject.of(context, armature), models.load()
    yield 0
    poses, start = _key_poses(subject, plan, None)
    if len(poses.frames) < 2:
        raise Refusal("In-betweens need key poses on two frames or more")
    performance = yield from part(reworking.inbetween(model, cast, plan, poses), 0, 0.8)
    clip, floor = yield from part(fitted(subject, performance, int(poses.frames[-1]) + 1), 0.8, 1)
    take = takes.Take(takes.INBETWEEN, plan, model.id, start, subject.fps, clip.contacts, floor)
    return (yield from part(bake(subject, [Result(clip, take, poses.frames)]), 1, 1))


def loop(context: bpy.types.Context, armature: bpy.types.Object, plan: Plan, cast: Cast, in_place: bool) -> Job[str]:
    """From where the character rests, the way that it faces."""
    subject, model, start = Subject.of(context, armature), models.load(), context.scene.frame_start
    (x, y, yaw), body, rig = subject.home, subject.body, subject.rig
    floor = (rig.vertices if len(rig.vertices) else rig.joint_rest() - (0, 0, body.ankle_height))[:, 2].min()
    floor = subject.height if abs(floor - subject.height) < 0.3 * body.leg else floor
    clip = yield from generation.loop(model, cast, plan, body, subject.fps, subject.arm_spacing, yaw, in_place)
    floors = np.full(len(clip), floor - subject.height)
    take = takes.Take(takes.LOOP, plan, model.id, start, subject.fps, clip.contacts, floors)
    return (yield from part(bake(subject, [Result(clip.moved(0, np.array([x, y, floor])), take)]), 1, 1))


def refit(context: bpy.types.Context, armature: bpy.types.Object) -> str:
    """Fit the current take to the body as it now is. Returns a line for the user, or an empty one."""
    action = takes.current(armature)
    if action is None:
        return ""
    take, notes = takes.load(action), []
    if take.performance is None:
        return f"'{action.name}' keeps its keys: only a plain walk along a path is refitted. Make it again."
    subject = replace(Subject.of(context, armature), fps=take.fps)
    clip, floor = finish(fitted(subject, take.performance, len(take.floor), scenery.venue(subject, [take.path])))
    keys = finish(subject.keys(clip, finish(subject.channels(clip, take.start)), take.plan))
    if not takes.rewritable(action):
        notes.append(f"'{action.name}' is edited or shared, so it is kept and a fresh copy was refitted.")
        action = curves.new_action(armature, action.name)
    curves.fill(action, keys, take.start)
    takes.record(action, replace(take, contacts=clip.contacts, floor=floor))
    takes.give(armature, action)
    if action != layers.playing(armature):
        layers.play(armature, action)
    factor = take.performance.distance_factor(subject.body)
    if abs(factor - 1) > 0.005:
        notes.append(f"The same steps now cover {factor:.0%} of the path. Generate again to end at its end.")
    return " ".join(notes)
