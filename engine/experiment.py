"""Turns a config's tables into the models and strategies that they name."""

from dataclasses import dataclass
from typing import Any

import backtrader as bt

from ..data import InputError, Rules, load_rules, merge, suggest
from ..models import MODELS, YARDSTICK, Forecaster, Target
from ..strategies import BuySignal, Hedge, Hold, LongShort, Plan
from .backtest import analyzer_named
from .config import Config, Focus, Table
from .own_strategy import OwnStrategy
from .plugins import load_class
from .terms import Terms

STRATEGIES: dict[str, type[Plan]] = {
    "hold": Hold,
    "hedge": Hedge,
    "buy-signal": BuySignal,
    "long-short": LongShort,
}


@dataclass(frozen=True)
class Trader:
    """A strategy with its own account."""

    plan: Plan
    terms: Terms
    analyzers: tuple[str, ...]


@dataclass(frozen=True)
class Experiment:
    config: Config
    """With every default filled in."""
    rules: Rules
    models: dict[str, Forecaster]
    traders: dict[str, Trader]


def build_experiment(config: Config) -> Experiment:
    """Checks all that can be checked without data."""
    rules = load_rules(config.rules)
    if config.product and (index := rules.product(config.product).index) != config.spot:
        raise InputError(f'{config.product} is a future on {index}. Set spot = "{index}".')
    target = Target(config.spot, config.product, config.horizons)
    tables = {**config.models, YARDSTICK: config.models.get(YARDSTICK, {})}
    if tables[YARDSTICK].get("kind", YARDSTICK) != YARDSTICK:
        raise InputError(f"The name '{YARDSTICK}' is kept for the yardstick. Choose another.")
    models = {name: _model(name, table, target) for name, table in tables.items()}
    traders = {name: _trader(name, table, config) for name, table in config.strategies.items()}
    for name, trader in traders.items():
        _check_forecasts(name, trader.plan, models)
    resolved = {
        "models": {k: {**tables[k], **_dump(model)} for k, model in models.items()},
        "strategies": {k: {**config.strategies[k], **_dump(t.plan)} for k, t in traders.items()},
        "report": _focus(config),
    }
    return Experiment(config.model_copy(update=resolved), rules, models, traders)


def _dump(settings: Forecaster | Plan) -> Table:
    return settings.model_dump(exclude_none=True)


def _model(name: str, table: Table, target: Target) -> Forecaster:
    settings = dict(table)
    kind, section = settings.pop("kind", name), f"models.{name}"
    cls = load_class(kind, Forecaster) if _is_own(kind) else _builtin(kind, MODELS, section)
    if missing := sorted(cls.__abstractmethods__):
        raise InputError(f"{cls.__name__} must define {' and '.join(missing)}.")
    return cls.parse({**settings, "target": target}, section)


def _trader(name: str, table: Table, config: Config) -> Trader:
    settings, section = dict(table), f"strategies.{name}"
    kind, account = settings.pop("kind", name), settings.pop("account", {})
    analyzers = settings.pop("analyzers", [])
    if not isinstance(account, dict) or not isinstance(analyzers, list):
        raise InputError(f"In {section}, account must be a table and analyzers a list.")
    for analyzer in analyzers:
        analyzer_named(str(analyzer))
    terms = Terms.parse(merge(config.account.model_dump(), account), f"{section}.account")
    if _is_own(kind):
        cls, settings["strategy_class"] = OwnStrategy, load_class(kind, bt.Strategy)
    else:
        cls = _builtin(kind, STRATEGIES, section)
    inherited = {"subject": config.spot, "product": config.product}
    defaults = {key: value for key, value in inherited.items() if key in cls.model_fields and value}
    return Trader(cls.parse(defaults | settings, section), terms, tuple(analyzers))


def _is_own(kind: object) -> bool:
    return isinstance(kind, type) or (isinstance(kind, str) and ":" in kind)


def _builtin(kind: Any, known: dict[str, Any], section: str) -> Any:
    if (kind := str(kind)) not in known:
        raise InputError(
            f"[{section}] is of the unknown kind '{kind}'. {suggest(kind, known)} "
            'For a class of your own, set kind = "file.py:Class".'
        )
    return known[kind]


def _check_forecasts(strategy: str, plan: Plan, models: dict[str, Forecaster]) -> None:
    for name in (*plan.optional_models(), *(feed.model for feed in plan.forecasts())):
        if name not in models:
            raise InputError(
                f"The strategy '{strategy}' reads the model '{name}', which is not under "
                f"[models]. {suggest(name, models)}"
            )
    for feed in plan.forecasts():
        model = models[feed.model]
        if feed.subject not in model.subjects or feed.horizon not in model.horizons:
            raise InputError(
                f"The strategy '{strategy}' reads {feed.subject} at horizon {feed.horizon}, but "
                f"'{feed.model}' forecasts {', '.join(model.subjects)} at {list(model.horizons)}. "
                "Change its horizon or subject, or the config's horizons."
            )


def _focus(config: Config) -> Focus:
    names, focus = list(config.strategies), config.report
    for key, name in (("strategy", focus.strategy), ("benchmark", focus.benchmark)):
        if name is not None and name not in names:
            raise InputError(f"report.{key} names no strategy: '{name}'. {suggest(name, names)}")
    if not names:
        return focus
    chosen = {"strategy": focus.strategy or names[0], "benchmark": focus.benchmark or names[-1]}
    return focus.model_copy(update=chosen)
