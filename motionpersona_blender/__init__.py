"""MotionPersona: character motion along a drawn path."""


def register() -> None:
    from .blender.registration import register

    register()


def unregister() -> None:
    from .blender.registration import unregister

    unregister()
