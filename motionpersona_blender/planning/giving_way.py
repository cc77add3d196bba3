"""Keep walkers clear of each other: each in turn finds its cheapest way, in lanes and delays, past all the others.

Places on the floor are complex numbers here, so that a product turns them.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..motion.arrays import Array, sample, smooth
from ..motion.clip import FPS
from ..motion.trajectory import Trajectory
from ..slicing import Job, part

LANE = 0.2  # metres
NOTCH = 4  # frames of a walker's own timing
STRIDE = 3  # notches between two decisions, unless it holds back
TICK = NOTCH * STRIDE
LAGS = 64  # notches by which it can fall behind
HOLDING_BACK = np.array([0, 0.2, 0.55, 1.0], np.float32)  # the cost of losing 0 to STRIDE notches in a tick
SIDESTEP, OFF_LANE, BLOCKED, BUMP = 0.25, 0.04, 300.0, 30.0
MARGIN = 0.2  # metres between two, of which smoothing the way may use some
FLOORS_APART = 1.5
ROUNDS = 4


@dataclass(frozen=True)
class Walker:
    trajectory: Trajectory  # along the middle of its path, in the world
    radius: float
    lane: int  # the one that it prefers
    closed: Array  # (frames, lanes) with the middle lane on the path, and the first on its right

    @cached_property
    def places(self) -> Array:
        return self.trajectory.points @ (1, 1j, 0)

    @cached_property
    def steps(self) -> Array:
        return np.gradient(self.places)

    @cached_property
    def left(self) -> Array:
        moving = np.flatnonzero(np.abs(self.steps) > 0.1 * np.abs(self.steps).max())
        return 1j * np.exp(1j * np.interp(np.arange(len(self.steps)), moving, np.unwrap(np.angle(self.steps[moving]))))

    @cached_property
    def offsets(self) -> Array:
        return LANE * (np.arange(self.closed.shape[1]) - self.closed.shape[1] // 2)

    @cached_property
    def lane_costs(self) -> Array:
        """(notches, lanes). Far to either side of a bend, a lane is too slow or too quick to be walked."""
        stretch = np.gradient(np.unwrap(np.angle(self.left))) / np.maximum(np.abs(self.steps), 0.3 / FPS)
        bent = np.maximum(np.abs(stretch[::NOTCH, None] * self.offsets) - 0.3, 0)
        return OFF_LANE * np.abs(np.arange(len(self.offsets)) - self.lane) + 5 * bent + BLOCKED * self.closed[::NOTCH]

    def way(self, lags: Array, lanes: Array) -> "Way":
        """Smoothed, from its lag and its lane on each tick."""
        ticks, last = TICK * np.arange(len(lags)), len(self.places) - 1
        frames = np.arange(ticks[-1] + 1)
        at = frames - smooth(np.interp(frames, ticks, NOTCH * lags), 0.25 * FPS, keep_slope=True)
        at = np.clip(at[: np.searchsorted(at, last - 1e-6) + 1], 0, last)
        aside = smooth(
            np.interp(np.arange(last + 1), ticks - NOTCH * lags + 1e-6 * ticks, self.offsets[lanes]), 0.3 * FPS
        )
        shift, veer = aside * self.left, np.arctan2(np.gradient(aside), np.maximum(np.abs(self.steps), 0.5 / FPS))
        points = self.trajectory.points + np.c_[shift.real, shift.imag, np.zeros(last + 1)]
        return Way(Trajectory(points, self.trajectory.yaw + veer).at(at), at)


@dataclass(frozen=True)
class Way:
    trajectory: Trajectory
    at: Array  # (frames,) the fractional frames of the walker's own timing


class _Field:
    """Where everyone is on each tick, and how far they move from half a tick before it to half a tick after."""

    def __init__(self, walkers: Sequence[Walker]) -> None:
        ticks = (max(len(walker.places) for walker in walkers) + NOTCH * LAGS) // TICK + 2
        self.radii = np.array([walker.radius for walker in walkers], np.float32)
        self.places, self.moves = np.zeros((2, ticks, len(walkers)), np.complex64)
        self.heights = np.full((ticks, len(walkers)), np.inf, np.float32)  # infinite where one is not yet known

    def put(self, who: int, way: Way, ticks: int | None = None) -> None:
        points = sample(way.trajectory.points, TICK * (np.arange(len(self.places))[:ticks] + np.c_[[0, -0.5, 0.5]]))
        places = points @ (1, 1j, 0)
        self.places[:ticks, who], self.moves[:ticks, who] = places[0], places[2] - places[1]
        self.heights[:ticks, who] = points[0, :, 2]

    def gaps(self, who: int) -> Array:
        """The least room between this one and each of the others."""
        gaps = _passing(self.places - self.places[:, [who]], self.moves - self.moves[:, [who]])
        gaps = np.where(np.abs(self.heights - self.heights[:, [who]]) < FLOORS_APART, gaps, np.inf).min(0)
        gaps[who] = np.inf
        return gaps - self.radii - self.radii[who]

    def costs(self, who: int, walker: Walker, ticks: Array) -> Array:
        """(ticks, LAGS, lanes) of being there."""
        at = np.clip(STRIDE * ticks[:, None] - np.arange(LAGS), 0, len(walker.lane_costs) - 1)
        places, back = walker.places[::NOTCH].astype(np.complex64), (1j / walker.left[::NOTCH]).astype(np.complex64)
        paces, clear = TICK * np.abs(walker.steps[::NOTCH]).astype(np.float32), self.radii + walker.radius + MARGIN
        middle = at[:, LAGS // 2]
        reach = np.abs(places[at] - places[middle, None]).max(1, keepdims=True) + walker.offsets[-1] + paces.max()
        near = np.abs(self.places[ticks] - places[middle, None]) < reach + clear + np.abs(self.moves[ticks])
        near[:, who] = False
        tick, other = np.nonzero(near & np.isfinite(self.heights[ticks]))
        # From here on, the others are seen from the walker: ahead is real, and its left is imaginary.
        own = at[tick]
        seen = (self.places[ticks[tick], other, None] - places[own]) * back[own]
        moves = self.moves[ticks[tick], other, None] * back[own] - paces[own]
        reach = clear[other, None] + np.abs(moves) / 2
        pair, lag = np.nonzero((np.abs(seen.real) < reach) & (np.abs(seen.imag) < reach + walker.offsets[-1]))
        tick, other = tick[pair], other[pair]
        level = np.abs(self.heights[ticks[tick], other] - walker.trajectory.points[NOTCH * at[tick, lag], 2])
        gaps = _passing(seen[pair, lag, None] - (1j * walker.offsets).astype(np.complex64), moves[pair, lag, None])
        into = np.maximum(1 - gaps / clear[other, None], 0) * (level < FLOORS_APART)[:, None]
        costs = walker.lane_costs[at]
        cells = (tick * LAGS + lag)[:, None] * costs.shape[2] + np.arange(costs.shape[2])
        return costs + BUMP * np.bincount(cells.ravel(), (into + 8 * into * into).ravel(), costs.size).reshape(
            costs.shape
        )


def _passing(gaps: Array, moves: Array) -> Array:
    """How near two come, who are so far apart in the middle of a tick and move so against each other."""
    along = (gaps * moves.conj()).real / (np.abs(moves) ** 2 + 1e-9)
    return np.abs(gaps - np.clip(along, -0.5, 0.5) * moves)


def _cheapest(field: _Field, who: int, walker: Walker) -> Job[Way]:
    """By dynamic programming over lags and lanes."""
    ticks, lanes = np.arange(len(field.places)), len(walker.offsets)
    at = np.clip(TICK * ticks[:, None] - NOTCH * np.arange(LAGS), 0, len(walker.places) - 1)
    # Nobody steps aside from standing, or while all but stopping.
    sidesteps = np.where(np.abs(walker.steps)[at] > 0.4 * np.abs(walker.steps).max(), SIDESTEP, np.inf)[..., None]
    totals = np.full((len(ticks), STRIDE + LAGS, lanes + 2), np.inf, np.float32)  # with a border
    for first in range(0, len(ticks), 100):
        for tick, costs in enumerate(field.costs(who, walker, ticks[first : first + 100]), first):
            if not tick:
                totals[0, STRIDE, 1:-1] = costs[0] + 10 * walker.lane_costs[0]
                continue
            before = totals[tick - 1]
            beside = np.minimum(before[:, :-2], before[:, 2:])
            best = np.minimum(beside[STRIDE:], beside[STRIDE - 1 : -1] + HOLDING_BACK[1]) + sidesteps[tick]
            for lost, cost in enumerate(HOLDING_BACK):
                np.minimum(best, before[STRIDE - lost : STRIDE + LAGS - lost, 1:-1] + cost, out=best)
            totals[tick, STRIDE:, 1:-1] = best + costs
        yield 0
    lag, lane = divmod(int(totals[-1, STRIDE:, 1:-1].argmin()), lanes)
    found = [(lag, lane)]
    for tick in ticks[:0:-1].tolist():
        options = totals[tick - 1, lag : lag + STRIDE + 1, lane : lane + 3][::-1] + HOLDING_BACK[:, None]
        options[:2, ::2] += sidesteps[tick, lag]
        options[2:, ::2] = np.inf
        lost, side = divmod(int(options.argmin()), 3)
        found.append((lag := lag - lost, lane := lane + side - 1))
    return walker.way(*np.array(found[::-1]).T)


def give_way(walkers: Sequence[Walker]) -> Job[tuple[list[Way], list[tuple[int, int]]]]:
    """Earlier ones have the right of way. Also returns the pairs that still touch."""
    field, ways = _Field(walkers), []
    for who, walker in enumerate(walkers):
        ways.append(walker.way(np.zeros(len(field.places), int), np.full(len(field.places), walker.lane)))
        field.put(who, ways[who], 4)  # only where it sets out is sure
        yield 0
    for attempt in range(ROUNDS):
        for who, walker in enumerate(walkers):
            if not attempt or field.gaps(who).min() < 0:
                progress = (who / len(walkers) if not attempt else 1) * 0.9
                ways[who] = yield from part(_cheapest(field, who, walker), progress, progress)
                field.put(who, ways[who])
    touching = []
    for who in range(len(walkers)):
        touching += [(other, who) for other in np.flatnonzero(field.gaps(who)[:who] < -0.1).tolist()]
        yield 1
    return ways, touching
