"""A journal's tables, and what takes an older journal to them."""

import datetime as dt
import sqlite3
from typing import Any

from ....wording import Message
from ...accounting.broker_cash import BrokerDay
from ...accounting.records import ROW_TYPES, Fill, columns_of
from ...execution.order_sheet import Order
from ...execution.replay import Decision

_FORECAST_KEY = {"subject": str, "origin": dt.date, "horizon": int, "target_date": dt.date}
_PRICES = ("last", "forecast", "lo80", "hi80", "lo95", "hi95")
_FIGURE = {"kind": str, "name": str, "field": str}
_BOOKS = {**ROW_TYPES, "simulated": Fill, "broker_days": BrokerDay}
COLUMNS: dict[str, dict[str, Any]] = {
    "account": {"config": str, "store": str},
    "places": {"folder": str},
    "changes": {"date": dt.date, "key": str, "was": str, "now": str},
    "corrections": {"date": dt.date, **_FIGURE, "was": float, "now": float},
    "amendments": {"through": dt.date},
    "terms": {"strategy": str, "through": dt.date, "terms": str},
    "dropped": {"strategy": str, "date": dt.date, "feed": str},
    "steps": {"code": str, "notes": str},
    "calendars": {"name": str, "sessions": bytes, "published_through": dt.date},
    "days": {"date": dt.date, "synthetic": int},
    "bars": {"kind": str, "name": str, "layout": str, "dates": bytes, "rows": bytes},
    "shelvings": {"bars": int},
    "outputs": {"model": str, "version": str, "arrays": bytes},
    "weights": {"model": str, "version": str, "stage": int, "refit": dt.date, "state": bytes},
    "forecasts": {"model": str, **_FORECAST_KEY, **dict.fromkeys(_PRICES, float)},
    "outcomes": {**_FORECAST_KEY, "actual": float},
    "scores": {"model": str, "date": dt.date, "symbols": str, "scores": bytes},
    "details": {"model": str, "origin": dt.date, "name": str, "value": float},
    **{table: columns_of(row) for table, row in _BOOKS.items()},
    "decisions": columns_of(Decision),
    "orders": columns_of(Order),
    # What strategies decided is above. These are the lists that were handed out.
    "lists": {"date": dt.date, "is_withdrawn": int},
    "sent_orders": {**columns_of(Order), "number": int, "decided_in": int},
    "real_fills": {**columns_of(Fill), "replaces": int, "unchecked": int},
    "deposits": {"strategy": str, "date": dt.date, "amount": float},
    "opening": {"strategy": str, "instrument": str, "quantity": float, "amount": float},
    "statements": {"strategy": str, "statement": str},
    "adoptions": {"strategy": str, "date": dt.date, "positions": str},
    "acceptances": {"through": dt.date},
    "notices": {"text": str},
    "deliveries": {"orders_entry": int, "warnings": str},
}
# A day is booked again when a real fill comes in late. The table that has a row for every booking
# says which entry now counts.
BOOKED_WITH = {**dict.fromkeys(_BOOKS, "equity"), "decisions": "decisions", "orders": "decisions"}
_SQL_TYPES = {int: "INTEGER", float: "REAL", bytes: "BLOB"}

# To change the format, change COLUMNS and raise the version. A migration creates the tables and
# columns that a journal lacks, and runs the script of its own format and of each later release.
# In a script, rows may be updated, and given(text) is that text as a message.
FORMAT_VERSION = 11
_TRADE = "date, strategy, instrument, side, effect, lots, type, stop_price, price"
_ORDER = f'{_TRADE}, session, "limit", reason, message, exchange, flag, amount, linked'
MIGRATIONS = {
    1: "".join(
        f"UPDATE {table} SET message = given(reason);"
        for table in ("fills", "events", "simulated", "orders", "real_fills")
    )
    + """UPDATE fills SET message = '{"_": "events.roll"}' WHERE reason = 'roll';
    UPDATE orders SET stop_price = "limit" WHERE type = 'stop';
    UPDATE real_fills SET unchecked = 0""",
    # The last evening that an entry decided was a list, and ids followed from all its lists.
    10: f"""DROP TABLE IF EXISTS states;
    DROP TABLE IF EXISTS tabulated;
    DROP TABLE IF EXISTS stated_days;
    UPDATE deliveries SET warnings = '[]';
    INSERT INTO lists SELECT entry, MAX(date), 0 FROM decisions GROUP BY entry;
    INSERT INTO sent_orders (entry, {_ORDER}, number, decided_in)
    WITH repeats AS (
        SELECT rowid AS place, *,
            ROW_NUMBER() OVER (PARTITION BY entry, {_TRADE} ORDER BY rowid) AS copy
        FROM orders
    ), firsts AS (
        SELECT *, MIN(place) OVER (PARTITION BY {_TRADE}, copy) AS first FROM repeats
    ), numbered AS (
        SELECT *, DENSE_RANK() OVER (PARTITION BY date, lots > 0 ORDER BY first) AS number
        FROM firsts
    )
    SELECT lists.entry, {_ORDER}, number * (lots > 0), numbered.entry
    FROM lists JOIN numbered USING (date)
    WHERE numbered.entry = (
        SELECT MAX(entry) FROM decisions
        WHERE strategy = numbered.strategy AND date = lists.date AND entry <= lists.entry
    )
    ORDER BY lists.entry, place""",
}


def migrate(database: sqlite3.Connection, version: int) -> None:
    """From that format to ours, in a transaction that the caller commits. An empty file has 0."""
    guards = database.execute("SELECT name FROM sqlite_master WHERE type = 'trigger'")
    statements = ["BEGIN", *(f"DROP TRIGGER {name}" for (name,) in guards)]
    statements.append(
        "CREATE TABLE IF NOT EXISTS entries"
        " (entry INTEGER PRIMARY KEY, command TEXT, written_at TEXT)"
    )
    for table, columns in COLUMNS.items():
        had = {row[1] for row in database.execute(f"PRAGMA table_info({table})")}
        new = [
            f'"{k}" {_SQL_TYPES.get(kind, "TEXT")}' for k, kind in columns.items() if k not in had
        ]
        creation = f"CREATE TABLE {table} (entry INTEGER REFERENCES entries, {', '.join(new)})"
        statements += [f"ALTER TABLE {table} ADD {column}" for column in new] if had else [creation]
    statements += [script for since, script in MIGRATIONS.items() if 0 < version <= since]
    statements += [
        f"CREATE TRIGGER {table}_{change} BEFORE {change} ON {table} "
        "BEGIN SELECT RAISE(ABORT, 'the journal is append-only'); END"
        for table in ("entries", *COLUMNS)
        for change in ("update", "delete")
    ]
    database.create_function("given", 1, lambda text: Message.given(text).to_json())
    database.executescript(";\n".join([*statements, f"PRAGMA user_version = {FORMAT_VERSION}"]))
