"""Work on .blend files without the interface, for the command line."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import bpy

from ..body import mannequin
from ..errors import Refusal
from ..inference.rollout import finish
from ..planning.cast import Cast
from ..planning.plan import Plan
from . import bodies, jobs, registration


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


def _named(name: str, what: str, types: tuple[str, ...]) -> bpy.types.Object:
    fitting = [found for found in bpy.context.scene.objects if found.type in types]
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
    context, path = bpy.context, _named(path_name, "curve", ("CURVE", "GREASEPENCIL"))
    armature = (
        bodies.add_mannequin(context) if armature_name is None else _named(armature_name, "armature", ("ARMATURE",))
    )
    if height is not None:
        betas = [getattr(armature.motionpersona, name) for name in bodies.SLIDERS[1:]]
        bodies.set_shape(context, armature, [mannequin.height_beta(height), *betas])
    return generate(armature, path, plan, cast)


def generate(armature: bpy.types.Object, path: bpy.types.Object, plan: Plan, cast: Cast) -> str:
    """Also leaves the panel showing what was used."""
    line = finish(jobs.generate(bpy.context, armature, path, plan, cast))
    chosen = bpy.context.scene.motionpersona
    chosen.armature, chosen.path = armature, path
    chosen.persona_id, chosen.style_id, chosen.blend_style_id = plan.persona, plan.style, plan.blend_style
    chosen.strength, chosen.blend, chosen.speed = plan.strength, plan.blend, plan.speed
    chosen.facing, chosen.seed = plan.facing, plan.seed
    chosen.changes.clear()
    for at, style in plan.changes:
        change = chosen.changes.add()
        change.at, change.style_id = 100 * at, style
    return line
