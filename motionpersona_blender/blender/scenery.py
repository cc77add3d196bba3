"""Read the set: what is visible and evaluated on the current frame, with modifiers and instances."""

from collections.abc import Collection, Iterator

import bpy
import numpy as np

from ..motion.arrays import Array
from ..planning.surveying import Piece, Region
from ..venue import Venue
from . import paths
from .subject import Subject

CHUNK = 100_000  # triangles that are expanded at a time


class ScenerySettings(bpy.types.PropertyGroup):
    see: bpy.props.BoolProperty(
        name="See the Scene",
        description="Walk on the visible meshes, and keep clear of them",
        default=True,
        options=set(),
    )
    collection: bpy.props.PointerProperty(
        name="Only", description="See only this collection. If empty, all that is visible", type=bpy.types.Collection
    )
    go_round: bpy.props.BoolProperty(
        name="Go Round Obstacles", description="Leave a drawn path where it runs into something", options=set()
    )
    goal: bpy.props.PointerProperty(
        name="Goal", description="What Find Route leads to. If empty, the 3D cursor", type=bpy.types.Object
    )
    note: bpy.props.StringProperty(description="What the last walk met on its way")


def lineage(found: bpy.types.Object) -> list[bpy.types.Object]:
    return [found, *lineage(found.parent)] if found.parent else [found]


def _is_scenery(found: bpy.types.Object) -> bool:
    """Characters move, with all that they wear. What is drawn as a wire is a cutter or a guide."""
    guide = found.display_type == "WIRE" or (found.display_type == "BOUNDS" and found.hide_render)
    return not (guide or found.find_armature() or any(above.type == "ARMATURE" for above in lineage(found)))


def _meshes(context: bpy.types.Context, without: Collection[str]) -> Iterator[tuple[str, bpy.types.Object, Array]]:
    """Each is valid until the next. An instance has the name of the object that places it."""
    chosen = context.scene.motionpersona.scenery
    if not chosen.see:
        return
    members = chosen.collection and set(chosen.collection.all_objects)
    counts: dict[bpy.types.Object, bool] = {}
    for instance in context.evaluated_depsgraph_get().object_instances:
        shown = instance.object
        if shown.type != "MESH" or not instance.show_self:
            continue
        placed = (instance.parent if instance.is_instance else shown).original
        if placed not in counts:
            wanted = placed.name not in without and (not chosen.collection or placed in members)
            counts[placed] = wanted and placed.visible_get() and _is_scenery(placed)
        if counts[placed] and not shown.original.find_armature():
            yield placed.name, shown, np.array(instance.matrix_world)


def _geometry(mesh: bpy.types.Mesh) -> tuple[Array, Array]:
    """Vertices, and three of them for each triangle."""
    vertices, triples = np.empty((len(mesh.vertices), 3), np.float32), np.empty((len(mesh.loop_triangles), 3), np.int32)
    if len(triples):
        mesh.attributes["position"].data.foreach_get("vector", vertices.ravel())
        # Blender copies these two whole, but would look up a triangle's `vertices` one by one.
        corners = np.empty(len(mesh.loops), np.int32)
        mesh.loop_triangles.foreach_get("loops", triples.ravel())
        mesh.attributes[".corner_vert"].data.foreach_get("value", corners)
        triples = corners.take(triples)
    return vertices, triples


def _box(shown: bpy.types.Object, matrix: Array) -> Array:
    """(8, 3) in the world."""
    return np.array(shown.bound_box) @ matrix[:3, :3].T + matrix[:3, 3]


def pieces(context: bpy.types.Context, region: Region, without: Collection[str] = ()) -> list[Piece]:
    """The triangles that meet a region. A mesh whose box does not is never read."""
    found: dict[str, list[Array]] = {}
    for name, shown, matrix in _meshes(context, without):
        low, high = (box := _box(shown, matrix)).min(0), box.max(0)
        if not ((low <= region.high).all() and (high >= region.low).all() and region.meets(low, high)):
            continue
        vertices, triples = _geometry(shown.data)
        turn, shift = matrix[:3, :3].T.astype(np.float32), matrix[:3, 3].astype(np.float32)
        for start in range(0, len(triples), CHUNK):
            points = vertices.take(triples[start : start + CHUNK].ravel(), 0) @ turn + shift
            if len(near := region.keep(points.reshape(-1, 3, 3))):
                found.setdefault(name, []).append(near)
    return [Piece(name, np.concatenate(parts)) for name, parts in found.items()]


def corners(context: bpy.types.Context) -> dict[str, Array]:
    """(corners, 3) of the boxes around each piece of scenery."""
    found: dict[str, list[Array]] = {}
    for name, shown, matrix in _meshes(context, ()):
        if len(shown.data.polygons) and np.isfinite(box := _box(shown, matrix)).all():
            found.setdefault(name, []).append(box)
    return {name: np.concatenate(boxes) for name, boxes in found.items()}


def venue(subject: Subject, without: Collection[str] = ()) -> Venue:
    """The set, but for the objects of those names and the panel's path, which may have a bevel."""
    without = {*without, getattr(bpy.context.scene.motionpersona.path, "name", "")}
    return Venue.of(lambda region: pieces(bpy.context, region, without), subject.rig, subject.body)


def leave_route(subject: Subject, line: Array) -> bpy.types.Object:
    return paths.add(bpy.context, line, "Route", subject.body.scale)


def noted(line: str, note: str) -> str:
    """A line for the user with a note, which the panel also keeps."""
    bpy.context.scene.motionpersona.scenery.note = note
    return f"{line}. {note}" if note else line
