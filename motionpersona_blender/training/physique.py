"""How generated motion sits on bodies: foot slide, soles under the floor, and arms inside the torso."""

import numpy as np
from scipy.spatial import KDTree

from .. import generation
from ..body import mannequin
from ..body.figure import Figure
from ..body.measuring import body_of, rig_of
from ..inference import rollout
from ..inference.model import Model
from ..motion import features as ft
from ..motion import gait
from ..motion import rotations as rot
from ..motion.arrays import Array, dot, norm, unit
from ..motion.clip import FPS, Clip
from ..motion.skeleton import CHEST, ELBOWS, HIPS, JOINTS, PELVIS, SPINE1, SPINE2, WRISTS
from ..planning.cast import Cast
from ..planning.plan import Plan
from . import samples
from .dataset import MOVING

UNDER_FLOOR = 0.01  # metres
INSIDE = 0.02  # flesh gives this much
FLYING = ("run", "twofootjump")  # slide is the speed of the stillest point, which means nothing in flight


def arm_depths(figure: Figure, clip: Clip) -> Array:
    """For every fifth frame, how deep the skinned forearms and hands lie in the skinned torso and thighs."""
    rig = rig_of(figure)
    weights = rig.weights @ np.eye(len(JOINTS))[rig.owners()]
    arms = weights[:, ELBOWS + WRISTS].sum(1) > 0.9
    torso = weights[:, [PELVIS, SPINE1, SPINE2, CHEST, *HIPS]].sum(1) > 0.9
    turns = clip.rotations[::5] @ rig.turns()
    shifts = clip.positions(body_of(figure))[::5] - rot.apply(turns, rig.joint_rest())
    depths = []
    for turn, shift in zip(turns, shifts, strict=True):
        points = rot.apply((weights @ turn.reshape(-1, 9)).reshape(-1, 3, 3), rig.vertices) + weights @ shift
        a, b, c, d = points[figure.faces[torso[figure.faces].all(1)]].transpose(1, 0, 2)
        centres, normals, limbs = (a + b + c + d) / 4, unit(np.cross(c - a, d - b)), points[arms][::4]
        distance, nearest = KDTree(centres).query(limbs)
        depth = dot(centres[nearest] - limbs, normals[nearest])
        depths.append(np.where(depth > 0.8 * distance, depth, 0).max())  # straight behind a face, not past an edge
    return np.array(depths)


def figures(model: Model, cast: Cast) -> dict[str, float]:
    """Every style once on every body preset and both extremes of height, with the personas taking turns."""
    presets = mannequin.presets()
    shapes = [*presets.values(), (-1.0,) + (0.0,) * 9, (1.0,) + (0.0,) * 9, (0.0, 1.0) + (0.0,) * 6 + (1.0, 0.0)]
    personas, mean_body = list(cast.personas), body_of(mannequin.figure(presets["average"]))
    found: dict[str, list[Array]] = {}
    for index, shape in enumerate(shapes):
        figure = mannequin.figure(shape)
        body = body_of(figure)
        for seed, style in enumerate(cast.styles, index * len(cast.styles)):
            performance = samples.perform(
                model, cast, Plan(personas[seed % len(personas)], style, seed=seed), body.scale
            )
            raw, path = generation.carry(model, performance, body)
            on_mean = ft.decode(rollout.decode(model, performance.features, mean_body), path, body.scale)
            baked = rollout.finish(generation.fit(model, performance, body, FPS))
            moving = norm(performance.features[1:, :2]) > MOVING
            for name, clip in (("raw", raw), ("mean body", on_mean), ("baked", baked)):
                found.setdefault(f"under {name}", []).append(gait.sole_height(clip, body) < -UNDER_FLOOR)
                if style not in FLYING:
                    found.setdefault(f"slide {name}", []).append(gait.foot_slide(clip, body)[moving])
            if shape is shapes[-1]:
                found.setdefault("arms", []).append(arm_depths(figure, baked) > INSIDE)
    pooled = {name: np.concatenate(parts) for name, parts in found.items()}
    return {name: float(np.median(x) if name.startswith("slide") else x.mean()) for name, x in pooled.items()}
