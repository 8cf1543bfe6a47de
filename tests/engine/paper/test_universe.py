"""A paper account with a universe: members join, leave and are suspended, and the file changes."""

import shutil

import numpy as np
import pandas as pd
import pytest
from accounts import assert_equals_run, assert_only_grew, codes, journal_rows, step
from experiments import cut, plain_config, quick_tables
from mirror import Mirror, payouts_path, without_waiting

from basisline.data import InputError, Store, build_market
from basisline.engine import run
from basisline.engine.paper.account import paper_init
from basisline.engine.paper.amending.revise import paper_revise
from basisline.engine.paper.amending.settings import paper_set
from basisline.engine.paper.entries import paper_fill
from basisline.engine.paper.status import paper_status

START, LAST = "2022-06-27", "2022-07-06"
LEAVER, SUSPENDED, JOINER, DELISTED = "600000", "600001", "600010", "600999"
UNSEEN = "600011"
CHANGE = {LEAVER: ",2022-06-29", JOINER: "2022-06-30,"}
NETWORK = {"steps": 0, "ranking": {"steps": 5, "seeds": 1, "width": 8, "batch_size": 64}}
TOP_K = {"kind": "top-k", "model": "ridge", "hold": 8, "swaps": 1}
STRATEGIES = {"neutral": TOP_K | {"hedge": {"product": "IF"}}}


def write_members(path, **spells):
    spells = {str(600_000 + number): "," for number in range(10)} | {DELISTED: ","} | spells
    path.write_text("symbol,from,to\n" + "".join(f"{k},{v}\n" for k, v in spells.items()))
    return path


def without(tables, symbols, first, last=None):
    spot = tables["spot"]
    gone = spot.symbol.isin(symbols) & spot.date.between(first, last or first)
    return tables | {"spot": spot[~gone]}


def config_of(members, **changes):
    tables = {"universe": str(members), "forecast_from": START, "start": START, "horizons": [1]}
    tables |= {"models": {"ridge": {}}, "strategies": STRATEGIES, "account": {"cash": 20_000_000}}
    return plain_config(**tables | changes)


def assert_equals_backtest(account, result):
    assert_equals_run(account, result)
    booked = paper_status(account).run
    for name in ("scores", "members"):
        pd.testing.assert_frame_equal(getattr(booked, name), getattr(result, name), rtol=1e-5)


@pytest.fixture(scope="module")
def tables():
    whole = quick_tables(start="2021-06-01", end=LAST, members=10)
    return without(whole, [SUSPENDED], "2022-06-29", "2022-07-04")


@pytest.fixture(scope="module")
def store(tables, tmp_path_factory):
    Store(folder := tmp_path_factory.mktemp("store")).write(cut(tables, START))
    return folder


@pytest.fixture(scope="module")
def booked(tables, store, tmp_path_factory):
    """Through 30 June, from a file that does not have that day's change of members."""
    folder = tmp_path_factory.mktemp("project")
    paper_init(folder / "account", config_of(write_members(folder / "members.csv")), store)
    for day in (START, "2022-06-30"):
        step(folder / "account", day, cut(without(tables, [UNSEEN], "2000-01-01", LAST), day))
    return folder


@pytest.fixture
def project(booked, tmp_path):
    return shutil.copytree(booked, tmp_path / "project")


def scored(account, day):
    rows = paper_status(account).run.scores
    return {*rows.symbol[rows.date == day]}


def test_day_by_day_equals_the_backtest_through_a_change_of_members_and_a_refit(
    tables, store, tmp_path
):
    members, account = write_members(tmp_path / "members.csv"), tmp_path / "account"
    config = config_of(members, models={"ridge": {}, "sf-transformer": NETWORK})
    paper_init(account, config, store)
    steps = {}
    for day in (START, "2022-06-29", "2022-06-30", "2022-07-01", LAST):
        if day == "2022-06-30":
            write_members(members, **CHANGE)
        # Each step has an empty cache, so it has only the journal's weights to go on.
        steps[day] = step(account, day, cut(tables, day), cache=tmp_path / day)
        assert steps[day].sheet
        assert {*codes(steps[day].notices)} <= {"universe.unpriced", "universe.fixed"}
    assert "universe.unpriced" in codes(steps[START].notices)
    (note,) = (one for one in steps["2022-06-29"].warnings if one.code == "paper.suspended")
    assert SUSPENDED in str(note)
    whole = run(config, build_market(tables), jobs=1)
    assert_equals_backtest(account, whole)
    days = whole.scores.groupby("symbol").date.agg(["min", "max", "nunique"])
    assert days.loc[LEAVER, "max"] == pd.Timestamp("2022-06-29")
    assert days.loc[JOINER, "min"] == pd.Timestamp("2022-06-30")
    assert days.loc[SUSPENDED, "nunique"] == 4
    held = whole.positions.groupby("instrument").date.max()
    assert held[LEAVER] == pd.Timestamp("2022-06-30")
    assert held[SUSPENDED] >= pd.Timestamp("2022-07-04")
    first = steps[START].sheet
    assert first.orders.side.value_counts().to_dict() == {"buy": 8, "sell": 1}
    assert first.orders.instrument[first.orders.side == "sell"].item() == "IF2207"
    brief = first.brief.read_text("utf-8")
    assert all(code in brief for code in first.orders.instrument)
    refits = {row[4] for row in journal_rows(account)["weights"] if row[1] == "ridge"}
    assert refits == {"2022-04-01", "2022-07-01"}


def test_a_late_change_of_members_counts_from_the_next_day_until_it_is_taken_up(tables, project):
    account, members = project / "account", write_members(project / "members.csv", **CHANGE)
    before, market = journal_rows(account), build_market(cut(tables, "2022-07-04"))
    told = [codes(step(account, day, market).notices) for day in ("2022-07-01", "2022-07-04")]
    assert ["paper.members_revised" in one for one in told] == [True, False]
    assert scored(account, "2022-06-30") & {LEAVER, JOINER} == {LEAVER}
    assert scored(account, "2022-07-01") & {LEAVER, JOINER} == {JOINER}

    revision = paper_revise(account, market, jobs=1)
    changed = revision.figures[["name", "was", "now"]].to_numpy().tolist()
    assert changed == [[LEAVER, 1, 0], [JOINER, 0, 1]]
    assert {*revision.figures.date} == {pd.Timestamp("2022-06-30")}
    assert paper_revise(account, market, jobs=1).figures.empty
    assert scored(account, "2022-06-30") & {LEAVER, JOINER} == {LEAVER}
    assert step(account, LAST, tables).sheet
    assert_only_grew(before, journal_rows(account))
    # The refit of 1 July is made again, so later scores are those of a backtest on the new file.
    expected = run(config_of(members), build_market(tables), jobs=1).scores
    found = paper_status(account).run.scores
    tonight = (
        rows[rows.date >= "2022-07-04"].set_index(["date", "symbol"]) for rows in (found, expected)
    )
    pd.testing.assert_frame_equal(*tonight, rtol=1e-5)


def test_a_corrected_price_of_a_member_is_learnt_again_and_changes_tonights_scores(tables, project):
    account, spot, day = project / "account", tables["spot"].copy(), "2022-06-30"
    wrong = (spot.symbol == "600002") & (spot.date == "2022-03-15")
    spot.loc[wrong, ["open", "high", "low", "close"]] *= 1.02
    market = build_market(cut(tables | {"spot": spot}, day))
    before = paper_status(account).run.scores
    assert "paper.member_prices_revised" in codes(step(account, day, market).notices)
    revision = paper_revise(account, market, jobs=1)
    assert {*revision.figures.name} == {"600002"}
    assert "paper.other_scores" in codes(revision.notices)
    after = paper_status(account).run.scores
    assert {*after.date[after.score != before.score]} == {pd.Timestamp(day)}
    expected = run(config_of(project / "members.csv"), market, jobs=1).scores
    np.testing.assert_allclose(*(rows.score[rows.date == day] for rows in (after, expected)), 1e-5)


def test_a_joiner_whose_prices_come_late_is_scored_from_then_on(tables, project):
    account = project / "account"
    write_members(project / "members.csv", **{UNSEEN: "2022-07-01,", JOINER: "2022-07-04,"})
    lacking = without(tables, [UNSEEN], "2000-01-01", LAST)
    assert step(account, "2022-07-04", cut(lacking, "2022-07-04")).sheet
    assert "paper.other_scores" in codes(step(account, LAST, tables).notices)
    assert UNSEEN in scored(account, LAST) - scored(account, "2022-07-04")
    expected = run(config_of(project / "members.csv"), build_market(tables), jobs=1).scores
    found = paper_status(account).run.scores
    tonight = (rows[rows.date == LAST].set_index("symbol") for rows in (found, expected))
    pd.testing.assert_frame_equal(*tonight, rtol=1e-5)


def test_the_evening_waits_while_many_members_lack_a_price(tables, project):
    account, day = project / "account", "2022-07-01"
    lacking = cut(without(tables, ["600002", "600003", "600004", "600005"], day), day)
    waiting = step(account, day, lacking)
    assert (waiting.sheet, waiting.booked, codes(waiting.missing)) == (None, [], ["paper.lacks"])
    assert "600002" in str(waiting.missing[0])
    assert step(account, day, lacking, accept_gaps=True).sheet


def test_an_account_takes_another_universe_but_does_not_drop_it(tables, project, store):
    account = project / "account"
    with pytest.raises(InputError, match="universe"):
        paper_set(account, {"universe": ""})
    # The share that is held and suspended is left off the list.
    symbols = [str(number) for number in range(600_002, 600_011)]
    paper_set(account, {"universe": symbols})
    market = build_market(cut(tables, "2022-07-01"))
    done = step(account, "2022-07-01", market)
    assert "paper.members_revised" not in codes(done.notices)
    assert scored(account, "2022-07-01") == {*symbols}
    assert paper_revise(account, market, jobs=1).figures.empty
    assert step(account, LAST, tables).sheet
    assert not {LEAVER, SUSPENDED} & {*paper_status(account).positions.instrument}


def test_a_file_of_scores_is_waited_for_and_its_revisions_are_told_once(tables, store, tmp_path):
    days = pd.bdate_range("2022-06-01", LAST)
    rows = pd.MultiIndex.from_product([days, range(600_000, 600_010)], names=["date", "symbol"])
    rows = rows.to_frame().assign(score=np.random.default_rng(0).normal(size=len(rows)))
    account, path = tmp_path / "account", tmp_path / "scores.csv"
    models = {"ridge": {"kind": "file", "path": str(path)}}
    config = config_of(write_members(tmp_path / "members.csv"), models=models)

    def evening(day, written):
        written.to_csv(path, index=False)
        return step(account, day, cut(tables, day))

    rows[rows.date <= START].to_csv(path, index=False)
    paper_init(account, config, store)
    assert evening(START, rows[rows.date <= START]).sheet
    assert codes(evening("2022-06-28", rows[rows.date <= START]).missing) == ["paper.lacks"]
    assert evening("2022-06-28", rows[rows.date <= "2022-06-28"]).sheet
    assert evening("2022-06-30", rows).sheet
    assert_equals_backtest(account, run(config, build_market(cut(tables, "2022-06-30")), jobs=1))
    before = paper_status(account).run.scores
    notices = evening("2022-07-01", rows.assign(score=-rows.score)).notices
    assert codes(notices).count("signals.input_revised") == 1
    pd.testing.assert_frame_equal(paper_status(account).run.scores.iloc[: len(before)], before)


def test_a_shenzhen_share_is_typed_and_ordered_by_its_bare_code(tables, tmp_path):
    """Shanghai's index has the same digits, and is in the store too."""
    renamed = {"600002": "000001.SZ", "H00300": "000001"}
    tables = {k: rows.replace({"symbol": renamed}) for k, rows in tables.items()}
    Store(store := tmp_path / "store").write(cut(tables, "2022-06-28"))
    (positions := tmp_path / "held.csv").write_text("证券代码,股票余额\n000001,300\n", "utf-8")
    strategies = {"long": TOP_K | {"hold": 3}}
    config = config_of("", universe=["000001", "600003", "600004"], strategies=strategies)
    paper_init(account := tmp_path / "account", config, store, positions=positions)
    sheet = step(account, START).sheet
    assert "000001" in {row["code"] for row in sheet.rows()}
    step(account, "2022-06-28")
    close = tables["spot"].set_index(["symbol", "date"]).close["000001.SZ", "2022-06-28"]
    paper_fill(account, "2022-06-28", "000001", 200, close)
    assert paper_status(account).positions.set_index("instrument").quantity["000001.SZ"] == 500


def test_a_step_downloads_the_members_and_a_joiners_history(tables, tmp_path, monkeypatch):
    without_waiting(monkeypatch)
    known = {k: rows for k, rows in cut(tables, "2022-06-29").items() if k != "options"}
    known = {k: v[v.symbol != JOINER] if "symbol" in v else v for k, v in known.items()}
    Store(store := tmp_path / "store").write(known)
    members = write_members(tmp_path / "members.csv", **{DELISTED: ",2022-01-04"})
    paper_init(account := tmp_path / "account", config_of(members), store, "2022-06-29")
    step(account, "2022-06-29")
    write_members(members, **CHANGE, **{DELISTED: ",2022-01-04"})
    with Mirror(tables) as site:
        done = step(account, "2022-06-30", fetch=True, mirror=site.url)
    assert done.sheet and payouts_path(f"sh{DELISTED}") not in site.asked
    rows = paper_status(account).run.members.set_index(["date", "symbol"]).loc["2022-06-30"]
    assert rows.traded[[LEAVER, JOINER]].all() and not rows.traded[SUSPENDED]
    assert np.isfinite(rows.momentum[JOINER])
