import re
from pathlib import Path
from string import Formatter

import numpy as np
import pytest

from basisline.data import LANGUAGES, TABLES, Message, Source
from basisline.data.wording import messages

ROOT = Path(__file__).parents[3]
TOPICS = sorted(
    {path.stem for path in Path(messages.__file__).parent.glob("*.toml")} - {"labels.zh"}
)


def test_a_message_survives_json_and_is_worded_in_each_language(monkeypatch):
    words = {"gap": {"en": "{what} on {days}: {n:,}", "zh": "{days}{what}{n:,}"}}
    monkeypatch.setattr(messages, "catalogue", lambda topic: words)
    days = [np.datetime64("2024-01-02"), np.datetime64("2024-01-03")]
    message = Message.of("t.gap", what=Message.given("{mine}"), days=days, n=np.int64(1200))
    assert Message.from_json(message.to_json()) == message
    assert str(message) == "{mine} on 2024-01-02, 2024-01-03: 1,200"
    assert message.text("zh") == "2024-01-02、2024-01-03{mine}1,200"


@pytest.mark.parametrize("topic", TOPICS)
def test_each_message_has_the_same_values_in_every_language(topic):
    for key, texts in messages.catalogue(topic).items():
        assert tuple(texts) == LANGUAGES, key
        fields = [{f for _, f, _, _ in Formatter().parse(text) if f} for text in texts.values()]
        assert fields[0] == fields[1], key


def test_each_code_in_the_source_has_words():
    folders = ("data", "models", "strategies", "engine", "reports", "cli")
    source = "".join(path.read_text("utf-8") for f in folders for path in (ROOT / f).rglob("*.py"))
    codes = re.findall(rf'"({"|".join(TOPICS)})\.(\w+)"', source)
    codes = [(topic, key) for topic, key in codes if key not in ("csv", "parquet")]
    assert [(topic, key) for topic, key in codes if key not in messages.catalogue(topic)] == []


@pytest.mark.parametrize(
    "table", sorted({"main", "announced", *TABLES} - {"distributions", "splits", "factors"})
)
def test_a_series_has_the_same_name_in_a_message_as_in_an_error(table):
    source = Source(table, "" if table == "rates" else "000300")
    assert str(source.message) == str(source)
