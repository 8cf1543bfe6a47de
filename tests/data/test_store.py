import gzip
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

from basisline.data import InputError, Store, import_files

SPOT = "date,symbol,open,close\n2021-03-01,000300,10,11\n2021-03-02,000300,,12\n"


@pytest.fixture
def load(tmp_path):
    def load(*texts, encoding="utf-8", **options):
        paths = [tmp_path / f"{number}.csv" for number in range(len(texts))]
        for path, text in zip(paths, texts, strict=True):
            path.write_bytes(text.encode(encoding))
        return import_files(paths, tmp_path / "store", **options)

    return load


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "store")


def test_importing_twice_changes_nothing(load, store):
    assert load(SPOT).tables.loc["spot"].tolist() == [2, 2, 0]
    before = {
        path: path.read_bytes() for path in store.folder.glob("*.*") if path.suffix != ".lock"
    }
    assert load(SPOT).tables.loc["spot"].tolist() == [2, 0, 0]
    assert {path: path.read_bytes() for path in before} == before


def test_a_different_value_needs_replace_and_stops_the_whole_import(load, store):
    load(SPOT)
    revised = SPOT.replace(",12", ",12.5")
    with pytest.raises(InputError, match=r"(?s)2021-03-02 000300 close: 12.0, 12.5.*replace=True"):
        load("date,rate_pct\n2021-03-01,2\n", revised)
    assert store.table("rates").empty
    assert load(revised, replace=True).tables.loc["spot", "changed"] == 1
    assert store.table("spot").close.tolist() == [11, 12.5]


def test_a_blank_never_erases_and_a_value_fills_a_blank(load, store):
    load(SPOT)
    load("date,symbol,open,close\n2021-03-01,000300,,\n2021-03-02,000300,11.5,12\n", replace=True)
    assert store.table("spot")[["open", "close"]].to_numpy().tolist() == [[10, 11], [11.5, 12]]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gb18030"])
def test_a_resaved_file_reads_as_the_clean_one(load, store, encoding):
    load(SPOT)
    clean = store.table("spot")
    resaved = "Close, Date ,SYMBOL,open\r\n12,2021/3/2,300,--\r\n,,,\r\n11,20210301,300,10\r\n"
    assert load(resaved, encoding=encoding).tables.loc["spot"].tolist() == [2, 0, 0]
    pd.testing.assert_frame_equal(store.table("spot"), clean)


def test_a_folder_is_searched_and_gzip_is_read(tmp_path, store):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/spot.csv.gz").write_bytes(gzip.compress(SPOT.encode()))
    (tmp_path / "in/notes.md").write_text("notes")
    result = import_files([tmp_path / "in"], store.folder)
    assert len(store.table("spot")) == 2
    assert "notes.md" in result.skipped[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SPOT.replace("2021-03-02", "02/03/2021"), "line 3"),
        (SPOT.replace(",12", ",twelve"), "line 3.*twelve"),
        (SPOT.replace(",12", ",-12"), "line 3"),
        (SPOT + "2021-03-02,000300,,13\n", "two values"),
        ("date,close\n2021-03-01,1\n", "symbol="),
        ("date,contract,close\n2021-03-01,IF2113,1\n", "IF2113"),
        ("", "0.csv"),
    ],
)
def test_bad_files_are_refused_with_the_cause(load, store, text, message):
    with pytest.raises(InputError, match=message):
        load(text)
    assert not store.exists()


def test_a_store_of_a_later_format_is_refused(load, store):
    load(SPOT)
    (store.folder / "store.json").write_text(json.dumps({"format_version": 99, "tables": {}}))
    with pytest.raises(InputError, match="Upgrade"):
        store.table("spot")


def test_the_real_tables_come_back_as_they_went_in(real_data, real_store):
    for name in ("futures", "spot", "rates", "dividend_yields", "distributions"):
        source = pd.read_csv(
            real_data / f"market/{name}.csv", dtype={"symbol": str}, parse_dates=["date"]
        )
        source = source.sort_values(list(source.columns[:2]), ignore_index=True)
        pd.testing.assert_frame_equal(real_store.table(name), source, check_dtype=False)


def test_the_same_level_to_fewer_decimals_is_no_disagreement(load, store):
    load("date,symbol,close\n2021-03-01,000300,5123.456\n2021-03-01,510300,5.123\n")
    result = load("date,symbol,close\n2021-03-01,000300,5123.46\n")
    assert "only by rounding" in result.notes[0]
    assert store.table("spot").close.tolist() == [5123.456, 5.123]
    for row in ("000300,5123.48", "510300,5.124"):
        with pytest.raises(InputError, match="line 2"):
            load(f"date,symbol,close\n2021-03-01,{row}\n")


def test_a_price_of_zero_neither_erases_nor_blocks_a_real_one(load, store):
    load("date,symbol,close\n2021-03-01,A,0\n2021-03-02,A,7\n")
    load("date,symbol,close\n2021-03-01,A,6\n2021-03-02,A,0\n")
    assert store.table("spot").close.tolist() == [6, 7]


def test_a_folder_that_holds_the_store_can_be_imported_again(load, store, tmp_path):
    load(SPOT)
    assert import_files([tmp_path], store.folder).tables.loc["spot"].tolist() == [2, 0, 0]


def test_imports_at_the_same_time_all_arrive(store):
    frames = [pd.DataFrame({"date": ["2021-03-01"], "symbol": s, "close": 1}) for s in "ABCDEF"]
    with ThreadPoolExecutor(len(frames)) as pool:
        list(pool.map(lambda frame: import_files(frame, store.folder), frames))
    assert "".join(store.table("spot").symbol) == "ABCDEF"


def test_an_import_killed_before_its_last_step_leaves_the_store_as_it_was(load, store, tmp_path):
    load(SPOT)
    before = store.table("spot")
    (tmp_path / "new.csv").write_text("date,symbol,close\n2021-03-03,000300,13\n")
    script = (
        "import os, pathlib, sys\n"
        "from basisline.data import import_files\n"
        "move = pathlib.Path.replace\n"
        "pathlib.Path.replace = lambda a, b: os._exit(9) if b.suffix == '.json' else move(a, b)\n"
        "import_files(*sys.argv[1:])"
    )
    killed = subprocess.run([sys.executable, "-c", script, tmp_path / "new.csv", store.folder])
    assert killed.returncode == 9
    pd.testing.assert_frame_equal(store.table("spot"), before)
    assert import_files(tmp_path / "new.csv", store.folder).tables.loc["spot", "added"] == 1


TWO_DAYS = pd.DataFrame({"date": ["2023-03-01", "2023-03-02"], "symbol": "000300", "close": 4000.0})


@pytest.mark.parametrize("content", [None, b"", b'{"format_version": 1}', b"[]"])
def test_a_store_without_its_manifest_is_left_whole_and_its_advice_works(tmp_path, content):
    store = tmp_path / "store"
    import_files(TWO_DAYS, store)
    manifest, (table,) = store / "store.json", store.glob("*.parquet")
    manifest.unlink() if content is None else manifest.write_bytes(content)
    with pytest.raises(InputError, match="missing or damaged") as told:
        import_files(TWO_DAYS.assign(symbol="000905"), store)
    assert f"import_files({[str(table)]}, store=NEW)" in str(told.value)
    import_files(table, tmp_path / "new")
    assert Store(tmp_path / "new").table("spot").close.tolist() == [4000, 4000]


def test_no_flipped_byte_of_a_table_is_read(tmp_path):
    import_files(TWO_DAYS, tmp_path)
    (path,) = tmp_path.glob("*.parquet")
    sound = path.read_bytes()
    for at in range(0, len(sound), len(sound) // 30):
        path.write_bytes(sound[:at] + bytes([sound[at] ^ 1]) + sound[at + 1 :])
        with pytest.raises(InputError, match="damaged"):
            Store(tmp_path).table("spot")
