"""What the built-in kinds of model do in a run that has a universe."""

from typing import Any

from .combination import CombinationRanker
from .file import ScoreFile
from .ranker import Ranker
from .regressor import RegressorRanker
from .ridge import RidgeRanker

RANKERS: dict[str, type[Ranker]] = {
    "ridge": RidgeRanker,
    "regressor": RegressorRanker,
    "combination": CombinationRanker,
    "file": ScoreFile,
}
"""These rank the members in place of forecasting the index."""

NETWORKS: dict[str, dict[str, Any]] = {
    "sf-transformer": {},
    "sf-mlp": {"heads": 0},
    "transformer": {"parity": False},
    "mlp": {"heads": 0, "parity": False},
}
"""These go on forecasting the basis, and rank too: with an `SFRanker` that has these settings."""
