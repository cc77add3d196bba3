"""Measure a baked character against the set, from what Blender evaluates and with Blender's own ray casts."""

from collections.abc import Iterable
from typing import NamedTuple

import bpy
import numpy as np
from mathutils import Vector
from mathutils.bvhtree import BVHTree

RAYS = [Vector(way).normalized() for way in ((0.1, 0.2, 1), (1, 0.3, 0.1), (-0.6, -1, 0.2), (-0.7, 0.8, -0.1))]


def vertices(found: bpy.types.Object) -> np.ndarray:
    shown = found.evaluated_get(bpy.context.evaluated_depsgraph_get())
    points, matrix = np.empty((len(shown.data.vertices), 3), np.float32), np.array(shown.matrix_world)
    shown.data.attributes["position"].data.foreach_get("vector", points.ravel())
    return points @ matrix[:3, :3].T + matrix[:3, 3]


class Solid(NamedTuple):
    name: str
    tree: BVHTree
    low: np.ndarray
    high: np.ndarray

    @staticmethod
    def of(found: bpy.types.Object) -> "Solid":
        points, mesh = vertices(found), found.evaluated_get(bpy.context.evaluated_depsgraph_get()).data
        tree = BVHTree.FromPolygons(points.tolist(), [tuple(face.vertices) for face in mesh.polygons])
        return Solid(found.name, tree, points.min(0), points.max(0))

    def holds(self, point: Vector) -> bool:
        """Seen from inside, every face is a back face."""
        return all((normal := self.tree.ray_cast(point, ray)[1]) and normal.dot(ray) > 0 for ray in RAYS)

    def depth(self, points: np.ndarray) -> float:
        """Of the deepest. Points are halved until a ball around them is clear of the surface, or they are few."""
        points = points[((points > self.low) & (points < self.high)).all(1)]
        if len(points) < 8:
            within = (point for point in map(Vector, points.tolist()) if self.holds(point))
            return max((self.tree.find_nearest(point)[3] for point in within), default=0.0)
        middle, sides = Vector((points.min(0) + points.max(0)) / 2), np.ptp(points, axis=0)
        if self.tree.find_nearest(middle)[3] > np.linalg.norm(sides) / 2 and not self.holds(middle):
            return 0.0
        return max(map(self.depth, np.array_split(points[points[:, sides.argmax()].argsort()], 2)))

    def distance(self, points: np.ndarray) -> float:
        """Negative inside."""
        gaps = np.linalg.norm(np.maximum(np.maximum(self.low - points, points - self.high), 0), axis=1)
        near = points[gaps < gaps.min() + 0.2]
        return -self.depth(near) or min(self.tree.find_nearest(point)[3] for point in near.tolist())


def skins(armature: bpy.types.Object) -> list[bpy.types.Object]:
    return [found for found in bpy.context.scene.objects if found.type == "MESH" and found.find_armature() == armature]


def solids(without: Iterable[str] = ()) -> list[Solid]:
    shown = (found for found in bpy.context.scene.objects if found.type == "MESH" and found.visible_get())
    return [Solid.of(found) for found in shown if not found.find_armature() and found.name not in without]


def skin(armature: bpy.types.Object, frames: Iterable[int], most: int = 3000) -> np.ndarray:
    """(frames, vertices, 3): one vertex from each 2 cm cube of the first pose, up to about so many."""
    rows, chosen = [], None
    for frame in frames:
        bpy.context.scene.frame_set(frame)
        points = np.concatenate([vertices(found) for found in skins(armature)])
        if chosen is None:
            chosen = np.unique(np.floor(points / 0.02), axis=0, return_index=True)[1]
            chosen = chosen[:: len(chosen) // most + 1]
        rows.append(points[chosen])
    return np.array(rows)


def depths(posed: np.ndarray, things: list[Solid]) -> np.ndarray:
    """(frames, things) of how far the skin is inside each."""
    return np.array([[thing.depth(points) for thing in things] for points in posed])


def slide(armature: bpy.types.Object, feet: list[str], frames: range, leg: float) -> np.ndarray:
    """Cm/s of the slowest of these bones or of the foot's skin, on each frame of walking, for a leg of 0.85 m."""
    rows, chosen = [], None
    for frame in frames:
        bpy.context.scene.frame_set(frame)
        heads = np.array([armature.matrix_world @ armature.pose.bones[name].head for name in feet])
        points = np.concatenate([vertices(found) for found in skins(armature)])
        chosen = points[:, 2] < points[:, 2].min() + 0.03 * leg if chosen is None else chosen
        rows.append(np.r_[heads, points[chosen]])
    speeds = np.linalg.norm(np.diff(rows, axis=0), axis=-1) * bpy.context.scene.render.fps * 85 / leg
    return speeds.min(1)[speeds.max(1) > 20]
