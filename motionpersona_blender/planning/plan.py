"""The Plan: all that an animator chooses for one generation, apart from the character and the path."""

import math
from dataclasses import dataclass

from ..errors import Refusal

# The turn of the body against its direction of travel, and the share of its forward speed that suits it.
FACINGS = {
    "forward": (0.0, 1.0),
    "backward": (math.pi, 0.65),
    "left": (math.pi / 2, 0.5),
    "right": (-math.pi / 2, 0.5),
}
MAX_STRENGTH = 1.5
MAX_SEED = 2**31 - 1


@dataclass(frozen=True)
class Plan:
    persona: str = "plain"
    style: str = "neutral"
    strength: float = 1.0  # 0 is neutral, 1 is as captured
    blend_style: str = "neutral"
    blend: float = 0.0  # the share of `blend_style`
    changes: tuple[tuple[float, str], ...] = ()  # from this share of the path on, this style
    speed: float = 0.0  # m/s; 0 is what the persona and style really do
    facing: str = "forward"
    seed: int = 0

    def __post_init__(self) -> None:
        ranges = [("strength", self.strength, MAX_STRENGTH), ("blend", self.blend, 1), ("seed", self.seed, MAX_SEED)]
        ranges += [("speed", self.speed, 1000)] + [("place of a style change", at, 1) for at, _ in self.changes]
        for name, value, highest in ranges:
            if not 0 <= value <= highest:
                raise Refusal(f"The {name} must be from 0 to {highest}, not {value}")
        if self.facing not in FACINGS:
            raise Refusal(f"The facing must be one of {', '.join(FACINGS)}, not '{self.facing}'")
