"""What a run keeps of each backtest, as bytes that the cache can hold."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...wording import Message
from ..accounting.records import tables_of
from ..cache import pack_frame, pack_parts, unpack_frame, unpack_parts
from ..trading.backtest import Backtest
from .next_orders import order_table


class Traded(NamedTuple):
    records: dict[str, pd.DataFrame]
    analyses: dict[str, dict[str, Any]]
    warnings: list[Message]


def pack_traded(test: Backtest, name: str) -> bytes:
    warnings = [warning.to_json() for warning in test.activity.warnings(name, test.records)]
    parts = {table: pack_frame(rows) for table, rows in _tables({name: test}).items()}
    parts["remarks"] = json.dumps([_in_json_types(test.analyses), warnings]).encode()
    return pack_parts(parts)


def unpack_traded(packed: Mapping[str, bytes]) -> Traded:
    """All strategies together, in this order."""
    frames = {table: [empty] for table, empty in _tables({}).items()}
    analyses, warnings = {}, []
    for name, content in packed.items():
        parts = unpack_parts(content)
        for table, pieces in frames.items():
            pieces.append(unpack_frame(parts[table]))
        found, remarks = json.loads(parts["remarks"])
        analyses |= {name: found} if found else {}
        warnings += map(Message.from_json, remarks)
    joined = {table: pd.concat(pieces, ignore_index=True) for table, pieces in frames.items()}
    return Traded(joined, analyses, warnings)


def _tables(tests: Mapping[str, Backtest]) -> dict[str, pd.DataFrame]:
    orders = order_table({name: test.next_orders for name, test in tests.items()})
    return tables_of({name: test.records for name, test in tests.items()}) | {"next_orders": orders}


def _in_json_types(value: Any) -> Any:
    """An analyzer's nested results as JSON can hold them."""
    if isinstance(value, Mapping):
        return {str(key): _in_json_types(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_in_json_types(item) for item in value]
    if isinstance(value, float):
        return float(value) if np.isfinite(value) else None
    return value if value is None or isinstance(value, int | str) else str(value)
