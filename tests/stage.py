"""Building scenes for the tests, and reading back what Blender evaluates."""

import json
import runpy
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import bpy
import numpy as np
import pytest

SHARED = Path(__file__).parents[2] / "shared"
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="../shared, with real rigs and capture, is absent")
_T = np.linspace(0, 1, 160)
LINES = {
    "s_curve": np.c_[1.2 * np.sin(2 * np.pi * _T), -7 * _T],
    "circle": 1.5 * np.c_[np.cos(2 * np.pi * _T), np.sin(2 * np.pi * _T)],
    "spiral": (0.8 + 1.2 * _T)[:, None] * np.c_[np.cos(4 * np.pi * _T), np.sin(4 * np.pi * _T)],
}
STRAIGHT = [(0, 0), (0, -3)]


@cache
def measuring_tool():
    return SimpleNamespace(**runpy.run_path(str(SHARED / "tools/measure_bake.py")))


def catalogue(kind):
    """The file names of the shared rigs of a kind."""
    rigs = json.loads((SHARED / "rigs/rigs.json").read_text()) if SHARED.is_dir() else []
    return [rig["file"] for rig in rigs if rig["kind"] == kind and "bones" in rig]


def import_rig(name):
    path = str(SHARED / "rigs" / name)
    if name.endswith(".blend"):
        bpy.ops.wm.open_mainfile(filepath=path, load_ui=False)
    else:
        (bpy.ops.import_scene.fbx if name.endswith(".fbx") else bpy.ops.import_scene.gltf)(filepath=path)
    bones = next(rig["bones"] for rig in json.loads((SHARED / "rigs/rigs.json").read_text()) if rig["file"] == name)
    return next(found for found in bpy.data.objects if found.type == "ARMATURE"), bones


def curve(points, kind="POLY", closed=False, name="Path"):
    data = bpy.data.curves.new(name, "CURVE")
    data.dimensions = "3D"
    spline = data.splines.new(kind)
    targets = spline.bezier_points if kind == "BEZIER" else spline.points
    targets.add(len(points) - 1)
    for target, point in zip(targets, points, strict=True):
        target.co = (*point, 0)[:3] + (1,) * (kind != "BEZIER")
        if kind == "BEZIER":
            target.handle_left_type = target.handle_right_type = "AUTO"
    spline.use_endpoint_u, spline.use_cyclic_u = True, closed
    path = bpy.data.objects.new(name, data)
    bpy.context.scene.collection.objects.link(path)
    return path


def generate(armature, path=None, **chosen):
    settings = bpy.context.scene.motionpersona
    settings.armature, settings.path = armature, path or settings.path or curve(STRAIGHT)
    for name, value in chosen.items():
        setattr(settings, name, value)
    assert bpy.ops.motionpersona.generate() == {"FINISHED"}
    return armature.animation_data.action


def frames(armature):
    first, last = armature.animation_data.action.frame_range
    return np.arange(first, last + 1)


def heads(armature, names, at=None):
    """(frames, bones, 3) in the world."""
    rows = []
    for frame in frames(armature) if at is None else at:
        bpy.context.scene.frame_set(int(frame), subframe=frame % 1)
        rows.append([armature.matrix_world @ armature.pose.bones[name].head for name in names])
    return np.array(rows)


def hips(armature, at=None):
    return heads(armature, ["left_hip", "right_hip"], at).mean(1)


def skin(armature, step=1):
    """(frames, vertices, 3) in the world."""
    rows = []
    for frame in frames(armature)[::step]:
        bpy.context.scene.frame_set(int(frame))
        mesh = armature.children[0].evaluated_get(bpy.context.evaluated_depsgraph_get())
        points, matrix = np.empty((len(mesh.data.vertices), 3), np.float32), np.array(mesh.matrix_world)
        mesh.data.vertices.foreach_get("co", points.ravel())
        rows.append(points @ matrix[:3, :3].T + matrix[:3, 3])
    return np.array(rows)


def assert_planted(armature, floor=0.0):
    points = skin(armature)
    lowest = points[..., 2].min(1)
    assert np.abs(lowest - floor).max() < 0.012
    touching = points[1:, :, 2] < lowest[1:, None] + 0.004
    travel = np.where(touching, np.linalg.norm(np.diff(points[..., :2], axis=0), axis=-1), np.inf).min(1)
    assert np.percentile(travel, 90) * bpy.context.scene.render.fps < 0.05


def curves(action):
    return list(action.layers[0].strips[0].channelbags[0].fcurves)


def keys(action):
    return {(c.data_path, c.array_index): [tuple(key.co) for key in c.keyframe_points] for c in curves(action)}


def census():
    """Enough of the file to tell that nothing changed."""
    data = bpy.data
    blocks = [sorted(block.name for block in kind) for kind in (data.objects, data.actions, data.curves, data.meshes)]
    playing = [found.animation_data and found.animation_data.action for found in data.objects]
    return blocks, playing, bpy.context.scene.frame_end, [armature.pose_position for armature in data.armatures]
