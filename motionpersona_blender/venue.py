"""One body in the set, without Blender: what a line holds for it, and a walk fitted to what is there."""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from .errors import Refusal
from .generation import locked
from .motion.arrays import Array, Z, sample, smooth
from .motion.clip import Clip
from .motion.key_poses import TOUCH_UP_S, KeyPoses, pass_through
from .motion.rig import Rig
from .motion.skeleton import HEAD, Body
from .motion.stooping import bend, duck
from .motion.treading import levelled, tread
from .planning import route, routing
from .planning.passage import DROP, UNEVEN, Build, Passage, examine, floored, lengths, trace, widest
from .planning.scenery import Scenery
from .planning.surveying import Piece, Reader, Region, evenly, survey
from .planning.things import Thing
from .slicing import Job, finish, part

BESIDE = 0.6  # how far from its way a body can touch things, at the reference leg length
MAX_LENGTH = 1000.0
LEAN = 0.25  # radians of forward lean for each unit of upward slope


def _way(clip: Clip, floor: Array) -> Array:
    return np.c_[smooth(clip.root[:, :2], 0.3 * clip.fps, keep_slope=True), floor]


def _nothing(region: Region) -> Job[list[Piece]]:
    yield 0.0
    return []


class Seen(NamedTuple):
    region: Region
    scenery: Scenery | None  # None where all that is there lies between these heights
    low: float = np.inf
    high: float = -np.inf


@dataclass
class Venue:
    read: Reader
    body: Body
    build: Build
    crown: float  # the top of the head, above its joint
    seen: Seen | None = None  # the last survey

    @staticmethod
    def of(read: Reader, rig: Rig, body: Body) -> "Venue":
        head = rig.joint_rest()[HEAD, 2]
        skull = rig.vertices[np.array(rig.owners())[rig.strongest] == HEAD, 2]
        crown = float(skull.max() - head) if len(skull) else 0.17 * body.scale
        height = body.ankle_height + body.leg + body.t_pose()[HEAD, 2] + crown
        return Venue(read, body, Build.of(body, float(height)), crown)

    @staticmethod
    def bare(body: Body) -> "Venue":
        return Venue(_nothing, body, Build.of(body, 2 * body.leg), 0.0)

    def survey(self, region: Region) -> Job[Scenery]:
        scenery = yield from survey((yield from self.read(region)), region)
        self.seen = Seen(region, scenery)
        return scenery

    def near(self, line: Array, beside: float = BESIDE) -> Job[Scenery | None]:
        """None if there is nothing near a line but a level floor at its own height."""
        scale, seen = self.body.scale, self.seen
        corners = line[::8, None] + beside * scale * np.array([(1, 0, 0), (0, 1, 0), (-1, 0, 0), (0, -1, 0)])
        least, most = line[:, 2].max() - UNEVEN * scale, line[:, 2].min() + UNEVEN * scale
        if seen and seen.region.meets(corners, corners).all() and least < seen.low and seen.high < most:
            return seen.scenery
        region = Region(line, 1.2 * beside * scale, scale)
        pieces = yield from self.read(region)
        low = min((piece.triangles[..., 2].min() for piece in pieces), default=np.inf)
        high = max((piece.triangles[..., 2].max() for piece in pieces), default=-np.inf)
        if least < low and high < most:
            self.seen = Seen(region, None, low, high)
        elif lengths(line)[-1] > MAX_LENGTH * scale:
            raise Refusal(f"Among meshes a way may be {MAX_LENGTH * scale:.0f} m long: turn off See the Scene")
        else:
            self.seen = Seen(region, (yield from survey(pieces, region)))
        return self.seen.scenery

    def passage(self, line: Array) -> Job[Passage | None]:
        points = route.calm(line / self.body.scale) * self.body.scale
        scenery = yield from self.near(points)
        return (yield from examine(scenery, points, self.build)) if scenery else None

    def direction(self, line: Array) -> Passage | None:
        """For `Direction.passage`. It is quick for a line whose course has been found."""
        passage = finish(self.passage(line))
        return passage if passage and passage.changes else None

    def course(self, line: Array, go_round: bool) -> Job[tuple[Array, str]]:
        """The line to walk, and a note for the user."""
        passage = yield from self.passage(line)
        if not (passage and passage.troubles):
            return line, ""
        if not go_round:
            return line, f"Warning: the path {passage.warning()}. Move it, or turn on Scene > Go Round Obstacles"
        line = yield from routing.round_about(self.survey, passage.points, passage.troubles, self.build)
        yield from self.near(line)
        return line, f"The path {passage.warning()}, so the walk goes round"

    def route_to_point(self, start: Array, end: Array, what: str) -> Job[Array]:
        line = np.array([start, end])
        if lengths(line)[-1] > 2 * route.MIN_LENGTH * self.body.scale and abs(end[2] - start[2]) < self.build.step:
            passage = yield from self.passage(line)
            if not (
                passage
                and (passage.troubles or passage.narrow.any() or abs(passage.points[-1, 2] - end[2]) > self.build.step)
            ):
                return line
        return (yield from routing.find(self.survey, start, end, self.build, what))

    def route_to(self, start: Array, thing: Thing) -> Job[Array]:
        """To the nearest place beside it, or to the very place of a marker."""
        if len(thing.corners) == 1:
            return (yield from self.route_to_point(start, thing.centre, f"'{thing.name}'"))
        goal = partial(thing.beside, build=self.build)
        return (yield from routing.find(self.survey, start, thing.centre, self.build, f"'{thing.name}'", goal))

    def route_over(self, start: Array, thing: Thing) -> Job[Array]:
        """Up stairs or a ramp, or down if it starts at the top."""
        goal = partial(thing.across, start=start, build=self.build)
        return routing.find(self.survey, start, thing.centre, self.build, f"the other end of '{thing.name}'", goal)

    def grounded(self, place: Array) -> Job[Array]:
        """On the mesh that lies under it, if any does."""
        scenery = yield from self.near(place[None])
        height = trace(scenery, place[None], self.build)[0] if scenery else np.nan
        return np.r_[place[:2], height] if -DROP * self.body.scale < height - place[2] < self.build.step else place

    def level_under(self, clip: Clip, floor: Array) -> Job[bool]:
        line = evenly(_way(clip, floor), route.STEP * self.body.scale)
        scenery = yield from self.near(line)
        return scenery is None or float(np.ptp(np.nan_to_num(trace(scenery, line, self.build) - floor[0]))) < 0.02

    def lock(self, clip: Clip, floor: Array, poses: KeyPoses | None = None) -> Job[tuple[Clip, Array]]:
        """A walk with its feet locked on the real ground, and its head under what is low. Also its new floor."""
        scale, points = self.body.scale, _way(clip, floor)
        line, along = evenly(points, route.STEP * scale), lengths(points)
        scenery = yield from self.near(line)
        if scenery is None or not (passage := (yield from examine(scenery, line, self.build))).changes:
            return (yield from locked(clip, self.body, floor, poses)), floor
        ground = yield from floored(scenery, line, self.build)

        def surface(near: Array) -> tuple[Array, Array]:
            heights, slopes = ground.surface(near + self.build.step * Z)
            return np.where(heights < near[..., 2] - DROP * scale, -np.inf, heights), slopes

        level = poses and replace(poses, clip=levelled(poses.clip, self.body, surface, floor[poses.frames]))
        clip = yield from part(locked(clip, self.body, floor, level if passage.uneven else poses), 0, 0.4)
        yield 0.5
        if passage.uneven:
            passage = yield from examine(ground, line, self.build)
            points[:, 2] = np.interp(along, lengths(line), passage.way[:, 2])
            pins = poses.frames if poses else np.zeros(0, int)
            clip, points = yield from tread(clip, self.body, surface, points, floor, pins)
        at = lengths(points) / max(lengths(points)[-1], 1e-9) * (len(line) - 1)
        slope = sample(smooth(np.gradient(passage.way[:, 2]), 0.2 / route.STEP), at) / (route.STEP * scale)
        clip = bend(clip, LEAN * np.clip(slope, 0, 0.8))
        low = np.where(passage.headroom < self.build.height, passage.points[:, 2] + passage.headroom, 1e9)
        # A stooping head is ahead of the hips.
        ceilings = sample(-widest(-low, round(0.3 / route.STEP)), at + 0.2 / route.STEP)
        clip = yield from duck(clip, self.body, self.crown, ceilings)
        yield 0.9
        return pass_through(clip, poses, TOUCH_UP_S) if poses else clip, points[:, 2]
