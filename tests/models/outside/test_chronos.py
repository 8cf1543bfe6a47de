from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from experiments import plain_config, quick_tables
from message_codes import says, worded
from own_signals import closes_of, own_rows

from basisline.data import InputError, build_market
from basisline.engine import audit, load_config, run
from basisline.models.outside import pretrained
from basisline.reports import tearsheet

chronos = pytest.importorskip("chronos")
hub = pytest.importorskip("huggingface_hub")

TINY = "amazon/chronos-bolt-tiny"
TABLES = quick_tables(start="2022-01-01", end="2022-04-30")
MARKET = build_market(TABLES)


def save_untrained(folder, seed):
    import torch
    from chronos.chronos_bolt import ChronosBoltModelForForecasting
    from transformers import T5Config

    patches = {"input_patch_size": 8, "input_patch_stride": 8, "use_reg_token": True}
    lengths = {"context_length": 64, "prediction_length": 8, "quantiles": [0.1, 0.5, 0.9]}
    config = T5Config(
        **{"d_model": 8, "d_kv": 4, "d_ff": 8, "num_layers": 1, "num_heads": 2},
        decoder_start_token_id=0,
        chronos_config=patches | lengths,
        chronos_pipeline_class="ChronosBoltPipeline",
    )
    torch.manual_seed(seed)
    ChronosBoltModelForForecasting(config).save_pretrained(folder)
    return str(folder)


@pytest.fixture
def folder(tmp_path):
    return save_untrained(tmp_path / "weights", 0)


@pytest.fixture(autouse=True)
def no_downloads(monkeypatch):
    def refuse(name, **options):
        raise OSError("No route.")

    monkeypatch.setattr(hub, "snapshot_download", refuse)


def config_of(horizons=(1, 5), **settings):
    return plain_config(models={"chronos": settings}, horizons=horizons)


def test_the_hubs_model_gives_the_librarys_own_median():
    import torch

    if not isinstance(kept := hub.try_to_load_from_cache(TINY, "model.safetensors"), str):
        pytest.skip(f"{TINY} is not in the model hub's local cache")
    result = run(config_of(), MARKET, jobs=1)
    pipeline = chronos.BaseChronosPipeline.from_pretrained(Path(kept).parent)
    context = torch.tensor(closes_of(MARKET)[:"2022-04-20"].to_numpy(), dtype=torch.float32)
    median = pipeline.predict(context, 5)[0, pipeline.quantiles.index(0.5)]
    for horizon in (1, 5):
        ours = own_rows(result, "chronos", horizon=horizon).forecast["2022-04-20"]
        assert ours == pytest.approx(median[horizon - 1].item(), rel=1e-5)
    assert says(result.manifest.warnings[0], "signals.trained_on_all", day="2024-11-26")


@pytest.mark.parametrize(
    ("until", "marked", "told"),
    [
        (None, 19, "signals.trained_on_any"),
        ("2022-04-07", 3, "signals.trained_on_some"),
        ("2022-03-31", 0, ""),
    ],
)
def test_the_origins_that_it_may_have_been_trained_on_are_marked(folder, until, marked, told):
    result = run(config_of(model=folder, trained_until=until), MARKET, jobs=1)
    marks = result.details.query("name == 'maybe_trained_on'").value.tolist()
    assert marks == [1] * marked + [0] * (19 - marked)
    assert [says(warning, told) for warning in result.manifest.warnings] == [True] * bool(marked)
    assert len(own_rows(result, "chronos", "IF", 5).dropna(subset="lo95")) == 19
    assert (worded("say.maybe_trained_on") in tearsheet(result).html) == bool(marked)


def test_a_days_forecast_has_the_same_bits_whichever_days_are_made_with_it(folder):
    whole = own_rows(run(config_of(model=folder), MARKET, jobs=1), "chronos").forecast
    for first, last in (("2022-04-06", "2022-04-07"), ("2022-04-15", "2022-04-21")):
        config = plain_config(models={"chronos": {"model": folder}}, forecast_from=first, end=last)
        part = own_rows(run(config, MARKET, jobs=1), "chronos").forecast
        assert part.tolist() == whole[first:last].tolist()


def test_new_weights_in_a_folder_are_not_answered_from_the_cache(folder):
    config = config_of([1, 12], model=folder)
    first = run(config, MARKET, jobs=1)
    save_untrained(folder, 1)
    rows = [own_rows(one, "chronos").forecast for one in (first, run(config, MARKET, jobs=1))]
    assert not np.isclose(*rows, 1e-9).any()


def test_it_passes_the_audit_which_says_what_it_cannot_see(folder):
    found = audit(config_of(model=folder), TABLES, jobs=1)
    assert found.passed and "nothing to predict" in set(found.checks.check)
    assert ["was pretrained" in limit for limit in found.limits] == [True]


def test_a_folder_starts_from_the_configs_and_a_hubs_name_stays(folder, tmp_path):
    text = 'spot = "000300"\nforecast_from = 2022-04-01\n[models.chronos]\nmodel = "weights"\n'
    (tmp_path / "c.toml").write_text(f'{text}[models.b]\nkind = "chronos"\nmodel = "{TINY}"')
    models = pd.DataFrame(load_config(tmp_path / "c.toml").models)
    assert models.loc["model"].tolist() == [folder, TINY]


def test_a_model_that_cannot_be_had_is_named(folder, monkeypatch):
    def refused(model, told):
        with pytest.raises(InputError, match=told):
            run(config_of(model=model), MARKET, jobs=1)

    refused("nobody/nothing", "'nobody/nothing'.*hub.*No route")
    Path(folder, "model.safetensors").write_bytes(b"cut short")
    refused(folder, f"Chronos .*'{folder}': ")
    Path(folder, "model.safetensors").rename(Path(folder, "pytorch_model.bin"))
    refused(folder, r"config\.json.*\.safetensors")
    monkeypatch.setattr(pretrained, "find_spec", lambda name: None)
    refused(folder, r"pip install \"basisline\[chronos\]\"")
