"""Many characters on many lines, without Blender: their ways past each other, and their walks from shared calls."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .errors import Refusal
from .generation import Performance, on_its_marks, unlocking
from .inference import model as models
from .inference import rollout
from .inference.layout import MAX_TEMPO
from .motion.arrays import Array, Z, cross, sample, unit
from .motion.clip import FPS, Clip
from .motion.skeleton import Body
from .planning import crowds, route
from .planning.cast import Cast
from .planning.commands import Commands
from .planning.directing import Direction, follow
from .planning.giving_way import LANE, Walker, Way, give_way
from .planning.passage import examine, lengths, widest
from .planning.plan import Plan
from .slicing import Job, part
from .venue import BESIDE, Venue

LATEST_START_S = 1.2  # about a stride, so that nobody is in step


class Member(NamedTuple):
    plan: Plan
    venue: Venue
    path: str
    orders: Commands  # at the reference leg length


class Walk(NamedTuple):
    performance: Performance
    clip: Clip  # on its own body, with the feet not yet locked


def _closed(venue: Venue, points: Array, width: float) -> Job[tuple[Array, str]]:
    """(points, lanes) where the set is in the way, and what is wrong with the path itself, which is always open."""
    half = int(width / 2 / LANE + 1e-6)
    closed = np.zeros((len(points), 2 * half + 1), bool)
    scenery = yield from venue.near(points, BESIDE + width / 2 / venue.body.scale)
    if scenery is None:
        return closed, ""
    middle, left = (yield from examine(scenery, points, venue.build)), unit(cross(Z, np.gradient(points, axis=0)))
    for side in (-1, 1):
        inner = middle
        for out in range(1, half + 1):
            passage = yield from examine(scenery, inner.points + side * LANE * left, venue.build)
            shut = passage.narrow | (np.abs(passage.points - inner.points)[:, 2] > 0.5 * venue.build.step)
            for _, start, stop in passage.troubles:
                shut[start:stop] = True
            closed[:, half + side * out] = widest(shut, round(0.5 / route.STEP)) | closed[:, half + side * (out - 1)]
            inner = passage
    return closed, middle.warning()


def _retimed(orders: Commands, way: Way, scale: float) -> Commands:
    slowing = np.log(np.clip(np.gradient(way.at), 0.6, 1))[:, None]
    tempos = np.clip(sample(orders.tempos, way.at) + 0.4 * slowing, -MAX_TEMPO, MAX_TEMPO)
    trajectory = way.trajectory.scaled(1 / scale)
    return replace(orders, trajectory=trajectory, shares=sample(orders.shares, way.at), tempos=tempos)


def _delayed(orders: Commands, frames: int) -> Commands:
    at = np.arange(-frames, len(orders.trajectory))
    return replace(
        orders, trajectory=orders.trajectory.at(at), shares=sample(orders.shares, at), tempos=sample(orders.tempos, at)
    )


def arrange(
    cast: Cast, plans: Sequence[Plan], venues: Sequence[Venue], homes: Array, lines: dict[str, Array], width: float
) -> Job[tuple[dict[int, Member], list[tuple[int, int]], str]]:
    """Each character by its number, the pairs that could not be kept apart, and a note on the set."""
    members, walkers, notes = {}, [], []
    groups = crowds.shared_out(homes, list(lines.values()))
    for number, ((name, line), group) in enumerate(zip(lines.items(), groups, strict=True)):
        if not group:
            continue
        largest = max((venues[who] for who in group), key=lambda venue: venue.build.wide)
        scale = largest.body.scale
        points = route.calm(line / scale) * scale
        along = lengths(points)
        places = crowds.queue(number, name, along[-1], len(group), width, scale, plans[0].seed)
        closed, warning = yield from part(_closed(largest, points, width), 0, 0)
        notes += [f"Warning: '{name}' {warning}"] * bool(warning)
        for who, place in zip(group, places, strict=True):
            plan, venue = plans[who], replace(venues[who], seen=largest.seen)
            own, size = points[(along >= place.start) & (along <= along[-1] - place.short)], venue.body.scale
            orders = follow(own, plan, cast, size, Direction(passage=venue.direction))[0]
            if len(orders.trajectory) > 60 * crowds.MAX_MINUTES * FPS:
                raise Refusal(f"A crowd walks for up to {crowds.MAX_MINUTES} minutes, and '{name}' would take longer")
            orders = _delayed(orders, np.random.default_rng(plan.seed).integers(round(LATEST_START_S * FPS)))
            trajectory, half = orders.trajectory.scaled(size), closed.shape[1] // 2
            passed = np.searchsorted(along, place.start + lengths(trajectory.points))
            lane = half + int(np.clip(round(place.aside / LANE), -half, half))
            walkers.append(Walker(trajectory, venue.build.wide, lane, closed.take(passed, 0, mode="clip")))
            members[who] = Member(plan, venue, name, orders)
            yield 0.3 * len(members) / len(plans)
    ways, touching = yield from part(give_way(walkers), 0.3, 1)
    order = list(members)
    for who, way in zip(order, ways, strict=True):
        members[who] = members[who]._replace(orders=_retimed(members[who].orders, way, venues[who].body.scale))
    return members, [(order[one], order[other]) for one, other in touching], ". ".join(notes)


def perform(parts: Sequence[tuple[Commands, Body, float]]) -> Job[list[Walk]]:
    """From each one's orders, body and arm spacing."""
    model, rolls, walks = models.load(), [], []
    for orders, _, _ in parts:
        rolls.append(rollout.Roll(model, orders))
        yield 0
    yield from rollout.complete(rolls)
    for roll, (orders, body, spacing) in zip(rolls, parts, strict=True):
        performance = on_its_marks(Performance(roll.features(), orders.trajectory.scaled(body.scale), body.scale))
        walks.append(Walk(performance, (yield from part(unlocking(model, performance, body, spacing), 1, 1))[0]))
    return walks
