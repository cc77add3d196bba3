"""Small array helpers. Time is always the first axis."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

Array = np.ndarray
X, Y, Z = np.eye(3)


def norm(v: Array) -> Array:
    return np.sqrt(dot(v, v))


def dot(a: Array, b: Array) -> Array:
    return np.einsum("...i,...i->...", a, b)


def unit(v: Array) -> Array:
    return v / np.maximum(norm(v), 1e-12)[..., None]


def smoothstep(x: Array) -> Array:
    x = np.clip(x, 0.0, 1.0)
    return x * x * (3 - 2 * x)


def smooth(x: Array, sigma: float, keep_slope: bool = False) -> Array:
    """Gaussian filter, `sigma` in samples. `keep_slope` leaves the two ends where they are."""
    half = max(1, round(3 * sigma))
    kernel = np.exp(-0.5 * (np.arange(-half, half + 1) / max(sigma, 1e-6)) ** 2)
    width = [(half, half)] + [(0, 0)] * (x.ndim - 1)
    padded = np.pad(x, width, "reflect", reflect_type="odd") if keep_slope else np.pad(x, width, "edge")
    return sliding_window_view(padded, len(kernel), axis=0) @ (kernel / kernel.sum())


def envelope(x: Array, sigma: float) -> Array:
    """A smooth curve that stays at or above `x`, but for the filter's far tails."""
    half = max(1, round(2 * sigma))
    padded = np.pad(x, [(half, half)] + [(0, 0)] * (x.ndim - 1), "edge")
    return smooth(sliding_window_view(padded, 2 * half + 1, axis=0).max(-1), sigma)


def sample(x: Array, at: Array) -> Array:
    """Linear interpolation at fractional indices, held at the ends."""
    at = np.clip(at, 0, len(x) - 1)
    low = at.astype(int)
    share = (at - low).reshape(at.shape + (1,) * (x.ndim - 1))
    return x[low] * (1 - share) + x[np.minimum(low + 1, len(x) - 1)] * share


def sample_cubic(x: Array, at: Array) -> Array:
    """Catmull-Rom interpolation at fractional indices. Unlike `sample`, it keeps speed continuous."""
    at = np.clip(at, 0, len(x) - 1)
    low = at.astype(int)
    t = (at - low).reshape(at.shape + (1,) * (x.ndim - 1))
    a, b, c, d = (x[np.clip(low + k, 0, len(x) - 1)] for k in (-1, 0, 1, 2))
    return b + 0.5 * t * (c - a + t * (2 * a - 5 * b + 4 * c - d + t * (3 * (b - c) + d - a)))


def runs(mask: Array) -> list[tuple[int, int]]:
    """(start, stop) of each stretch of True."""
    edges = np.flatnonzero(np.diff(np.r_[0, mask.astype(int), 0])).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))
