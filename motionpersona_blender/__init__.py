"""MotionPersona: character motion along a drawn path."""

import gc


def register() -> None:
    collecting = gc.isenabled()
    gc.disable()  # importing makes no garbage, but enough objects to set off a search of all of Blender's
    try:
        from .blender.registration import register
    finally:
        if collecting:
            gc.enable()
    register()


def unregister() -> None:
    from .blender.registration import unregister

    unregister()
