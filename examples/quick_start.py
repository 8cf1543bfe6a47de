import basisline as bl

result = bl.run("sp500-signal")  # or bl.run(prices), for a DataFrame of your own
print(result.summary().round(3).to_string())  # a row for each strategy
print(result.signals())  # the next session's forecasts and target positions
result.tearsheet("runs/spx")  # writes runs/spx/report.html
