"""The things that a character is sent to, by object or by loose name."""

import bpy
import numpy as np

from ..errors import Refusal
from ..motion.arrays import Array, norm
from ..planning.naming import matching
from ..planning.things import Thing
from . import scenery


def thing(found: bpy.types.Object, corners: dict[str, Array]) -> Thing:
    """With its children. `corners` is as `scenery.corners` gives them."""
    parts = [part.name for part in (found, *found.children_recursive) if part.name in corners]
    points = np.concatenate([corners[name] for name in parts] or [np.array([found.matrix_world.translation])])
    return Thing(found.name, frozenset(parts), points)


def named(context: bpy.types.Context, words: str) -> list[Thing]:
    """All that the words may mean. A part of a thing that they also name is left out."""
    corners = scenery.corners(context)
    names = {above.name for name in corners for above in scenery.lineage(bpy.data.objects[name])}
    names |= {found.name for found in context.view_layer.objects if found.type in ("EMPTY", "CAMERA")}
    fitting = [bpy.data.objects[name] for name in matching(words, sorted(names))]
    if not fitting:
        seen = ", ".join(f"'{name}'" for name in sorted(names)[:8]) + ", ..." * (len(names) > 8)
        raise Refusal(f"The character sees nothing called '{words}'" + f". It sees: {seen}" * bool(names))
    return [thing(found, corners) for found in fitting if not set(scenery.lineage(found)[1:]) & set(fitting)]


def nearest(things: list[Thing], place: Array) -> tuple[Thing, str]:
    """Also a note for the user, if there was a choice."""
    best = min(things, key=lambda one: float(norm(np.r_[one.distance(place), one.low[2] - place[2]])))
    return best, f"Took '{best.name}', the nearest of {len(things)}" * (len(things) > 1)
