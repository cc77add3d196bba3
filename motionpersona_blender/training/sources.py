"""Clips by name: BVH files, and the animations inside glTF files."""

from pathlib import Path

import numpy as np

from ..errors import Refusal
from ..motion import bvh, capture
from ..motion.clip import FPS, Clip
from ..motion.skeleton import Body


class Sources:
    """A BVH file goes by its name, and a glTF animation by "file/animation"."""

    def __init__(self, folders: list[Path]) -> None:
        self.paths = {bvh.clip_name(path).lower(): path for path in bvh.find(folders)}
        self.paths |= {path.stem.lower(): path for folder in folders for path in folder.rglob("*.glb")}

    def path(self, name: str) -> Path:
        if found := self.paths.get(name.partition("/")[0].lower()):
            return found
        raise Refusal("it is in none of the folders")

    def read(self, name: str) -> tuple[Clip, Body]:
        """At 30 fps, with its performer, both at the reference leg length."""
        if "/" in name:
            return _animation(self.path(name), name.partition("/")[2])
        clip, performer = capture.convert(bvh.read(self.path(name)))
        clip = clip.at(np.r_[1, 1 : len(clip)])  # the first frame is often an added T-pose
        return clip.resampled(FPS), performer


def _animation(path: Path, name: str) -> tuple[Clip, Body]:
    import bpy

    from ..blender import files, readback, rigs
    from ..motion.rig import measure

    with files.session():
        if bpy.context.scene.get("source") != str(path):
            files.empty_scene()
            bpy.context.scene.render.fps, bpy.context.scene["source"] = round(FPS), str(path)
            bpy.ops.import_scene.gltf(filepath=str(path))
        if name not in bpy.data.actions:
            raise Refusal(f"{path.name} has no such animation")
        armature, action = next(x for x in bpy.data.objects if x.type == "ARMATURE"), bpy.data.actions[name]
        rig, (first, last) = rigs.read(bpy.context, armature), action.frame_range
        clip, body = readback.clip(armature, rig, action, np.arange(first, last + 0.5), FPS), measure(rig)
    return Clip(clip.root / body.scale, clip.rotations, clip.contacts), body.scaled(1 / body.scale)
