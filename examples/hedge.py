import basisline as bl

market = bl.synthetic_market()  # or bl.Store("store").market()
strategies = {"hedge": {"holding": "H00300"}, "hold": {"holding": "H00300"}}
config = bl.Config(spot="000300", product="IF", forecast_from="2022-01-01", strategies=strategies)
result = bl.run(config, market)  # result.forecasts, .fills and .equity are DataFrames
result.tearsheet("runs/hedge")
