"""Train the action model from the cache of cuts, and export it."""

import hashlib
import io
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict, dataclass
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import torch

from ..inference import actor
from ..inference.layout import CUED, GOALS, GRID, HISTORY
from ..inference.model import CARD_VERSION
from ..motion import features as ft
from . import action_prior, codec, cuts, episodes, export, loop
from .hardware import DEVICE

SAMPLING = {"steps": 4, "noise": 0.6}


@dataclass(frozen=True)
class Recipe:
    episodes: int  # for each label
    latent: int
    width: int
    depth: int
    occupancy: bool = True
    augmentation: bool = True


def _reel(taken: list[cuts.Cut], recipe: Recipe) -> action_prior.Reel:
    work = partial(episodes.of_label, taken, recipe.episodes, recipe.augmentation)
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        return action_prior.Reel([x for part in pool.map(work, range(len(taken))) for x in part], len(taken))


def _codec(reel: action_prior.Reel, latent: int, path: Path) -> codec.Codec:
    if not path.exists():
        blocks = reel.draw(torch.Generator(DEVICE).manual_seed(0), min(len(reel.starts), 40_000)).block
        np.savez(
            path.with_suffix(".tmp.npz"), **asdict(codec.fit(blocks.cpu().numpy(), latent, action_prior.weights()))
        )
        path.with_suffix(".tmp.npz").replace(path)
    with np.load(path) as file:
        return codec.Codec(**file)


def train(cache: Path, folder: Path, recipe: Recipe, steps: int, batch: int, out: Path) -> None:
    """Carries on from the checkpoint in `folder`, if there is one."""
    (taken, record), checkpoint = cuts.load(cache), folder / "actions.pt"
    identity = f"{hashlib.sha256(b''.join(cut.features.tobytes() for cut in taken)).hexdigest()} {recipe}"
    folder.mkdir(parents=True, exist_ok=True)
    reel = _reel(taken, recipe)
    coder = _codec(reel, recipe.latent, folder / f"codec-{hashlib.sha256(identity.encode()).hexdigest()[:8]}.npz")
    torch.manual_seed(0)
    prior = action_prior.ActionPrior(recipe.latent, recipe.width, recipe.depth, len(taken)).to(DEVICE)
    prior.latent_std[:] = torch.from_numpy(coder.std)
    prior.mean[:], prior.std[:] = reel.features.mean(0), reel.features.std(0).clamp(min=0.1)
    objective = action_prior.Objective(prior, coder, reel, batch, recipe.occupancy)
    loop.train(prior, objective, loop.Schedule(steps, 1e-3, 0.02), checkpoint, identity)

    saved, tables = loop.read(checkpoint), io.BytesIO()
    prior.load_state_dict(saved["average"])
    shapes = {"noisy": (recipe.latent,), "time": (1,), "history": (len(HISTORY), ft.COUNT)}
    shapes |= {name: (len(CUED), len(taken)) for name in ("labels", "progress")}
    shapes |= {"goals": (GOALS,), "occupancy": (len(GRID),)}
    means = np.stack([cut.features.mean(0) for cut in taken])
    np.savez_compressed(tables, mean=coder.mean, basis=coder.basis.astype(np.float16), poses=means)
    inputs = {name: torch.zeros(2, *shape) for name, shape in shapes.items()}
    files = {actor.PRIOR: export.graph(prior, inputs, "clean", {0: "batch"}), actor.TABLES: tables.getvalue()}
    card = {
        "version": CARD_VERSION,
        "sampling": SAMPLING,
        "recipe": asdict(recipe),
        "training": export.effort(prior, saved) | {"batch": batch, "device": DEVICE.type},
        "data": {"cuts_sha256": record["cuts_sha256"], "minutes": round(len(reel.features) / 1800, 1)},
        "labels": [asdict(cut.label) for cut in taken],
    }
    export.write_files(out, files, actor.CARD, card)
