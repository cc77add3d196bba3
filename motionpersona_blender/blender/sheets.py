"""Strips of poses of the built-in body, for the gallery."""

import math
from collections.abc import Sequence

import bpy
import numpy as np
from mathutils import Matrix, Vector
from PIL import Image

from ..motion.arrays import Array
from ..motion.clip import Clip
from ..motion.rig import measure
from ..motion.trajectory import Trajectory
from . import baking, bodies, curves, files, layers, render, rigs

SIDE, FRONT = math.pi / 2, 0.0
CELL = (0.85, 2.1)  # metres for each pose
PIXELS_PER_METRE = 95


class Sitter:
    """One mannequin in an empty file."""

    def __init__(self, betas: Sequence[float]) -> None:
        files.empty_scene()
        self.armature = bodies.add_mannequin(bpy.context, betas)
        self.rig = rigs.read(bpy.context, self.armature)
        self.body = measure(self.rig)
        self.action = curves.new_action(self.armature, "Sheet")
        layers.play(self.armature, self.action)

    def strip(
        self,
        clip: Clip,
        path: Trajectory,
        shots: Sequence[tuple[int, float]],
        hands: Array | None = None,
        cell: float = CELL[0],
    ) -> Image.Image:
        """Each (frame, view) side by side, `cell` metres apart."""
        curves.fill(self.action, curves.dense(baking.channels(self.armature, self.rig, clip, hands)), 0)
        poses = []
        for place, (frame, view) in enumerate(shots):
            turn = Matrix.Rotation(view - path.yaw[frame], 4, "Z")
            centre = Vector((*clip.root[frame, :2], 0))
            for pose in render.frozen(bpy.context, self.armature, frame):
                pose.matrix_world = Matrix.Translation((place * cell, 0, 0)) @ turn @ Matrix.Translation(-centre)
                poses.append(pose)
        width = len(shots) * cell + 0.3
        with render.studio(poses, (round(width * PIXELS_PER_METRE), round(CELL[1] * PIXELS_PER_METRE)), 6) as scene:
            picture = render.shoot(scene, np.array([(len(shots) - 1) * cell / 2, 0, 0.98]), 0, width, 0.02)
        render.discard(poses)
        return picture
