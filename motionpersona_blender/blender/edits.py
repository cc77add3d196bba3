"""Changing part of a take: redo a range, extend it, re-lock its feet. Each makes a copy, and keeps the original."""

from dataclasses import dataclass, replace

import bpy
import numpy as np

from .. import reworking
from ..errors import Refusal
from ..inference import model as models
from ..motion import rotations as rot
from ..motion.arrays import Array, Y, norm, sample
from ..motion.clip import Clip
from ..motion.contacts import found as found_contacts
from ..motion.footlock import locking
from ..motion.skeleton import ANKLES, MISSING, PELVIS
from ..planning import timing
from ..planning.cast import Cast
from ..planning.directing import Direction
from ..planning.plan import Plan
from ..slicing import Job, part
from . import baking, curves, jobs, layers, paths, readback, scenery, takes
from .subject import NO_PINS, Subject

SHORTEST_REDO_S = 0.4
SEAM_S = 0.4  # a control rig has many ways into one pose, and changes from the old way to the new over this long


@dataclass(frozen=True)
class Source:
    """A take as it plays now, hand edits included."""

    subject: Subject
    name: str
    take: takes.Take  # with contacts and floor for the frames that it has now
    old: reworking.Excerpt

    @staticmethod
    def of(context: bpy.types.Context, armature: bpy.types.Object, reaching: int | None = None) -> Job["Source"]:
        """To carry on from the frame `reaching`, any action will do, and it holds its last pose until then."""
        subject = Subject.of(context, armature)
        action = takes.current(armature) if reaching is None else layers.playing(armature)
        if action is None:
            raise Refusal(f"'{armature.name}' is not playing a take: click Generate, or choose one under Takes")
        take = takes.load(action) if takes.KEY in action else None
        first, last = np.round(action.curve_frame_range).astype(int).tolist()
        if take and take.kind == takes.LOOP:
            raise Refusal("A loop cannot be changed in part: make another")
        if last - first < 2 and reaching is None:
            raise Refusal(f"'{action.name}' has too few keys left")
        timing.check_length((max(last, reaching or last) - first) / subject.fps)
        frames = np.arange(first, max(last, reaching or last) + 1)
        clip = yield from readback.read_clip(armature, subject.rig, action, frames, subject.fps)
        yield 1
        if take is None:
            floor = np.full(len(clip), subject.floor_under(clip))
            down = found_contacts(clip, subject.body, floor)
            take = takes.Take(takes.REWORKED, Plan(), "", first, subject.fps, down, floor - subject.height)
        # The keys may have been trimmed, moved or scaled in time. Planted feet tell which.
        speeds = norm(np.gradient(clip.positions(subject.body)[:, ANKLES], axis=0))
        guesses = frames - take.start, frames - first, np.interp(frames, (first, last), (0, len(take.floor) - 1))
        at = guesses[np.argmin([np.average(speeds, weights=sample(take.contacts, at) + 1e-9) for at in guesses])]
        contacts, floor = sample(take.contacts, at), sample(take.floor, at)
        take = replace(take, start=first, fps=subject.fps, contacts=contacts, floor=floor, performance=None)
        old = reworking.Excerpt(replace(clip, contacts=contacts), floor + subject.height, subject.body)
        yield 1
        return Source(subject, action.name, take, old)

    def index(self, frame: int) -> int:
        last = self.take.start + len(self.take.floor) - 1
        if not self.take.start <= frame <= last:
            raise Refusal(f"Frame {frame} is outside '{self.name}', which runs from {self.take.start} to {last}")
        return frame - self.take.start

    def spliced(
        self, first: int, clip: Clip, floor: Array, deed: str, seams: Array = NO_PINS, hands: Array | None = None
    ) -> Job[str]:
        """Play a copy that has this clip from its frame `first` on. Curves that stay the same are left alone.

        `seams` are the clip's frames that meet the old keys. With only one, the clip is the new ending.
        """
        to_the_end = len(seams) == 1
        subject, take, start = self.subject, self.take, self.take.start + first
        if (original := bpy.data.actions.get(self.name)) is None:
            raise Refusal(f"'{self.name}' was renamed or deleted during the work")
        there = curves.bag(original, readback.slot_for(subject.armature(), original))
        span, channels = start + np.arange(len(clip)), []
        yield 0
        for channel in (yield from subject.channels(clip, start, hands)):
            yield 0
            channels.append(
                curves.meeting(there, curves.continuing(there, channel, start), start, seams, SEAM_S * subject.fps)
            )
        keyed = yield from part(subject.keys(clip, channels, take.plan), 0, 0.7)
        action = original.copy()
        try:
            action.pop(takes.KEY, None)
            action.name, action.use_frame_range = f"{self.name.split(', ')[0]}, {deed.split(':')[0]}", False
            bag = curves.bag(action, readback.slot_for(subject.armature(), action))
            for index, keys in enumerate(keyed):
                yield 0.7 + 0.3 * index / len(keyed)
                if _changes(there, keys.channel, span):
                    curves.splice(bag, [_held(keys, len(clip))], start, to_the_end)
            if to_the_end:
                curves.trim(bag, int(span[-1]))
            yield 1
            fingerprint = yield from curves.fingerprinting(action)
            subject.armature()
        except BaseException:
            bpy.data.actions.remove(action)
            raise
        rest = slice(len(take.floor) if to_the_end else first + len(clip), None)
        contacts = np.r_[take.contacts[:first], clip.contacts, take.contacts[rest]]
        floor = np.r_[take.floor[:first], floor, take.floor[rest]]
        history = (*take.history, deed)
        take = replace(take, kind=takes.REWORKED, contacts=contacts, floor=floor, history=history)
        takes.record(action, take, fingerprint)
        return subject.play(action, take)


def can_splice(armature: bpy.types.Object, action: bpy.types.Action) -> bool:
    """Whether new keys, put into a copy of this action, would play as they are."""
    found = curves.bag(action, readback.slot_for(armature, action)).fcurves if action.layers and action.slots else []
    return bool(found) and all(curve.data_path.startswith("pose.bones") and not curve.modifiers for curve in found)


def _changes(there: bpy.types.ActionChannelbag, channel: baking.Channel, span: Array) -> bool:
    if channel.finger and len(channel.values) == 1:
        return False
    found = (there.fcurves.find(channel.data_path, index=index) for index in range(channel.values.shape[1]))
    for curve, column in zip(found, channel.values.T, strict=True):
        if curve is None or (len(column) > 1 and span[-1] > curve.range()[1]):
            return channel.joint != MISSING or channel.finger or curve is not None
        if np.abs(np.array([curve.evaluate(frame) for frame in span.tolist()]) - column).max() > 2e-3:
            return True
    return False


def _held(keys: curves.Keys, count: int) -> curves.Keys:
    """A single value holds through the whole range."""
    channel = keys.channel
    if len(channel.values) > 1:
        return keys
    return curves.Keys(channel._replace(values=channel.values.repeat(count, 0)), np.array([0, count - 1]))


def _recipe(plan: Plan) -> str:
    return f"{plan.persona}, {plan.style}, seed {plan.seed}, model {models.load().id}"


def redo(
    context: bpy.types.Context, armature: bpy.types.Object, plan: Plan, cast: Cast, start: int, end: int
) -> Job[str]:
    source = yield from part(Source.of(context, armature), 0, 0.1)
    subject, first, last = source.subject, source.index(start), source.index(end)
    if last - first < max(SHORTEST_REDO_S * subject.fps, 4):
        raise Refusal(f"The range to redo must be at least {SHORTEST_REDO_S} s long, and end after it starts")
    look = jobs.track(context, plan.look_at, start, subject.fps)
    job = reworking.redo(models.load(), cast, plan, source.old, first, last, look)
    performance = yield from part(job, 0.1, 0.5)
    clip, floor = yield from part(jobs.fitted(subject, performance, last - first + 1), 0.5, 0.6)
    return (
        yield from part(
            source.spliced(first, clip, floor, f"redone {start}-{end}: {_recipe(plan)}", np.array([0, last - first])),
            0.6,
            1,
        )
    )


def extend(
    context: bpy.types.Context, armature: bpy.types.Object, path: bpy.types.Object | None, plan: Plan, cast: Cast,
    frame: int | None, distance: float,
) -> Job[str]:  # fmt: skip
    """From that frame or the last, along what is left of the path; if nothing is, `distance` straight on."""
    source = yield from part(Source.of(context, armature), 0, 0.1)
    subject, clip = source.subject, source.old.clip
    first = len(clip) - 1 if frame is None else source.index(frame)
    place = np.r_[clip.root[first, :2], source.old.floor[first]]
    line = reworking.onward(paths.read(context, path), place, subject.body.scale) if path else np.zeros((0, 3))
    if not len(line):
        line = place[None] + distance * rot.about(2, rot.heading(clip.rotations[[first], PELVIS])) @ -Y
    start, names = source.take.start + first, (plan.face_at * (plan.facing == "object"), plan.look_at)
    face, look = (jobs.track(context, name, start, subject.fps) for name in names)
    venue = scenery.venue(subject, [path.name] if path else [])
    direction = Direction(face=face, look=look, passage=venue.direction)
    job = reworking.extend(models.load(), cast, plan, source.old, first, line, direction)
    performance = yield from part(job, 0.1, 0.5)
    clip, floor = yield from part(jobs.fitted(subject, performance, venue=venue), 0.5, 0.6)
    return (
        yield from part(
            source.spliced(first, clip, floor, f"extended from {start}: {_recipe(plan)}", np.array([0])), 0.6, 1
        )
    )


def relock(context: bpy.types.Context, armature: bpy.types.Object) -> Job[str]:
    source = yield from part(Source.of(context, armature), 0, 0.1)
    venue = scenery.venue(source.subject, [source.take.path])
    if not (yield from part(venue.level_under(source.old.clip, source.old.floor), 0.1, 0.3)):
        raise Refusal(
            f"'{source.name}' walks on slopes or steps, where feet cannot be re-locked: redo the range instead"
        )
    yield 0.3
    clip = yield from part(locking(source.old.clip, source.old.body, source.old.floor, edited=True), 0.3, 0.6)
    return (yield from part(source.spliced(0, clip, source.take.floor, "re-locked"), 0.6, 1))
