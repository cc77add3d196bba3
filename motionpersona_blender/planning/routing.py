"""Find a way through the set that keeps a body's clearance."""

import heapq
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ..errors import Refusal
from ..inference.rollout import Job
from ..motion.arrays import Array, Z, norm, runs, smooth, unit
from . import route
from .passage import DROP, HEADROOM, Build, examine, lengths, widest
from .scenery import Scenery, Spans
from .surveying import Reader, Region, evenly, survey

# Lengths are at the reference leg length.
REACHES = (2.0, 5.0, 12.0)  # how far from the straight line a way is looked for, each tried in turn
MAX_PLACES = 1_500_000  # some 5,000 square metres
COMFORT = 0.2  # beyond the clearance that is needed, kept where it costs little
LEEWAY = 0.45  # around its start and its goal, a route may be closer to things than elsewhere
RUN_UP = 1.2  # before and after an obstacle, where a detour leaves a drawn path and meets it again
# Metres of detour that are as good as one metre of each.
SIDEWAYS, DUCKING, STEPPING, SQUEEZING = 3.5, 2.0, 1.5, 30.0
_AROUND = np.array([(1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1)])
Goal = Callable[[Scenery, Array], Array]  # for (places, 3): how far each is from being a place to stop; 0 at one


@dataclass(frozen=True)
class Floor:
    """The places on which a foot could stand, and how they join."""

    scenery: Scenery
    points: Array  # (places, 3): one for each span
    links: Array  # (places, 8) neighbours within a step, or else the place itself
    costs: Array  # of a metre there; infinite where the body does not fit
    stands: Array

    @staticmethod
    def of(fine: Scenery, region: Region, level: float, build: Build) -> "Floor":
        """Where there is no mesh to stand on, there is a floor at `level`."""
        scenery, scale = fine.coarser(2), build.scale
        lattice = scenery.lattice
        columns = np.unique(lattice.columns(region.points(lattice.cell)))
        tops = np.full(len(columns), level, np.float32)
        bare = scenery.around(np.c_[lattice.centres(columns), tops + build.step])[0] < 0
        filling = Spans(columns, tops, tops, np.zeros((len(tops), 2), np.float32), np.full(len(tops), -1, np.int32))
        inside = np.flatnonzero(np.isin(scenery.spans.column, columns))
        scenery = Scenery.of(lattice, [scenery.spans.at(inside), filling.at(bare)], [*scenery.names, ""])
        points, own = np.c_[lattice.centres(scenery.spans.column), scenery.spans.top], np.arange(len(scenery.keys))
        headroom = scenery.ceiling(points + lattice.cell / 4 * Z) - points[:, 2] - HEADROOM * scale
        steps = np.c_[_AROUND * lattice.cell, np.full(8, build.step)]
        links = np.stack([scenery.around(points + step)[0] for step in steps], 1)
        joined = (links >= 0) & (points[links, 2] > points[:, 2:] - build.step)
        steep = np.isnan(scenery.spans.slope[:, 0])
        stands = (headroom >= build.ducked - HEADROOM * scale) & ~(steep & (steep[links] | ~joined).all(1))
        joined &= stands[links] & stands[:, None]
        links = np.where(joined, links, own[:, None])
        # Each place learns of the nearest edge, the lowest ceiling and the highest step from its neighbours.
        edges = np.where(joined.all(1)[:, None], 1e6, _AROUND[np.where(joined, 9, norm(_AROUND)).argmin(1)]).astype(
            np.float32
        )
        rough = np.abs(points[links, 2] - points[:, 2:]).max(1)
        for spread in range(int((build.wide + COMFORT * scale) / lattice.cell) + 1):
            for way, link, open_ in zip(_AROUND.astype(np.float32), links.T, joined.T, strict=True):
                theirs = edges[link] + way
                nearer = open_ & (np.einsum("ij,ij->i", theirs, theirs) < np.einsum("ij,ij->i", edges, edges))
                edges[nearer] = theirs[nearer]
            if spread * lattice.cell < 0.2 * scale:
                headroom, rough = headroom[links].min(1), rough[links].max(1)
        clearance = norm(edges) * lattice.cell
        costs = 1 + np.interp(clearance, build.wide + np.array([-0.03, 0, COMFORT]) * scale, (SIDEWAYS, 0.7, 0))
        costs += DUCKING * (headroom < build.height) + STEPPING * np.clip(rough / (0.1 * scale) - 0.3, 0, 2)
        return Floor(scenery, points, links, np.where(stands & (clearance >= build.deep), costs, np.inf), stands)

    def nearest(self, point: Array) -> int:
        return int(np.where(self.stands, norm((self.points - point) * (1, 1, 2)), np.inf).argmin())

    def search(self, start: int, remaining: Array, costs: Array) -> Job[list[int]]:
        """A*: the places from the start to one where nothing remains. Empty if none can be reached."""
        strides = (norm(_AROUND) * self.scenery.lattice.cell).tolist()
        prices, left, spent, before = costs.tolist(), remaining.tolist(), {start: 0.0}, {start: start}
        waiting, done = [(0.0, start)], set()
        while waiting:
            if (place := heapq.heappop(waiting)[1]) in done:
                continue
            if not left[place]:
                path = [place]
                while path[-1] != start:
                    path.append(before[path[-1]])
                return path[::-1]
            done.add(place)
            for other, stride in zip(self.links[place].tolist(), strides, strict=True):
                if (total := spent[place] + stride * prices[other]) < spent.get(other, np.inf):
                    spent[other], before[other] = total, place
                    heapq.heappush(waiting, (total + left[other], other))
            if len(done) % 3000 == 0:
                yield 0.0
        return []

    def straightened(self, path: list[int], costs: Array, step: float) -> Array:
        """The grid's corners are cut wherever a straight line costs no more."""
        points, cell = self.points[path], self.scenery.lattice.cell
        spent, kept = np.r_[0, (np.diff(lengths(points)) * costs[path[1:]]).cumsum()], [0]

        def direct(a: int, b: int) -> bool:
            line = evenly(points[[a, b]], cell / 2)
            under = self.scenery.around(line + step * Z)[0]
            even = np.abs(self.points[under, 2] - line[:, 2]).max() < step
            return bool(
                even and under.min() >= 0 and costs[under].mean() * lengths(line)[-1] <= 1.01 * (spent[b] - spent[a])
            )

        while (a := kept[-1]) < len(path) - 1:
            ends = np.unique(np.geomspace(1, len(path) - 1 - a, 40).round().astype(int))[::-1] + a
            kept.append(next((int(b) for b in ends if direct(a, b)), a + 1))
        return points[kept]


def _centred(scenery: Scenery, line: Array, build: Build) -> Array:
    """Calming a line cuts its corners, so it is pushed back out until the calm line itself has room."""
    scale = build.scale
    for _ in range(12):
        passage = examine(scenery, route.calm(line / scale) * scale, build)
        left, right = np.maximum(build.wide + 0.05 * scale - passage.room, 0).T
        left, right = widest(left, 6), widest(right, 6)
        push = smooth((right - left) * np.where((left > 0) & (right > 0), 0.5, 1), 5)
        along = lengths(passage.points)
        push *= np.clip(np.minimum(along, along[-1] - along) / (LEEWAY * scale), 0, 1)
        if np.abs(push).max() < 0.008 * scale:
            break
        line = evenly(line, route.STEP * scale)
        push = np.interp(np.linspace(0, 1, len(line)), along / along[-1], np.clip(push, -0.08 * scale, 0.08 * scale))
        line = line + push[:, None] * unit(np.cross(Z, np.gradient(smooth(line, 6, keep_slope=True), axis=0)))
    return line


def _blockers(floor: Floor, start: int, remaining: Array, costs: Array, build: Build) -> list[str]:
    """What closes in the side of the way that is nearest to the goal."""
    fits = np.isfinite(costs)
    reached, edge = np.zeros(len(costs), bool), np.array([start])
    while len(edge):
        reached[edge] = True
        edge = np.unique(floor.links[edge])
        edge = edge[fits[edge] & ~reached[edge]]
    last = floor.points[np.where(reached, remaining, np.inf).argmin()]
    spans, gaps = floor.scenery.spans, norm((floor.points - last)[:, :2])
    near = (
        (gaps < build.wide + 0.1 * build.scale)
        & (spans.top > last[2] + build.step)
        & (spans.low < last[2] + build.ducked)
    )
    owners = spans.owner[near][(gaps + 0.5 * remaining)[near].argsort()]
    return [name for name in dict.fromkeys(floor.scenery.names[owner] for owner in owners.tolist()) if name][:2]


def find(read: Reader, start: Array, end: Array, build: Build, what: str, goal: Goal | None = None) -> Job[Array]:
    """A line from `start` to `end`, or to the nearest place around it that `goal` accepts. `what` names it."""
    scale, straight, blockers = build.scale, np.array([start, end]), list[str]()
    for reach in REACHES:
        region = Region(straight, reach * scale, scale)
        if region.tiles.sum() * (region.tile / (0.06 * scale)) ** 2 > MAX_PLACES:
            if reach == REACHES[0]:
                raise Refusal(f"It is too far to {what} to search for a way: draw a path for most of it")
            break
        pieces = read(region)
        scenery = yield from survey(pieces, region)
        floor = Floor.of(scenery, region, float(start[2]), build)
        yield 0.0
        first, last = floor.nearest(start), floor.nearest(end)
        away = norm((floor.points - end)[:, :2])
        near = (
            np.minimum(norm(floor.points - start), norm(floor.points - end) if goal is None else np.inf)
            < LEEWAY * scale
        )
        costs = np.where(np.isinf(floor.costs) & floor.stands & near, SQUEEZING, floor.costs)
        remaining, fits = away + 1e-6, np.isfinite(costs)
        if goal:
            remaining[fits] = goal(scenery, floor.points[fits])
        if (
            goal is None
            and norm(floor.points[last] - end) < DROP * scale
            and away[last] < 2 * floor.scenery.lattice.cell
        ):
            remaining[last] = 0
        if path := (yield from floor.search(first, remaining, costs)):
            line = floor.straightened(path, costs, build.step) if len(path) > 1 else floor.points[path * 2]
            line[0, :2] = start[:2]
            if goal is None:
                line[-1, :2] = end[:2]
            return _centred(scenery, line, build) if lengths(line)[-1] > LEEWAY * scale else line
        blockers = _blockers(floor, first, remaining, costs, build)
    cause = " and ".join(f"'{name}'" for name in blockers) + (" block it" if len(blockers) > 1 else " blocks it")
    raise Refusal(f"There is no way to {what}: {cause if blockers else 'no steps or slope lead there'}")


def round_about(read: Reader, points: Array, troubles: Sequence[tuple[str, int, int]], build: Build) -> Job[Array]:
    """The same route, but for a detour around each of its troubles."""
    troubled = np.zeros(len(points), bool)
    for _, start, stop in troubles:
        troubled[start:stop] = True
    spans = runs(widest(troubled, round(RUN_UP / route.STEP)))
    parts, done = [], 0
    for index, (start, _) in enumerate(spans):
        # Between two walls of one large thing, the route may be inside it: then the detour leads on past the next.
        for later, (_, stop) in enumerate(spans[index:] * (start >= done), index + 1):
            try:
                detour = yield from find(read, points[start], points[stop - 1], build, "the rest of the path")
            except Refusal:
                if later == len(spans) or later > index + 2:
                    raise
            else:
                parts, done = [*parts, points[done:start], detour], stop
                break
    return np.concatenate([*parts, points[done:]])
