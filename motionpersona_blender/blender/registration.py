"""All that the add-on adds to Blender."""

import bpy

from ..inference.devices import dispatcher
from . import (
    auto_update,
    bodies,
    bone_tables,
    crowd_operators,
    drawing,
    driving,
    interruptions,
    key_operators,
    operators,
    panels,
    preferences,
    prompt_operators,
    prompt_panel,
    prompt_settings,
    puppet,
    scene_operators,
    scenery,
    settings,
    take_operators,
)

_MODULES = (
    operators,
    take_operators,
    prompt_operators,
    drawing,
    panels,
    prompt_panel,
    scene_operators,
    crowd_operators,
    driving,
    key_operators,
)
CLASSES = (
    preferences.Preferences,
    bone_tables.BoneTable,
    bodies.ObjectSettings,
    settings.MarkSettings,
    prompt_settings.StepSettings,
    prompt_settings.MarkerSettings,
    scenery.ScenerySettings,
    settings.CrowdSettings,
    settings.SceneSettings,
    *(
        found
        for module in _MODULES
        for name, found in vars(module).items()
        if name.startswith("MOTIONPERSONA_") and found.__module__ == module.__name__
    ),
)


def register() -> None:
    for found in CLASSES:
        bpy.utils.register_class(found)
    bpy.types.Scene.motionpersona = bpy.props.PointerProperty(type=settings.SceneSettings)
    bpy.types.Object.motionpersona = bpy.props.PointerProperty(
        type=bodies.ObjectSettings, override=bone_tables.OVERRIDABLE
    )
    interruptions.register()
    auto_update.register()
    puppet.register()


def unregister() -> None:
    auto_update.unregister()
    interruptions.unregister()
    puppet.unregister()
    dispatcher.close(dispatcher.fault)  # a command reports the fault after this
    del bpy.types.Scene.motionpersona, bpy.types.Object.motionpersona
    for found in reversed(CLASSES):
        bpy.utils.unregister_class(found)
