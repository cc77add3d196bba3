"""The panel's settings, as a scene stores them."""

from functools import cache
from typing import Any

import bpy

from .. import library
from ..errors import Refusal
from ..planning.cast import ATTRIBUTES, NEUTRAL, Entry
from ..planning.plan import FACINGS, MAX_STRENGTH, Plan
from . import paths, preferences

FORMAT_VERSION = 1


@cache
def offered(kind: str) -> dict[str, Entry]:
    return library.entries(preferences.learned()[0])[kind]


@cache  # Blender keeps pointers into the strings of a dynamic enum, so they must stay alive
def _items(kind: str, missing: str) -> list[tuple[str, str, str]]:
    items = [(entry.id, entry.name, entry.description) for entry in offered(kind).values()]
    return items + [(missing, f"{missing} (not installed)", "Load its learned file to use it")] * bool(missing)


def refresh() -> None:
    offered.cache_clear()
    _items.cache_clear()


def _choice(kind: str, stored: str, name: str) -> Any:
    """A menu whose choice is stored by id, so that a file keeps it when the menu grows."""

    def items(self: bpy.types.PropertyGroup, context: bpy.types.Context | None) -> list[tuple[str, str, str]]:
        return _items(kind, "" if getattr(self, stored) in offered(kind) else getattr(self, stored))

    def get(self: bpy.types.PropertyGroup) -> int:
        return next((i for i, item in enumerate(items(self, None)) if item[0] == getattr(self, stored)), 0)

    def put(self: bpy.types.PropertyGroup, index: int) -> None:
        setattr(self, stored, items(self, None)[index][0])

    return bpy.props.EnumProperty(name=name, items=items, get=get, set=put, options=set())


def attribute(name: str) -> Any:
    levels = [(level, level.title(), "") for level in ATTRIBUTES[name]]
    return bpy.props.EnumProperty(name=name.title(), items=levels, default=ATTRIBUTES[name][1])


class StyleChange(bpy.types.PropertyGroup):
    at: bpy.props.FloatProperty(
        name="From", description="How far along the path this style takes over", default=50, min=0, max=100,
        subtype="PERCENTAGE", precision=0, options=set(),
    )  # fmt: skip
    style_id: bpy.props.StringProperty(default=NEUTRAL)
    style: _choice("style", "style_id", "Style")


class SceneSettings(bpy.types.PropertyGroup):
    version: bpy.props.IntProperty(default=FORMAT_VERSION)
    armature: bpy.props.PointerProperty(
        name="Character", description="The armature to animate. If empty, the selected one", type=bpy.types.Object,
        poll=lambda _, found: found.type == "ARMATURE",
    )  # fmt: skip
    path: bpy.props.PointerProperty(
        name="Path", description="The curve or Grease Pencil stroke to follow. If empty, the selected one",
        type=bpy.types.Object, poll=lambda _, found: found.type in paths.TYPES,
    )  # fmt: skip
    persona_id: bpy.props.StringProperty(default=Plan.persona)
    style_id: bpy.props.StringProperty(default=NEUTRAL)
    blend_style_id: bpy.props.StringProperty(default=NEUTRAL)
    persona: _choice("persona", "persona_id", "Persona")
    style: _choice("style", "style_id", "Style")
    blend_style: _choice("style", "blend_style_id", "Blend With")
    strength: bpy.props.FloatProperty(
        name="Strength", description="0 is neutral, 1 is the style as it was captured", default=1, min=0,
        max=MAX_STRENGTH, options=set(),
    )  # fmt: skip
    blend: bpy.props.FloatProperty(
        name="Blend", description="The share of the second style", min=0, max=1, subtype="FACTOR", options=set()
    )
    changes: bpy.props.CollectionProperty(type=StyleChange)
    speed: bpy.props.FloatProperty(
        name="Speed", description="At 0, the real speed of this persona in this style. An adult runs from 2 m/s",
        min=0, soft_max=5, max=1000, step=10, unit="VELOCITY", options=set(),
    )  # fmt: skip
    facing: bpy.props.EnumProperty(
        name="Facing", description="Where the character faces, against its direction of travel", options=set(),
        items=[(name, name.title(), "") for name in FACINGS],
    )  # fmt: skip
    seed: bpy.props.IntProperty(name="Seed", description="The same seed gives the same motion", min=0, options=set())
    floor: bpy.props.FloatProperty(
        name="Floor Height", description="The height at which Draw Path draws", unit="LENGTH", options=set()
    )


def plan(settings: SceneSettings) -> Plan:
    changes = tuple((change.at / 100, change.style_id) for change in settings.changes)
    return Plan(
        settings.persona_id, settings.style_id, settings.strength, settings.blend_style_id, settings.blend, changes,
        settings.speed, settings.facing, settings.seed,
    )  # fmt: skip


def _chosen(
    context: bpy.types.Context, picked: bpy.types.Object | None, types: tuple[str, ...]
) -> bpy.types.Object | None:
    if picked and picked in context.scene.objects.values():
        return picked
    objects = context.view_layer.objects
    for found in sorted(filter(None, objects.selected), key=lambda selected: selected != objects.active):
        for candidate in (found, found.find_armature()):
            if candidate and candidate.type in types:
                return candidate
    return None


def armature(context: bpy.types.Context) -> bpy.types.Object | None:
    """The panel's, or else the selected one. Selecting a skinned mesh selects its armature."""
    return _chosen(context, context.scene.motionpersona.armature, ("ARMATURE",))


def path(context: bpy.types.Context) -> bpy.types.Object | None:
    return _chosen(context, context.scene.motionpersona.path, paths.TYPES)


def required_armature(context: bpy.types.Context) -> bpy.types.Object:
    if found := armature(context):
        return found
    raise Refusal("There is no armature to animate: pick or select one, or click Add Character")


def required_path(context: bpy.types.Context) -> bpy.types.Object:
    if found := path(context):
        return found
    raise Refusal("There is no path: pick or select a curve, or click Draw Path")
