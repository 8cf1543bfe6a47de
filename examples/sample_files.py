"""Writes made-up market data as CSV files in `sample/`, to practise importing and ranking."""

from pathlib import Path

from basisline.data import Synthetic, synthetic_tables
from basisline.data.market.synthetic_universe import synthetic_spells

settings = Synthetic(start="2019-01-01", members=100, member_signal=0.2)
tables = synthetic_tables(settings)
del tables["options"]

Path("sample/market").mkdir(parents=True, exist_ok=True)
for name, rows in tables.items():
    rows.to_csv(f"sample/market/{name}.csv", index=False)
days = tables["rates"]["date"].to_numpy("datetime64[D]")
synthetic_spells(days, settings.members).to_csv("sample/members.csv", index=False)
