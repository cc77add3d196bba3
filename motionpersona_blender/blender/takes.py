"""What an action remembers of its generation, so that it can be fitted to a changed body."""

import json
import zipfile
from base64 import b64decode, b64encode
from dataclasses import asdict, dataclass
from io import BytesIO

import bpy
import numpy as np

from ..errors import Refusal
from ..generation import Performance
from ..motion.trajectory import Trajectory
from ..planning.plan import Plan
from .baking import fingerprint

FORMAT_VERSION = 1
KEY = "motionpersona_take"


@dataclass(frozen=True)
class Take:
    performance: Performance
    plan: Plan
    model: str
    start: int
    fps: float


def store(action: bpy.types.Action, take: Take) -> None:
    performance, buffer = take.performance, BytesIO()
    arrays = {
        "features": performance.features,
        "points": performance.trajectory.points,
        "yaw": performance.trajectory.yaw,
    }
    np.savez(buffer, **arrays)
    action[KEY] = {
        "version": FORMAT_VERSION,
        "plan": json.dumps(asdict(take.plan)),
        "model": take.model,
        "start": take.start,
        "fps": take.fps,
        "scale": performance.scale,
        "motion": b64encode(buffer.getvalue()).decode(),
        "fingerprint": fingerprint(action),
    }


def current(armature: bpy.types.Object) -> bpy.types.Action | None:
    """The armature's action, if MotionPersona made it."""
    action = armature.animation_data.action if armature.animation_data else None
    return action if action and KEY in action else None


def load(action: bpy.types.Action) -> Take:
    try:
        stored = action[KEY]
        if stored["version"] != FORMAT_VERSION:
            raise ValueError("it was made by a later release")
        arrays, plan = np.load(BytesIO(b64decode(stored["motion"]))), json.loads(stored["plan"])
        plan["changes"] = tuple(map(tuple, plan["changes"]))
        performance = Performance(arrays["features"], Trajectory(arrays["points"], arrays["yaw"]), stored["scale"])
        return Take(performance, Plan(**plan), stored["model"], stored["start"], stored["fps"])
    except (KeyError, ValueError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise Refusal(f"The take '{action.name}' cannot be refitted: {error}") from error


def edited(action: bpy.types.Action) -> bool:
    return action[KEY].get("fingerprint") != fingerprint(action)
