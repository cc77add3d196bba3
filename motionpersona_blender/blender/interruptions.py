"""Stops what runs between redraws, before undo, another file or disabling the add-on takes its data away.

Blender tells a modal operator nothing of undo, and frees one without calling `cancel` when its class is unregistered.
So whatever holds a timer, a draw handler or unfinished data passes its `stop` to `watch`, and to `forget` when it ends.
"""

from collections.abc import Callable

import bpy

_BEFORE = ("load_pre", "undo_pre", "redo_pre")
_watched: list[Callable[[], None]] = []


def watch(stop: Callable[[], None]) -> None:
    """`stop` is called once at most, while the file is still as it was. It must not count on a window."""
    if stop not in _watched:
        _watched.append(stop)


def forget(stop: Callable[[], None]) -> None:
    if stop in _watched:
        _watched.remove(stop)


@bpy.app.handlers.persistent
def _stop_all(*_: object) -> None:
    while _watched:
        _watched.pop()()


def register() -> None:
    for name in _BEFORE:
        getattr(bpy.app.handlers, name).append(_stop_all)


def unregister() -> None:
    for name in _BEFORE:
        getattr(bpy.app.handlers, name).remove(_stop_all)
    _stop_all()
