import backtrader as bt


class FollowTheForecast(bt.Strategy):
    """Long the first feed when the second, a forecast, is above its last close; else short."""

    params = (("share", 0.5),)

    def next(self) -> None:
        forecast = self.data1
        if forecast.forecast[0] > forecast.last[0] and self.position.size <= 0:
            self.order_target_percent(target=self.p.share)
        elif forecast.forecast[0] < forecast.last[0] and self.position.size >= 0:
            self.order_target_percent(target=-self.p.share)
