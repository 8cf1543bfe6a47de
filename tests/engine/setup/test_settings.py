"""A setting that would be ignored, or is absurd, is refused; what was stored still opens."""

import math
import tomllib

import backtrader as bt
import numpy as np
import pandas as pd
import pytest
import tomli_w
from experiments import plain_config, quick_tables

from basisline.data import InputError, build_market
from basisline.engine import (
    Config,
    Run,
    bundled_configs,
    load_config,
    paper_init,
    paper_status,
    paper_step,
    run,
)
from basisline.engine.paper.journal.database import create_journal
from basisline.engine.setup.config import with_changes
from basisline.engine.setup.experiment import build_experiment
from basisline.engine.sweeps.grid import trials_of
from basisline.models.combination.band_estimators import estimate
from basisline.reports import tearsheet

CARRY, FRONT = "strategies.carry", "strategies.front-month"
SVR = {"models.combination.regressor": "sklearn.svm:SVR"}
SYNTHETIC = {"start": "2022-01-01", "end": "2022-05-31"}
ONCE_LET_THROUGH = {
    "strategies.hedge": {"band": 3, "beta_days": 60, "share": True, "carry_horizon": 5},
    "strategies.hedge.account": {"fee_multiple": True},
    "account.max_volume_share": 5,
    "rules.products.IF.fee_bp.2022-01-04": True,
}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({f"{CARRY}.carry_horizon": 6}, "IF at horizon 6"),
        ({f"{CARRY}.carry_model": "parity"}, "'parity' .*none"),
        ({f"{CARRY}.carry_model": "parrity"}, "Did you mean 'parity'"),
        (
            {
                f"{CARRY}.carry_horizon": 5,
                f"{CARRY}.product": "IC",
                "models.sf-transformer.products": [],
            },
            "contracts of IC",
        ),
        ({f"{CARRY}.carry_horizon": 5, f"{CARRY}.carry_model": ""}, "carry_model is empty"),
        ({f"{FRONT}.carry_horizon": 5}, 'carry_horizon.*"front".* 21'),
        ({f"{FRONT}.switch_threshold_pct": 1}, "would be ignored"),
        ({f"{FRONT}.beta_days": 60}, 'ignored.* ratio .*"fixed"'),
        ({f"{FRONT}.model": "parity"}, "would be ignored"),
        ({f"{FRONT}.ratio": "min-variance", f"{FRONT}.target_beta": 0.3}, "would be ignored"),
        ({f"{FRONT}.share": 3}, "floor.*cap.* 0 .* 2"),
        ({f"{FRONT}.band": 3}, "3% is 0.03"),
        ({"strategies.long-short.band": 3}, "3% is 0.03"),
        ({"strategies.long-short.max_leverage": 200}, "not between"),
        ({"strategies.buy-signal": {"instrument": "IF", "errors": 500}}, "not between"),
        ({f"{FRONT}.max_volume_share": 5}, "not between 0 and 1"),
        ({f"{FRONT}.roll_days_before": True}, "not true or false"),
        ({f"{FRONT}.account.cash": True}, "front-month.account.cash"),
        ({f"{FRONT}.analyzers": ["SQN", "SQN"]}, "'SQN' twice"),
        ({"strategies.own": {"kind": bt.Strategy, "feeds": ["IF", "IF"]}}, "'IF' twice"),
        ({"account.cash": True}, "'account.cash': .*number"),
        ({"account.fee_multiple": True}, "not true or false"),
        ({"account.rate_pct": 250}, "in percent"),
        ({"account.interest_share": 80}, "It is a share"),
        ({"seed": True}, "not true or false"),
        ({"horizons": [True, 21]}, "not true or false"),
        ({"horizons": [21, 21]}, "21 twice"),
        ({"forecast_from": 20231101}, "'forecast_from': 20231101 .*2023-11-01"),
        ({"synthetic.end": "20231101"}, "such as 2023-11-01"),
        ({"rules.products.IF.margin_pct.20240208": 14}, "20240208 is not a date"),
        ({"rules.products.IF.margin_pct.2024-02-08": 0.14}, "in percent"),
        ({"rules.products.IF.margin_pct.2024-02-08": True}, "margin_pct"),
        ({"rules.futures.fee_bp.2024-02-08": True}, "not true or false"),
        ({"models.sf-transformer.steps": 10**9}, "not between"),
        ({"models.sf-transformer.learning_rate": 30}, "not between"),
        ({"models.sf-transformer.target": "000905"}, "cannot be set"),
        ({"models.sf-lstm.encoder_layers": 3}, "is an LSTM"),
        ({"models.combination.sources": ["atm", "atm"]}, "'atm' twice"),
        ({"models.combination.regressor_settings.C": 3}, 'regressor is "mlp"'),
        ({**SVR, "models.combination.hidden": 3}, "would be ignored"),
    ],
)
def test_a_senseless_setting_is_refused(changes, message):
    with pytest.raises(InputError, match=message):
        build_experiment(load_config("if-hedge", changes))


def test_settings_that_a_regressor_refuses_only_when_fitted_are_bad_input():
    rows = np.ones((9, 3, 1))
    with pytest.raises(InputError, match=r"SVR cannot be fitted.*'C'"):
        estimate("sklearn.svm:SVR", {"C": -1}, rows, np.ones(9), rows)


def test_a_carry_horizon_that_is_forecast_is_taken():
    config = load_config("if-hedge", {f"{CARRY}.carry_horizon": 5})
    assert build_experiment(config).strategies["carry"].plan.carry_horizon == 5


@pytest.mark.parametrize("name", bundled_configs())
def test_a_bundled_config_passes_with_its_defaults_filled_in_and_so_does_its_sweep(name):
    filled = build_experiment(load_config(name)).config
    again = Config.parse(tomllib.loads(filled.to_toml()))
    assert build_experiment(again).config == filled
    assert not again.sweep or len(trials_of(again)) == math.prod(map(len, again.sweep.values()))


def test_a_sweep_may_vary_only_what_some_trial_reads():
    def trials(**grid):
        changes = {f"sweep.{key}": values for key, values in grid.items()}
        changes[f"{FRONT}.raise_cash"] = False
        config = load_config("demo", {"report.strategy": "front-month", **changes})
        return trials_of(config)

    days, ratios = {f"{FRONT}.beta_days": [60, 120]}, {f"{FRONT}.ratio": ["fixed", "min-variance"]}
    assert len(trials(**days, **ratios)) == 4
    for grid, message in [
        (days, "would be ignored"),
        ({"seed": [1, 2]}, "changes no forecast"),
        ({"models.combination.trials": [1, 2]}, "changes no forecast"),
        ({f"{FRONT}.share": [1, 1.0]}, "same value twice"),
    ]:
        with pytest.raises(InputError, match=message):
            trials(**grid)


def once_frozen():
    config = plain_config(synthetic=SYNTHETIC, strategies={"hedge": {"holding": "H00300"}})
    tables = build_experiment(config).config.model_dump(exclude_none=True)
    return config, tomli_w.dumps(with_changes(tables, ONCE_LET_THROUGH))


def test_an_account_that_froze_such_settings_still_steps(tmp_path):
    create_journal(tmp_path, once_frozen()[1], "", pd.DataFrame())
    assert len(paper_step(tmp_path, "2022-04-08", jobs=1).booked) == 4
    paper_status(tmp_path, tmp_path / "run")
    assert Run.load(tmp_path / "run").config.account.max_volume_share == 5


def test_a_run_folder_with_such_settings_still_opens(tmp_path):
    config, frozen = once_frozen()
    run(config, out=tmp_path, jobs=1)
    (tmp_path / "config.toml").write_text(frozen)
    assert "hedge" in tearsheet(Run.load(tmp_path)).metrics["strategies"]


@pytest.mark.parametrize("call", ["size(None, nan)", "value(target=nan)", "percent(target=nan)"])
def test_a_target_of_nan_is_refused(call):
    class Lost(bt.Strategy):
        def next(self):
            eval(f"self.order_target_{call}", {"self": self, "nan": float("nan")})

    config = plain_config(strategies={"own": {"kind": Lost, "feeds": ["IF"]}})
    with pytest.raises(InputError, match=r"target.* nan .*2022-04-01"):
        run(config, build_market(quick_tables(**SYNTHETIC)), jobs=1)


def test_a_target_of_nan_on_a_day_already_booked_does_not_stop_an_account(tmp_path):
    source = (
        "import backtrader as bt\n"
        "class Own(bt.Strategy):\n"
        "    def next(self): self.order_target_size(target=float('{}') if len(self) == 1 else 1)"
    )
    own = {"own": {"kind": f"{tmp_path / 'own.py'}:Own", "feeds": ["IF"]}}
    (tmp_path / "own.py").write_text(source.format(0))
    paper_init(tmp_path, plain_config(synthetic=SYNTHETIC, strategies=own), start="2022-04-06")
    paper_step(tmp_path, "2022-04-07", jobs=1)
    (tmp_path / "own.py").write_text(source.format("nan"))
    assert len(paper_step(tmp_path, "2022-04-08", jobs=1).booked) == 1
