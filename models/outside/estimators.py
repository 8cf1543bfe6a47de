"""Makes, tunes and fits a scikit-learn regressor, the same way every time."""

import importlib
from collections.abc import Mapping, Sequence
from typing import Any, cast

import numpy as np
from threadpoolctl import threadpool_limits

from ...data import InputError
from ...data.errors import suggest
from .blocks import in_blocks

RegressorSpec = Any
"""`module:Class`; or from Python, a class or an estimator such as a pipeline."""
Choice = Mapping[str, Any]
"""One value for each setting."""

FOLDS = 3
PLAIN_LIBRARIES = ("sklearn", "lightgbm")
"""Their regressors learn from their rows alone, and predict each row from itself alone."""
_BLOCK_DAYS = 64
# Otherwise it prints as it trains, takes every core, and picks a method by timing two.
_LIGHTGBM = {"verbose": -1, "n_jobs": 1, "deterministic": True, "force_col_wise": True}


def estimator_of(regressor: RegressorSpec, choice: Choice, seed: int = 0) -> Any:
    """A new, unfitted estimator. Raises a ValueError for what is no regressor, or a bad setting."""
    from sklearn.base import BaseEstimator, clone, is_classifier

    source = resolve_regressor(regressor)
    cls = source if isinstance(source, type) else type(source)
    if not _is_estimator(cls):
        raise ValueError(f"{source!r} is not a regressor with fit, predict and get_params")
    if cls.__module__.startswith("lightgbm."):
        given = {} if source is cls else source.get_params()
        choice = _for_lightgbm({k: v for k, v in given.items() if v is not None} | {**choice})
    try:
        estimator = (
            cls(**choice) if source is cls else cast(Any, clone(source)).set_params(**choice)
        )
    except TypeError as error:
        raise ValueError(f"{error}. See regressor_settings") from None
    is_tagged = isinstance(estimator, BaseEstimator) and is_classifier(estimator)
    if is_tagged or hasattr(estimator, "predict_proba") or "Classifier" in cls.__name__:
        raise ValueError(f"{cls.__name__} is a classifier, and this takes a regressor")
    for name, value in estimator.get_params().items():
        if name.rpartition("__")[2] == "random_state" and value is None:
            estimator.set_params(**{name: seed % 2**31})
    return estimator


def resolve_regressor(regressor: RegressorSpec) -> Any:
    """The class that `module:Class` names. A class or an estimator stands for itself."""
    if not isinstance(regressor, str):
        return regressor
    module, _, attribute = regressor.partition(":")
    if not (module and attribute):
        raise ValueError(f"'{regressor}' must be module:Class, such as sklearn.linear_model:Ridge")
    try:
        found = importlib.import_module(module)
    except ImportError as error:
        raise ValueError(f"cannot import '{module}': {error}") from None
    if not _is_estimator(cls := getattr(found, attribute, None)):
        others = [name for name, value in vars(found).items() if hasattr(value, "predict")]
        raise ValueError(f"'{module}' has no regressor '{attribute}'. {suggest(attribute, others)}")
    return cls


def fitted(
    regressor: RegressorSpec, choice: Choice, seed: int, rows: np.ndarray, labels: np.ndarray
) -> Any:
    estimator = estimator_of(regressor, choice, seed)
    try:
        # Only now, since the limit holds for the libraries that are loaded when it is set.
        with threadpool_limits(1):
            return estimator.fit(rows, labels)
    # Libraries raise errors of their own for a bad setting.
    except Exception as error:
        message = f"{type(estimator).__name__} cannot be fitted. See regressor_settings: {error}"
        raise InputError(message).with_traceback(error.__traceback__) from None


def predictions(estimators: Sequence[Any], rows: np.ndarray, sessions: np.ndarray) -> np.ndarray:
    """Row by estimator. A call costs far more than a row, so rows go together if that is safe."""

    def forecast(block: np.ndarray) -> np.ndarray:
        return np.column_stack([estimator.predict(block) for estimator in estimators])

    days = _BLOCK_DAYS if all(map(_is_row_wise, estimators)) else 1
    with threadpool_limits(1):
        return in_blocks(forecast, rows, sessions, days)


def best_choice(
    regressor: RegressorSpec,
    choices: Sequence[Choice],
    seed: int,
    rows: np.ndarray,
    labels: np.ndarray,
    horizon: int,
) -> int:
    """The one with the least squared error on later rows than it was fitted on.

    `horizon` rows are left out between the two, since their labels overlap both.
    """
    from sklearn.model_selection import TimeSeriesSplit

    if len(choices) == 1:
        return 0
    errors = np.zeros(len(choices))
    for earlier, later in TimeSeriesSplit(FOLDS, gap=horizon).split(rows):
        for at, choice in enumerate(choices):
            estimator = fitted(regressor, choice, seed, rows[earlier], labels[earlier])
            errors[at] += np.sum((np.ravel(estimator.predict(rows[later])) - labels[later]) ** 2)
    return int(np.nan_to_num(errors, nan=np.inf).argmin())


def _is_estimator(cls: Any) -> bool:
    return all(hasattr(cls, method) for method in ("fit", "predict", "get_params"))


def _is_row_wise(estimator: Any) -> bool:
    """Whether it holds no step or function of the user's, which might mix the rows."""
    parts = [estimator, *estimator.get_params().values()]
    return all(
        type(part).__module__.partition(".")[0] in PLAIN_LIBRARIES
        for part in parts
        if callable(part) or hasattr(part, "fit")
    )


def _for_lightgbm(choice: Choice) -> Choice:
    """It takes any keyword, and ignores one that it does not know."""
    from lightgbm import LGBMModel
    from lightgbm.basic import _ConfigAliases

    aliases = _ConfigAliases._get_all_param_aliases().values()
    known = {*LGBMModel().get_params(), *(name for names in aliases for name in names)}
    for name in choice:
        if name not in known:
            raise ValueError(f"LightGBM has no setting '{name}'. {suggest(name, known)}")
    given = _ConfigAliases.get(*choice) | {
        "force_col_wise" for k in choice if k == "force_row_wise"
    }
    return {k: v for k, v in _LIGHTGBM.items() if not _ConfigAliases.get(k) & given} | {**choice}
