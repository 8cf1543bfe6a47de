"""A journal's tables, and what takes an older journal to them."""

import datetime as dt
import sqlite3
from typing import Any

from ....data import Message
from ...accounting.records import ROW_TYPES, Fill, columns_of
from ...execution.order_sheet import Order

_FORECAST_KEY = {"subject": str, "origin": dt.date, "horizon": int, "target_date": dt.date}
_PRICES = ("last", "forecast", "lo80", "hi80", "lo95", "hi95")
_FIGURE = {"kind": str, "name": str, "field": str}
_BOOKS = {**ROW_TYPES, "simulated": Fill}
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
    "details": {"model": str, "origin": dt.date, "name": str, "value": float},
    **{table: columns_of(row) for table, row in _BOOKS.items()},
    "decisions": {"strategy": str, "date": dt.date, "decision": str},
    "orders": columns_of(Order),
    "states": {"strategy": str, "date": dt.date, "grounds": str, "memory": str},
    "tabulated": {"digest": str, "first_other": dt.date, "last_other": dt.date},
    "real_fills": {**columns_of(Fill), "replaces": int, "unchecked": int},
    "deposits": {"strategy": str, "date": dt.date, "amount": float, "origin": str},
    "opening": {"strategy": str, "instrument": str, "quantity": float, "amount": float},
    "statements": {"strategy": str, "statement": str},
    "stated_days": {"strategy": str, "date": dt.date, "charges": float},
    "notices": {"text": str},
    "deliveries": {"orders_entry": int},
}
# A day is booked again when a real fill comes in late. The table that has a row for every booking
# says which entry now counts.
BOOKED_WITH = {**dict.fromkeys(_BOOKS, "equity"), "decisions": "decisions", "orders": "decisions"}
_SQL_TYPES = {int: "INTEGER", float: "REAL", bytes: "BLOB"}

# To change the format, change COLUMNS and add a script here. In it, rows may be updated, and
# given(text) is that text as a message.
MIGRATIONS = [
    # To format 2: each reason is also kept as a message. Reports know a roll by its code.
    "".join(
        f"ALTER TABLE {table} ADD message TEXT; UPDATE {table} SET message = given(reason);"
        for table in ("fills", "events", "simulated", "orders", "real_fills")
    )
    + """UPDATE fills SET message = '{"_": "events.roll"}' WHERE reason = 'roll'""",
    # To format 3: the two pots of cash, and the cash figure. Earlier days have none.
    "ALTER TABLE equity ADD share_cash REAL; ALTER TABLE equity ADD futures_cash REAL;"
    "ALTER TABLE exposure ADD cash_needed REAL; ALTER TABLE exposure ADD cash_overrun REAL",
    # To format 4: a stop-limit order has two prices.
    "ALTER TABLE orders ADD stop_price REAL;"
    """UPDATE orders SET stop_price = "limit" WHERE type = 'stop'""",
    # To format 5: positions held at the start, and a broker's statements.
    "ALTER TABLE real_fills ADD unchecked INTEGER DEFAULT 0;"
    "ALTER TABLE deposits ADD origin TEXT DEFAULT 'hand';"
    "CREATE TABLE opening (entry INTEGER REFERENCES entries, strategy TEXT, instrument TEXT,"
    " quantity REAL, amount REAL);"
    "CREATE TABLE statements (entry INTEGER REFERENCES entries, strategy TEXT, statement TEXT);"
    "CREATE TABLE stated_days (entry INTEGER REFERENCES entries, strategy TEXT, date TEXT,"
    " charges REAL)",
    # To format 6: what an order needs to be sent. Those already given stay as they were.
    "ALTER TABLE orders ADD exchange TEXT; ALTER TABLE orders ADD flag TEXT;"
    "ALTER TABLE orders ADD price REAL; ALTER TABLE orders ADD amount REAL;"
    "ALTER TABLE orders ADD linked TEXT",
    # To format 7: where the account was, its changes of settings, and its corrected figures.
    "".join(
        f"CREATE TABLE {table} (entry INTEGER REFERENCES entries, {columns});"
        for table, columns in {
            "places": "folder TEXT",
            "changes": "date TEXT, key TEXT, was TEXT, now TEXT",
            "corrections": "date TEXT, kind TEXT, name TEXT, field TEXT, was REAL, now REAL",
            "amendments": "through TEXT",
            "dropped": "strategy TEXT, date TEXT, feed TEXT",
        }.items()
    ),
    # To format 8: the terms with the broker, up to the day when they were changed.
    "CREATE TABLE terms (entry INTEGER REFERENCES entries, strategy TEXT, through TEXT,"
    " terms TEXT)",
    # To format 9: strategies' states, and how the models' forecasts compared with the journal's.
    "CREATE TABLE states (entry INTEGER REFERENCES entries, strategy TEXT, date TEXT,"
    " grounds TEXT, memory TEXT);"
    "CREATE TABLE tabulated (entry INTEGER REFERENCES entries, digest TEXT, first_other TEXT,"
    " last_other TEXT)",
    # To format 10: how many of the first rows of bars no longer count.
    "CREATE TABLE shelvings (entry INTEGER REFERENCES entries, bars INTEGER)",
]
FORMAT_VERSION = 1 + len(MIGRATIONS)


def migrate(database: sqlite3.Connection, version: int) -> None:
    """From that format to ours, in a transaction that the caller commits. An empty file has 0."""
    guards = database.execute("SELECT name FROM sqlite_master WHERE type = 'trigger'")
    statements = ["BEGIN", *(f"DROP TRIGGER {name}" for (name,) in guards)]
    tables = {"entries": "entry INTEGER PRIMARY KEY, command TEXT, written_at TEXT"}
    for table, columns in COLUMNS.items():
        declared = (f'"{name}" {_SQL_TYPES.get(kind, "TEXT")}' for name, kind in columns.items())
        tables[table] = f"entry INTEGER REFERENCES entries, {', '.join(declared)}"
    creation = [f"CREATE TABLE {table} ({declared})" for table, declared in tables.items()]
    statements += MIGRATIONS[version - 1 :] if version else creation
    statements += [
        f"CREATE TRIGGER {table}_{change} BEFORE {change} ON {table} "
        "BEGIN SELECT RAISE(ABORT, 'the journal is append-only'); END"
        for table in tables
        for change in ("update", "delete")
    ]
    database.create_function("given", 1, lambda text: Message.given(text).to_json())
    database.executescript(";\n".join([*statements, f"PRAGMA user_version = {FORMAT_VERSION}"]))
