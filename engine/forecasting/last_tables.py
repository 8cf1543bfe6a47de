"""A run's forecast tables, kept whole, so that a change to a strategy walks no model again."""

import json
from collections.abc import Callable, Mapping
from dataclasses import replace

from ...data import Market, Message
from ...models import Forecaster
from ..cache import Cache, hash_of, pack_frame, pack_parts, unpack_frame, unpack_parts
from ..code.versions import is_keepable
from .forecast_table import ModelTables
from .walk_forward import model_version, stages_of


def last_or_made(
    models: Mapping[str, Forecaster],
    market: Market,
    terms: object,
    cache: Cache,
    make: Callable[[Market], ModelTables],
) -> ModelTables:
    """`terms` stands for all that `make` depends on, besides the models and the market.

    The tables are large, so the next ones under the same names take their place.
    """
    if not is_keepable(*(stage for model in models.values() for stage in stages_of(model))):
        return make(market)
    spots = [model.target.spot for model in models.values()]
    # With no shelf, `make` can read nothing that the digest leaves out.
    market = replace(market, lazy=None)
    versions = [model_version(model) for model in models.values()]
    place = hash_of("tables", [*models], spots)
    cache_key = hash_of(terms, versions, sorted(market.series), market.digest()).encode()
    if (kept := cache.get([place]).get(place, b"")).startswith(cache_key):
        return _unpacked(kept.removeprefix(cache_key))
    tables = make(market)
    cache.put({place: cache_key + _packed(tables)})
    return tables


def _packed(tables: ModelTables) -> bytes:
    parts = {
        "forecasts": pack_frame(tables.forecasts),
        "details": pack_frame(tables.details),
        "notes": json.dumps([note.to_json() for note in tables.notes]).encode(),
    }
    return pack_parts(parts)


def _unpacked(content: bytes) -> ModelTables:
    parts = unpack_parts(content)
    notes = [*map(Message.from_json, json.loads(parts["notes"]))]
    return ModelTables(unpack_frame(parts["forecasts"]), unpack_frame(parts["details"]), notes)
