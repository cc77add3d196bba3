"""Who is walking, and how: classifiers over gait descriptors, trained on real capture only."""

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import ExtraTreesClassifier

from ..motion.arrays import Array
from ..planning.cast import NEUTRAL
from .samples import Pair, Sample


class Recognisers:
    def __init__(self, real: dict[Pair, Sample], performers: list[str]) -> None:
        self.real = {pair: sample.windows for pair, sample in real.items() if len(sample.windows)}
        self.styles = ExtraTreesClassifier(200, class_weight="balanced", random_state=0)
        self.styles.fit(*self._table({pair: pair[1] for pair in self.real}))
        self.performers = LinearDiscriminantAnalysis("lsqr", "auto", np.full(len(performers), 1 / len(performers)))
        self.performers.fit(*self._table({(performer, NEUTRAL): performer for performer in performers}))
        self.average = np.mean([self.real[performer, NEUTRAL].mean(0) for performer in performers], 0)

    def _table(self, answers: dict[Pair, str]) -> tuple[Array, Array]:
        rows = [self.real[pair] for pair in answers]
        return np.concatenate(rows), np.repeat(list(answers.values()), [len(part) for part in rows])

    def style(self, sample: Sample) -> str:
        return str(self.styles.classes_[self.styles.predict_proba(sample.windows).mean(0).argmax()])

    def performer(self, sample: Sample, style_source: Pair | None = None) -> str:
        """For styled motion, first take away what that style does to the gait of its own, real performer."""
        gait = sample.windows.mean(0)
        if style_source:
            own = self.real.get((style_source[0], NEUTRAL))
            gait = gait - self.real[style_source].mean(0) + (self.average if own is None else own.mean(0))
        return str(self.performers.predict(gait[None])[0])
