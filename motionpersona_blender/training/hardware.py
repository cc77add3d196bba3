"""Where training runs, and in what precision."""

import numpy as np
import torch
from torch import Tensor

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
_BFLOAT16 = (
    torch.cuda.is_bf16_supported(including_emulation=False)
    if DEVICE.type == "cuda"
    else torch.cpu._is_avx512_bf16_supported()
)


def tensor(values: np.ndarray) -> Tensor:
    return torch.as_tensor(values, dtype=torch.float32, device=DEVICE)


def autocast() -> torch.autocast:
    """bfloat16, where the hardware computes in it."""
    return torch.autocast(DEVICE.type, torch.bfloat16, enabled=_BFLOAT16)
