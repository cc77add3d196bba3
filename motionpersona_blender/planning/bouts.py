"""From a step's side, count, duration and pace to bouts of one of the action's labels."""

from collections.abc import Sequence

import numpy as np

from ..motion.clip import FPS
from .cues import STANDING, Bout, Label, curve
from .repertoire import RISE, acts
from .steps import Step

TEMPOS = 0.62, 1.6  # that the model has seen
TEMPO_SPREAD = 0.04


def frames(labels: Sequence[Label], bouts: Sequence[Bout]) -> int:
    return sum(len(curve(labels[bout.label], bout)[0]) for bout in bouts)


def _timed(label: Label, index: int, count: int, seconds: float, tempo: float) -> list[Bout]:
    """Beats are counted within one bout. A duration is met by more cycles, a pause or repeats, and last by tempo."""
    wanted, repeats = seconds * FPS, 1 if label.beat else max(count, 1)
    bout = Bout(index, (count * label.beat) or label.usual, tempo)

    def length(bout: Bout) -> int:
        return len(curve(label, bout)[0])

    if not seconds:
        return [bout] * repeats
    spare = wanted / repeats - length(bout)
    if label.cyclic and not (label.beat and count):
        passes = bout.passes + spare * tempo / label.frames
        bout = bout._replace(passes=max(round(passes), 1) if label.beat else max(passes, 0.5 * FPS / label.frames))
    elif label.peak and spare > 0:
        bout = bout._replace(pause=round(spare))
    elif not label.cyclic and not count:
        repeats = max(round(wanted / length(bout)), 1)
    return [bout._replace(tempo=float(np.clip(tempo * repeats * length(bout) / wanted, *TEMPOS)))] * repeats


def of_step(labels: Sequence[Label], step: Step, rng: np.random.Generator, posture: str = STANDING) -> list[Bout]:
    """The seed picks among the action's labels. Both hands take turns, unless a label uses them together."""
    act = acts()[step.action]
    fitting = [i for i, x in enumerate(labels) if x.action == act.id and (act.kind != RISE or x.before == posture)]
    tempo = float(np.clip(step.pace * np.exp(rng.normal(0, TEMPO_SPREAD)), *TEMPOS))
    side, draw = (step.side or "right") * act.sided, rng.random()

    def picked(side: str) -> int | None:
        found = [index for index in fitting if labels[index].side == side]
        return found[int(draw * len(found))] if found else None

    if (index := picked(side)) is not None:
        return _timed(labels[index], index, step.count, step.seconds, tempo)
    turns = [picked(("right", "left")[turn % 2]) or 0 for turn in range(max(step.count, 2))]
    return [bout for i in turns for bout in _timed(labels[i], i, 0, step.seconds / len(turns), tempo)]
