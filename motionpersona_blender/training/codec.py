"""The encoder of the motion codec: a block of frames to its latent, and back, in closed form.

The best linear Gaussian encoder is the projection on principal components, so it is solved and not
searched for. That lets the prior and the shape-aware decoder train independently over one latent.
"""

from dataclasses import dataclass

import numpy as np

from ..inference.layout import BLOCK
from ..motion import features as ft
from ..motion.arrays import Array
from ..motion.skeleton import ANKLES, ELBOWS, HIPS, KNEES, PELVIS, SHOULDERS, WRISTS


def channel_weights() -> Array:
    """Roughly the metres of visible error that one unit of each feature makes."""
    weights = np.full(ft.COUNT, 0.25, np.float32)
    weights[ft.RATES], weights[ft.ROOT], weights[ft.FEET] = 0.03, 1.5, 1.0
    weights[ft.TOE_BENDS], weights[ft.CONTACTS] = 0.05, 0.1
    for joints, weight in ((HIPS + KNEES + [PELVIS], 0.35), (ANKLES + SHOULDERS, 0.22), (ELBOWS, 0.15), (WRISTS, 0.05)):
        weights[ft.channels(joints)] = weight
    weights[ft.channels(HIPS + KNEES)[2::3]] = 0.12  # a leg's twist hardly shows
    return weights


@dataclass(frozen=True)
class Codec:
    mean: Array  # (BLOCK * COUNT,)
    encoder: Array  # (BLOCK * COUNT, latent)
    basis: Array  # (latent, BLOCK * COUNT)
    std: Array  # (latent,)


def fit(blocks: Array, latent: int) -> Codec:
    """`blocks` is (samples, BLOCK, COUNT)."""
    weights = np.tile(channel_weights(), BLOCK)
    flat = blocks.reshape(len(blocks), -1)
    mean = flat.mean(0)
    centred = (flat - mean) * weights
    variances, directions = np.linalg.eigh(centred.T @ centred / len(flat))
    spread, directions = np.sqrt(variances[::-1][:latent]), directions[:, ::-1][:, :latent]
    # Half whitened: fine detail counts for something, and the large movements still count for more.
    std = np.sqrt(spread / spread.mean())
    gain = std / spread
    return Codec(mean, directions * weights[:, None] * gain, (directions / weights[:, None] / gain).T.copy(), std)


def from_basis(mean: Array, basis: Array, std: Array) -> Codec:
    """The codec of an exported model, which ships without its encoder."""
    weights = np.tile(channel_weights(), BLOCK)
    return Codec(mean, weights[:, None] * np.linalg.pinv(basis * weights), basis, std)
