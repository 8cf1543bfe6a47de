"""Turns a config's tables into the models and strategies that they name."""

import inspect
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated, Any

import backtrader as bt
from pydantic import Field

from ...data import InputError, Settings
from ...data.errors import suggest
from ...data.exchange.rules import Rules
from ...data.settings import DISTINCT, merge
from ...models import BASELINE, MODELS, Forecaster, ForecastFile, Ranker, Target
from ...models.baselines import Baseline
from ...models.ranking.catalogue import NETWORKS, RANKERS
from ...models.ranking.ranker import SCORES
from ...models.ranking.transformer import SFRanker
from ...models.sf.transformer import SFTransformer
from ...strategies import BuySignal, Enhance, Hedge, Hold, LongShort, StrategyConfig, TopK
from ..accounting.terms import AccountConfig
from ..code.plugins import analyzer_named, load_class, load_module, names_a_class
from ..code.user_errors import locate_user_error
from ..code.user_modules import user_modules
from ..code.versions import NAME_A_REGRESSOR, is_builtin
from ..forecasting.walk_forward import stages_of
from .config import Config, ReportConfig, Table
from .user_strategy import UserStrategy

STRATEGIES: dict[str, type[StrategyConfig]] = {
    "hold": Hold,
    "hedge": Hedge,
    "enhance": Enhance,
    "buy-signal": BuySignal,
    "long-short": LongShort,
    "top-k": TopK,
}


@dataclass(frozen=True)
class StrategySpec:
    """A strategy with its own account."""

    plan: StrategyConfig
    terms: AccountConfig
    analyzers: tuple[str, ...]
    holds: tuple[str, ...] = ()
    """The products and symbols that its paper account holds, whether or not it trades them."""

    @property
    def is_builtin(self) -> bool:
        """Whether it runs no class of the user's and no analyzer, so that it can be cached."""
        return is_builtin(self.plan) and not self.analyzers


@dataclass(frozen=True)
class Experiment:
    config: Config
    """With every default filled in."""
    rules: Rules
    models: dict[str, Forecaster]
    strategies: dict[str, StrategySpec]

    @property
    def subjects(self) -> tuple[str, ...]:
        """The symbols and products that have baselines: the config's, then a user's model's."""
        return self.models[BASELINE].subjects

    @property
    def underlyings(self) -> tuple[str, ...]:
        """The symbols whose bars and options give the `subjects` their volatility."""
        return tuple(dict.fromkeys(map(self.models[BASELINE].target.underlying, self.subjects)))

    @property
    def has_user_strategy(self) -> bool:
        """A user's code may read any series and any forecast, whether or not its plan names it."""
        return not all(strategy.is_builtin for strategy in self.strategies.values())


def build_experiment(config: Config, stored: bool = False) -> Experiment:
    """Checks all that can be checked without data, and reads the user's code anew.

    A config that is `stored` in an account need only be usable, as for `Settings.parse`.
    """
    user_modules.begin_run()
    experiment = resolve(config, stored)
    if not stored:
        refuse_unread([experiment])
    return experiment


def resolve(config: Config, stored: bool = False) -> Experiment:
    """One of a run's experiments, which all share one reading of the user's code."""
    rules = config.trading_rules(stored)
    if config.product and (index := rules.product(config.product).index) != config.spot:
        raise InputError(f'{config.product} is a future on {index}. Set spot = "{index}".')
    known = tuple((code, product.index) for code, product in rules.products.items())
    target = Target(config.spot, config.product, config.horizons, known, rules.spec.reference)
    tables = {**config.models, BASELINE: config.models.get(BASELINE, {})}
    if tables[BASELINE].get("kind", BASELINE) != BASELINE:
        raise InputError(f"The name '{BASELINE}' is reserved for the baseline. Choose another.")
    models: dict[str, Forecaster] = {}
    for name, table in tables.items():
        models |= _models(name, table, target, config.has_universe, stored)
    models |= _baselines_for_all_subjects(models, target)
    for name, model in models.items():
        _check_inputs(name, model, config)
    strategies = {
        name: _strategy_spec(name, t, config, stored) for name, t in config.strategies.items()
    }
    if not stored:
        models = {
            name: _serving(name, model, strategies.values()) for name, model in models.items()
        }
    for name, spec in strategies.items():
        _check_scores(name, spec.plan, models, config)
        _check_forecasts(name, spec.plan, models, stored)
    resolved = {
        "models": {k: table | _dump_model(k, models) for k, table in tables.items()},
        "strategies": {k: config.strategies[k] | _dump(t.plan) for k, t in strategies.items()},
        "report": _focus(config),
    }
    return Experiment(config.model_copy(update=resolved), rules, models, strategies)


def builtin_plans(config: Config) -> dict[str, StrategyConfig]:
    """The settings of a finished run's strategies, less those that need the user's code."""
    return {
        name: _plan(name, table, config, stored=True)
        for name, table in config.strategies.items()
        if not names_a_class(table.get("kind", name))
    }


def refuse_unread(experiments: Iterable[Experiment]) -> None:
    """Refuses a setting that is changed from its default, and that none of them reads."""
    faults, read = {}, set()
    for experiment in experiments:
        parts = {f"models.{name}": model for name, model in experiment.models.items()}
        parts |= {f"strategies.{name}": t.plan for name, t in experiment.strategies.items()}
        parts |= {
            f"{k}.hedge": v.hedge for k, v in parts.items() if isinstance(v, TopK) and v.hedge
        }
        for section, settings in parts.items():
            fields, unread = type(settings).model_fields, settings.unread_settings()
            read |= {f"{section}.{name}" for name in fields.keys() - unread.keys()}
            for name, reason in unread.items():
                fault = f"would be ignored, since {reason}. Remove it"
                if name not in fields:
                    faults[f"{section}.{name}"] = f"{fault}."
                elif getattr(settings, name) != (
                    default := fields[name].get_default(call_default_factory=True)
                ):
                    faults[f"{section}.{name}"] = f"{fault}, or leave it at {default!r}."
    if messages := [
        f"The setting '{key}' {fault}" for key, fault in faults.items() if key not in read
    ]:
        raise InputError("\n".join(messages))


def _dump(settings: Forecaster | StrategyConfig) -> Table:
    unused = {"inputs"} if vars(settings).get("inputs") == () else None
    return _with_lists(settings.model_dump(exclude_none=True, exclude=unused))


def _with_lists(value: Any) -> Any:
    """In place of tuples, as when a saved config is read back."""
    if isinstance(value, dict):
        return {key: _with_lists(item) for key, item in value.items()}
    return [*value] if isinstance(value, tuple) else value


def _dump_model(name: str, models: dict[str, Forecaster]) -> Table:
    ranker = models.get(name + SCORES)
    return _dump(models[name]) | ({"ranking": _dump(ranker)} if ranker else {})


def _models(
    name: str, table: Table, target: Target, has_universe: bool, stored: bool
) -> dict[str, Forecaster]:
    """One, or two if it ranks a universe as well as forecasting prices."""
    kind, section = table.get("kind", name), f"models.{name}.ranking"
    if not (has_universe and kind in NETWORKS):
        model = _model(name, table, target, MODELS | (RANKERS if has_universe else {}), stored)
        return {name: model}
    settings = dict(table)
    if not isinstance(ranking := settings.pop("ranking", {}), dict):
        raise InputError(f"'{section}' must be a table of settings.")
    shared = {key: table[key] for key in ("device", "inputs") if key in table}
    ranker = SFRanker.parse(NETWORKS[kind] | shared | ranking | {"target": target}, section, stored)
    return {name: _model(name, settings, target, MODELS, stored), name + SCORES: ranker}


def _model(
    name: str, table: Table, target: Target, kinds: dict[str, Any], stored: bool
) -> Forecaster:
    settings = dict(table)
    kind, section = settings.pop("kind", name), f"models.{name}"
    cls: Any = (
        load_class(kind, Forecaster) if names_a_class(kind) else _builtin(kind, kinds, section)
    )
    if missing := sorted(cls.__abstractmethods__):
        raise InputError(f"{cls.__name__} must define {' and '.join(missing)}.")
    if "target" in settings and not stored:
        raise InputError(f"'{section}.target' cannot be set. Set spot, product and horizons.")
    regressor = settings.get("regressor")
    if {*NAME_A_REGRESSOR} & {*cls.__mro__} and isinstance(regressor, str) and ":" in regressor:
        load_module(regressor.partition(":")[0])
    if ForecastFile in cls.__mro__:
        settings["listed_as"] = name
    with locate_user_error():
        return cls.parse({**settings, "target": target}, section, stored)


def _baselines_for_all_subjects(
    models: dict[str, Forecaster], target: Target
) -> dict[str, Baseline]:
    """An SF-Transformer's other `products` get none, since they need not be in the data."""
    priced = [model for model in models.values() if not isinstance(model, SFTransformer | Ranker)]
    subjects = dict.fromkeys(subject for model in priced for subject in model.subjects)
    others = {"other_subjects": tuple(name for name in subjects if name not in target.subjects)}
    return {k: m.model_copy(update=others) for k, m in models.items() if isinstance(m, Baseline)}


def _serving(name: str, model: Forecaster, strategies: Iterable[StrategySpec]) -> Forecaster:
    """Unless its `products` are given, they are those whose carry a strategy asks it for."""
    if not isinstance(model, SFTransformer) or "products" in model.model_fields_set:
        return model
    feeds = [
        feed for spec in strategies for feed in spec.plan.carry_forecasts() if feed.model == name
    ]
    return model.also_for([feed.subject for feed in feeds if feed.horizon in model.horizons])


def _check_inputs(name: str, model: Forecaster, config: Config) -> None:
    """A class that declares a setting `inputs` for itself may mean something else by it."""
    if any("inputs" in inspect.get_annotations(cls) for cls in _below_forecaster(model)):
        return
    for source in model.input_sources:
        if source.name not in config.inputs:
            raise InputError(
                f"The model '{name}' reads the input '{source.name}', which is not under "
                f"[inputs]. {suggest(source.name, config.inputs)}"
            )
        if not any(source in stage.reads for stage in stages_of(model)):
            cause = "its kind takes none. Remove it"
            if not is_builtin(type(model)):
                cause = "its `reads` leaves them out. Add `*self.input_sources` there"
            raise InputError(f"The setting 'models.{name}.inputs' would be ignored, since {cause}.")


def _below_forecaster(model: Forecaster) -> list[type]:
    return [cls for cls in type(model).__mro__ if cls not in Forecaster.__mro__]


class _Extras(Settings):
    """What any strategy's table may have, besides its own settings."""

    account: Table = Field(default_factory=dict)
    """A table of the `[account]` settings that differ for this strategy."""
    analyzers: Annotated[tuple[str, ...], DISTINCT] = ()
    """backtrader analyzers, by name or as `file.py:Class`. Their results go to `manifest.json`."""


def _strategy_spec(name: str, table: Table, config: Config, stored: bool) -> StrategySpec:
    section, given = f"strategies.{name}", {k: table[k] for k in _Extras.model_fields if k in table}
    extras = _Extras.parse(given, section, stored)
    for analyzer in extras.analyzers:
        analyzer_named(analyzer)
    account = merge(config.account.model_dump(), extras.account)
    terms = AccountConfig.parse(account, f"{section}.account", stored)
    return StrategySpec(_plan(name, table, config, stored), terms, extras.analyzers)


def _plan(name: str, table: Table, config: Config, stored: bool) -> StrategyConfig:
    settings = {key: value for key, value in table.items() if key not in _Extras.model_fields}
    kind, section = settings.pop("kind", name), f"strategies.{name}"
    if names_a_class(kind):
        cls, settings["strategy_class"] = UserStrategy, load_class(kind, bt.Strategy)
    else:
        cls = _builtin(kind, STRATEGIES, section)
    if cls is TopK and isinstance(hedge := settings.get("hedge"), dict):
        settings["hedge"] = _inherited(Hedge, hedge, config) | hedge
    return cls.parse(_inherited(cls, settings, config) | settings, section, stored)


def _inherited(cls: type[StrategyConfig], table: Table, config: Config) -> Table:
    """The defaults that a strategy takes from the config."""
    given = {"subject": config.spot, "product": not table.get("products") and config.product}
    return {key: value for key, value in given.items() if key in cls.model_fields and value}


def _builtin(kind: Any, known: dict[str, Any], section: str) -> Any:
    if (kind := str(kind)) not in known:
        raise InputError(
            f"[{section}] is of the unknown kind '{kind}'. {suggest(kind, known)} "
            'For a class of your own, set kind = "file.py:Class".'
        )
    return known[kind]


def _check_scores(
    strategy: str, plan: StrategyConfig, models: dict[str, Forecaster], config: Config
) -> None:
    rankers = [k.removesuffix(SCORES) for k, model in models.items() if isinstance(model, Ranker)]
    for name in plan.ranked_by():
        if not config.has_universe:
            raise InputError(
                f"The strategy '{strategy}' ranks a universe, and the config has none. "
                "Set universe to a file of members, or to a list."
            )
        if name not in rankers:
            raise InputError(
                f"The strategy '{strategy}' ranks by the model '{name}', which "
                f"{'scores no members' if name in models else 'is not under [models]'}. "
                + suggest(name, rankers)
            )


def _check_forecasts(
    strategy: str, plan: StrategyConfig, models: dict[str, Forecaster], stored: bool
) -> None:
    of_contracts = () if stored else plan.contract_forecasts()
    for feed in (*plan.forecasts(), *of_contracts):
        if feed.model not in models:
            raise InputError(
                f"The strategy '{strategy}' reads the model '{feed.model}', which is not under "
                f"[models]. {suggest(feed.model, models)}"
            )
    for feed in plan.forecasts():
        model = models[feed.model]
        if feed.subject not in model.subjects or feed.horizon not in model.horizons:
            raise InputError(
                f"The strategy '{strategy}' reads {feed.subject} at horizon {feed.horizon}, but "
                f"'{feed.model}' forecasts {', '.join(model.subjects)} at {list(model.horizons)}. "
                "Change its horizon or subject, or the config's horizons."
            )
    horizons = {h for f in of_contracts for h in contract_horizons(models[f.model], f.subject)}
    if of_contracts and (feed := of_contracts[0]).horizon not in horizons:
        raise InputError(
            f"The strategy '{strategy}' reads the contracts of "
            f"{', '.join(one.subject for one in of_contracts)} at horizon {feed.horizon}, but "
            f"'{feed.model}' forecasts "
            f"{f'them at {sorted(horizons)}' if horizons else 'none of them'}. "
            "Change its carry_horizon or carry_model, or the config's horizons."
        )


def contract_horizons(model: Forecaster, product: str) -> set[int]:
    """Those at which it forecasts the product's listed contracts."""
    return {c.horizon for c in model.columns if c.subject == product and c.tenor is not None}


def _focus(config: Config) -> ReportConfig:
    names, focus = list(config.strategies), config.report
    for key, name in (("strategy", focus.strategy), ("benchmark", focus.benchmark)):
        if name is not None and name not in names:
            raise InputError(f"report.{key} names no strategy: '{name}'. {suggest(name, names)}")
    if not names:
        return focus
    chosen = {"strategy": focus.strategy or names[0], "benchmark": focus.benchmark or names[-1]}
    return focus.model_copy(update=chosen)
