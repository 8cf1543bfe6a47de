from basisline.data import synthetic_market
from basisline.engine import Config, run
from basisline.reports import tearsheet

market = synthetic_market()  # or Store("store").market()
strategies = {"hedge": {"holding": "H00300"}, "hold": {"holding": "H00300"}}
config = Config(spot="000300", product="IF", forecast_from="2022-01-01", strategies=strategies)
result = run(config, market)  # result.forecasts, .fills and .equity are DataFrames
tearsheet(result, "runs/quick-start")  # as a cell's last line, it shows inline
