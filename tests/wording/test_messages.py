import re
import tomllib
from collections import Counter
from pathlib import Path
from string import Formatter

import numpy as np
import pytest

from basisline import wording
from basisline.data import Source
from basisline.data.tables import TABLES
from basisline.wording import LANGUAGES, Message, catalogue, fill

ROOT = Path(__file__).parents[2]
# A name without a label is shown as it is, and each language counts money in its usual units.
OPTIONAL = ("terms", "labels", "money")


def placeholders(language):
    return {
        (section, key): {field for _, field, _, _ in Formatter().parse(template) if field}
        for section, templates in catalogue(language).items()
        for key, template in templates.items()
    }


def test_a_message_survives_json_and_is_worded_in_each_language(monkeypatch):
    monkeypatch.setitem(catalogue("en"), "t", {"gap": "{what} on {days}: {n:,}"})
    monkeypatch.setitem(catalogue("zh"), "t", {"gap": "{days}{what}{n:,}"})
    days = [np.datetime64("2024-01-02"), np.datetime64("2024-01-03")]
    message = Message.of("t.gap", what=Message.given("{mine}"), days=days, n=np.int64(1200))
    assert Message.from_json(message.to_json()) == message
    assert str(message) == "{mine} on 2024-01-02, 2024-01-03: 1,200"
    assert message.text("zh") == "2024-01-02、2024-01-03{mine}1,200"


def test_chinese_quotes_a_chinese_name_and_spaces_a_latin_one(monkeypatch):
    monkeypatch.setitem(catalogue("zh"), "t", {"won": "策略 {strategy} 获胜"})
    assert fill("t.won", "zh", {"strategy": "套保"}) == "策略“套保”获胜"
    assert fill("t.won", "zh", {"strategy": "carry"}) == "策略 carry 获胜"


def test_both_languages_have_the_same_keys_and_placeholders():
    english, chinese = placeholders("en"), placeholders("zh")
    assert {code for code in english.keys() ^ chinese.keys() if code[0] not in OPTIONAL} == set()
    assert [code for code in english if chinese.get(code, english[code]) != english[code]] == []
    assert catalogue("en")["terms"].keys() <= catalogue("zh")["terms"].keys()


@pytest.mark.parametrize("language", LANGUAGES)
def test_no_code_is_in_two_files(language):
    codes = Counter(
        (section, key)
        for path in Path(wording.__file__).with_name(language).glob("*.toml")
        for section, templates in tomllib.loads(path.read_text("utf-8")).items()
        for key in templates
    )
    assert [code for code, count in codes.items() if count > 1] == []


def test_each_code_in_the_source_has_words():
    folders = ("data", "models", "strategies", "engine", "reports", "cli")
    source = "".join(path.read_text("utf-8") for f in folders for path in (ROOT / f).rglob("*.py"))
    codes = re.findall(rf'"({"|".join(catalogue("en"))})\.(\w+)"', source)
    codes = {(section, key) for section, key in codes if key not in ("csv", "parquet")}
    assert codes - placeholders("en").keys() == set()


@pytest.mark.parametrize(
    "table",
    sorted({"main", "announced", *TABLES} - {"distributions", "splits", "factors", "adjusted"}),
)
def test_a_series_has_the_same_name_in_a_message_as_in_an_error(table):
    source = Source(table, "" if table == "rates" else "000300")
    assert str(source.message) == str(source)
