"""Where the shipped models and presets lie."""

from pathlib import Path

_PACKAGE = Path(__file__).parent
# The wheel and the extension hold these folders inside the package; a checkout, beside it.
_ROOT = _PACKAGE if (_PACKAGE / "models").is_dir() else _PACKAGE.parent
MODELS = _ROOT / "models"
PRESETS = _ROOT / "presets"
