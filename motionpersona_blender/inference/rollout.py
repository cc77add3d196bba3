"""Generate block by block, then decode on a body."""

from collections.abc import Generator
from typing import TypeVar

import numpy as np

from ..motion import features as ft
from ..motion.arrays import Array, smooth, smoothstep
from ..motion.skeleton import ELBOWS, SIDE_SIGNS, Body
from ..planning.commands import Commands
from ..planning.quality import Quality
from . import bends, judging
from .known import Known, hint
from .layout import AHEAD, BLOCK, FADE, HISTORY, KEEP, STRIDE_SIGMA
from .model import Model

T = TypeVar("T")
# Long work is a generator: it yields its progress from 0 to 1, and returns its result.
Job = Generator[float, None, T]
WARM_UP = 2 * KEEP  # frames of standing that are generated before the first one and thrown away
_ELBOW_BENDS = ft.channels(ELBOWS)[2::3]


def finish(job: Job[T]) -> T:
    while True:
        try:
            next(job)
        except StopIteration as stop:
            return stop.value


def part(job: Job[T], start: float, stop: float) -> Job[T]:
    while True:
        try:
            yield start + next(job) * (stop - start)
        except StopIteration as done:
            return done.value


def _candidates(
    model: Model, inputs: dict[str, Array], weights: Array, known: tuple[Array, Array], quality: Quality,
    rng: np.random.Generator,
) -> Array:  # fmt: skip
    """(candidates, BLOCK, COUNT) by Euler steps along the flow. `inputs` has a row for each manner that is mixed."""
    rows, count, steps, (poses, at) = len(weights), quality.candidates, model.steps * quality.steps, known
    within = np.flatnonzero((at >= 0) & (at < BLOCK))
    lead = hint(model.pull, model.mean, poses[None], at[None])[0] if len(within) else np.zeros(len(model.basis))
    inputs |= {name: np.stack([x] * rows) for name, x in (("known", poses), ("known_at", at), ("hint", lead))}
    inputs = {name: x.astype(np.float32).repeat(count, 0) for name, x in inputs.items()}
    latent = model.noise * quality.noise * rng.standard_normal((count, len(model.basis)))
    for step in range(steps):
        inputs["noisy"] = np.tile(latent.astype(np.float32), (rows, 1))
        inputs["time"] = np.full((rows * count, 1), step / steps, np.float32)
        clean = (weights @ model.prior.run(None, inputs)[0].reshape(rows, -1)).reshape(count, -1)
        for key in within:  # what the prior leaves of a known pose is made up in the likeliest way
            blocks = (clean.astype(np.float32) @ model.basis + model.mean).reshape(count, BLOCK, ft.COUNT)
            clean += ((poses[key] - blocks[:, at[key]])[:, ft.POSE] @ model.pull[at[key]]).astype(np.float32)
        latent += (clean - latent) / (steps - step)
    return (latent.astype(np.float32) @ model.basis + model.mean).reshape(count, BLOCK, ft.COUNT)


def perform(model: Model, commands: Commands) -> Job[Array]:
    """(frames, features.COUNT) for the reference body."""
    frames, rng = len(commands.trajectory), np.random.default_rng(commands.seed)
    rates, postures = commands.trajectory.rates(), commands.postures()
    told = bends.understated(rates)
    gains = commands.shares @ np.stack([manner.gain for manner in commands.manners])

    def plain(values: Array, at: Array | int) -> Array:
        """As the prior would have made them, before posture and gain."""
        at = np.minimum(at, frames - 1)
        return np.clip((values - postures[at]) / gains[at], *model.usual_range)

    known = Known(commands.known.frames + WARM_UP, plain(commands.known.features, commands.known.frames))
    codes = np.stack([manner.code for manner in (*commands.manners, model.average)])
    out, first = np.zeros((WARM_UP + frames + BLOCK, ft.COUNT), np.float32), 0
    if commands.past is not None:
        out[:WARM_UP], first = plain(commands.past, 0), WARM_UP
    fade = smoothstep((np.arange(FADE) + 1) / (FADE + 1))[:, None]
    for start in range(first, WARM_UP + frames, KEEP):
        middle = np.clip(start - WARM_UP + KEEP // 2, 0, frames - 1)
        shares, tempos = commands.shares[middle], commands.tempos[middle]
        weights = np.r_[shares * model.guidance, 1 - model.guidance]
        rows = np.flatnonzero(np.abs(weights) > 1e-3)
        inputs = {
            "history": np.tile(out[start + HISTORY], (len(rows), 1, 1)),
            "trajectory": np.tile(told[np.clip(start - WARM_UP + AHEAD, 0, frames - 1)], (len(rows), 1, 1)),
            "label": codes[rows],
            "dials": np.array([(tempo, 0, start > 0, 1) for tempo in np.r_[tempos, shares @ tempos][rows]]),
        }
        mix = weights[rows] / weights[rows].sum()
        blocks = _candidates(model, inputs, mix, known.coming(start), commands.quality, rng)
        if start > first:
            blocks[:, :FADE] = blocks[:, :FADE] * fade + out[start : start + FADE] * (1 - fade)
        seen = np.clip(start - WARM_UP + np.arange(KEEP + FADE), 0, frames - 1)
        block = blocks[judging.slide(blocks[:, : len(seen)], rates[seen]).argmin() if len(blocks) > 1 else 0]
        out[start : start + BLOCK] = block
        yield start / (WARM_UP + frames)
    out = out[WARM_UP : WARM_UP + frames]
    # The flow leaves a faint tremor, which shows only while standing.
    standing = smoothstep(1 - np.abs(rates).sum(1) / 0.15) * smoothstep(5 * smooth(out[:, ft.CONTACTS].min(1), 3) - 4)
    out += standing[:, None] * (smooth(out, 5) - out)
    # A gain enlarges the movement within a stride, and leaves the slow changes of pose as they are.
    out += (gains - 1) * (out - smooth(out, STRIDE_SIGMA)) + postures
    elbows = -out[:, _ELBOW_BENDS] * SIDE_SIGNS  # postures add up, and an elbow must not bend backward
    out[:, _ELBOW_BENDS] = -np.logaddexp(0, 40 * elbows) / 40 * SIDE_SIGNS
    out[:, ft.RATES] = rates
    return bends.steadied(out, commands.known.frames)


def decode(model: Model, features: Array, body: Body) -> Array:
    """The same motion as that body would carry it."""
    sizes = np.clip(body.measurements(), *model.measurement_range)
    inputs = {"features": features[None].astype(np.float32), "body": sizes[None].astype(np.float32)}
    return model.decoder.run(None, inputs)[0][0]
