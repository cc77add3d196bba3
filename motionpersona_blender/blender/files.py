"""Work on .blend files without the interface, for the command line."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import bpy

from ..body import mannequin
from ..errors import Refusal
from ..inference.rollout import finish
from ..planning.cast import Cast
from ..planning.plan import Plan
from . import bodies, jobs, paths, registration, settings


@contextmanager
def session() -> Iterator[None]:
    """Register the add-on, and keep Blender's own chatter off the command's output."""
    fresh = not hasattr(bpy.types.Scene, "motionpersona")
    sys.stdout.flush()
    kept = [os.dup(1), os.dup(2)]
    with Path(os.devnull).open("w") as nowhere:
        for stream in (1, 2):
            os.dup2(nowhere.fileno(), stream)
    try:
        if fresh:
            registration.register()
        yield
    finally:
        if fresh:
            registration.unregister()
        sys.stdout.flush()
        for stream, copy in enumerate(kept, 1):
            os.dup2(copy, stream)
            os.close(copy)


def empty_scene() -> None:
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)


def save(out: Path) -> None:
    try:
        bpy.ops.wm.save_as_mainfile(filepath=str(out.absolute()), compress=True)
    except RuntimeError as error:
        raise Refusal(f"Cannot write {out}: {error}") from error


def _named(name: str, what: str, fitting: Sequence[bpy.types.ID]) -> bpy.types.ID:
    matches = [found for found in fitting if found.name == name]
    matches = matches or [found for found in fitting if found.name.casefold() == name.strip().casefold()]
    if len(matches) != 1:
        names = ", ".join(f"'{found.name}'" for found in fitting[:10]) or "none"
        raise Refusal(f"The scene has {'several' if matches else 'no'} {what} called '{name}'. It has: {names}")
    return matches[0]


def bake(scene: Path, path_name: str, armature_name: str | None, height: float | None, plan: Plan, cast: Cast) -> str:
    """Open the file and generate in it."""
    try:
        bpy.ops.wm.open_mainfile(filepath=str(scene.absolute()), use_scripts=False)
    except RuntimeError as error:
        raise Refusal(f"Cannot open {scene}: {str(error).removeprefix('Error: ')}") from error
    context, objects = bpy.context, list(bpy.context.scene.objects)
    path = _named(path_name, "curve", [found for found in objects if found.type in paths.TYPES])
    plan = replace(
        plan,
        face_at=plan.face_at and _named(plan.face_at, "object", objects).name,
        look_at=plan.look_at and _named(plan.look_at, "object", objects).name,
        key_poses=plan.key_poses and _named(plan.key_poses, "action", bpy.data.actions).name,
    )
    if armature_name is None:
        armature = bodies.add_mannequin(context)
    else:
        armature = _named(armature_name, "armature", [found for found in objects if found.type == "ARMATURE"])
    if height is not None:
        betas = [getattr(armature.motionpersona, name) for name in bodies.SLIDERS[1:]]
        bodies.set_shape(context, armature, [mannequin.height_beta(height), *betas])
    return generate(armature, path, plan, cast)


def generate(armature: bpy.types.Object, path: bpy.types.Object, plan: Plan, cast: Cast) -> str:
    """Also leaves the panel showing what was used."""
    line = finish(jobs.generate(bpy.context, armature, path, [plan], cast))
    chosen = bpy.context.scene.motionpersona
    chosen.armature, chosen.path = armature, path
    settings.show(bpy.context, plan)
    return line
