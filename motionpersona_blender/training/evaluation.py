"""The evaluation: generated motion on drawn paths, beside the same figures for held-out capture."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from tqdm import tqdm

from .. import library
from ..inference.model import Model
from ..motion import gait
from ..motion.arrays import norm
from ..motion.skeleton import REFERENCE
from ..planning.cast import NEUTRAL, Cast, Entry
from ..planning.plan import Plan
from . import physique, samples
from .dataset import MOVING, Take
from .recognisers import Recognisers
from .samples import WINDOW, Pair, Sample

BUILT = ("bigstep", "twofootjump")  # not captured, so not judged against capture
MATCHED = ("joint_speed", "step_length", "arm_swing")
Row = tuple[str, str, str]  # figure, generated, real


def _share(hits: list[bool]) -> str:
    return f"{np.mean(hits):.0%} of {len(hits)}" if hits else "-"


def with_all_performers(cast: Cast) -> Cast:
    """So that a captured pair can be generated even if its performer is no persona."""
    return replace(cast, personas={who: Entry(who, who, "", who) for who, _ in cast.captured})


def _recognition(
    model: Model, cast: Cast, judge: Recognisers, made: list[tuple[Pair, Sample]], held: dict[Pair, Sample]
) -> Iterator[Row]:
    performers = {persona.performer: persona.id for persona in cast.personas.values()}
    sources = {style.id: (style.performer, style.id) for style in cast.styles.values() if style.id not in BUILT}
    pairs = [(who, how) for who in performers for how in sources if (who, how) not in cast.captured]
    bar = tqdm(enumerate(pairs), "unseen pairs", len(pairs), disable=None)
    unseen = [((who, how), samples.generated(model, cast, Plan(performers[who], how, seed=n))) for n, (who, how) in bar]

    def styles(walks: list[tuple[Pair, Sample]]) -> str:
        return _share([judge.style(sample) == how for (_, how), sample in walks])

    def personas(walks: list[tuple[Pair, Sample]], styled: bool) -> str:
        walks = [(pair, sample) for pair, sample in walks if pair[0] in performers and (pair[1] != NEUTRAL) == styled]
        walks = [(pair, sample) for pair, sample in walks if not styled or pair != sources[pair[1]]]
        return _share([judge.performer(x, sources[how] if styled else None) == who for (who, how), x in walks])

    real = list(held.items())
    yield "Style recognised, captured pairs", styles(made), styles(real)
    yield "Style recognised, unseen pairs", styles(unseen), "-"
    yield "Persona recognised, neutral style", personas(made, False), personas(real, False)
    yield "Persona recognised, other styles", personas(unseen, True), personas(real, True)


def _likeness(
    cast: Cast, made: list[tuple[Pair, Sample]], real: dict[Pair, Sample], held: dict[Pair, Sample]
) -> Iterator[Row]:
    def distance(pair: Pair, sample: Sample) -> float:
        # FPD falls as a sample grows, so both sides are cut to one length.
        frames = min(len(held[pair].poses), *(len(other.poses) for key, other in made if key == pair))
        return gait.frechet(sample.poses[:frames], real[pair].poses)

    ours = np.mean([distance(pair, sample) for pair, sample in made if pair in held])
    theirs = np.mean([distance(pair, sample) for pair, sample in held.items()])
    yield "Pose FPD", f"{ours:.3f} ({ours / theirs:.2f} × real)", f"{theirs:.3f}"
    sources = [(style.performer, style.id) for style in cast.styles.values() if style.id not in BUILT]
    for name in MATCHED:
        cells = []
        for walks in (made, list(held.items())):
            values = {pair: [x.describe()[name] for key, x in walks if key == pair] for pair in sources}
            off = {pair[1]: np.mean(x) / real[pair].describe()[name] - 1 for pair, x in values.items() if x}
            worst, sizes = max(off, key=lambda style: abs(off[style])), np.abs(list(off.values()))
            within = f"{(sizes <= 0.1).sum()} of {len(sizes)} styles within 10%"
            cells.append(f"{sizes.mean():.1%} off; {within}; worst {worst} {off[worst]:+.0%}")
        yield name.replace("_", " ").capitalize(), cells[0], cells[1]


def _bodies(model: Model, cast: Cast, held: dict[Pair, Sample]) -> Iterator[Row]:
    found = physique.figures(model, cast)
    walks = [sample for (_, style), sample in held.items() if style not in physique.FLYING]
    slide = np.concatenate([gait.foot_slide(x.clip, REFERENCE)[norm(x.path.rates()[1:, :2]) > MOVING] for x in walks])
    under = np.concatenate([gait.sole_height(x.clip, REFERENCE) < -physique.UNDER_FLOOR for x in held.values()])
    real = {"baked": (f"{np.median(slide):.1f} cm/s", f"{under.mean():.2%}")}
    for key, label in (("raw", "before foot lock"), ("mean body", "decoded for the mean body"), ("baked", "baked")):
        yield f"Median foot slide, {label}", f"{found[f'slide {key}']:.1f} cm/s", real.get(key, "--")[0]
        yield f"Sole under the floor, {label}", f"{found[f'under {key}']:.2%}", real.get(key, "--")[1]
    yield "Arm inside the torso, heaviest body", f"{found['arms']:.2%}", "-"


def report(model: Model, takes: list[Take], seeds: int, learned: Path | None = None) -> str:
    cast, takes = library.cast(model), [take for take in takes if take.style not in BUILT]
    real = samples.captured(takes, held_out=False)
    held = {
        pair: sample for pair, sample in samples.captured(takes, held_out=True).items() if len(sample.poses) >= WINDOW
    }
    performers, everyone = [persona.performer for persona in cast.personas.values()], with_all_performers(cast)
    pairs = [pair for pair, sample in real.items() if len(sample.poses) >= WINDOW] * seeds
    bar = tqdm(enumerate(pairs), "captured pairs", len(pairs), disable=None)
    made = [(pair, samples.generated(model, everyone, Plan(*pair, seed=seed))) for seed, pair in bar]
    rows = [("Figure", "Generated", "Held-out capture"), ("---",) * 3]
    rows += [*_recognition(model, cast, Recognisers(real, performers), made, held)]
    rows += [*_likeness(cast, made, real, held), *_bodies(model, cast, held)]
    if learned:
        own = library.read(learned)
        cast, who = library.cast(model, [replace(own, kind="persona")]), own.entry.id
        judge = Recognisers(
            real | {(who, NEUTRAL): samples.of_features(own.sources, own.manner.speed)}, [*performers, who]
        )
        hits = [judge.performer(samples.generated(model, cast, Plan(who, seed=seed))) == who for seed in range(10)]
        rows.append(("Learned persona recognised", _share(hits), "-"))
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)
