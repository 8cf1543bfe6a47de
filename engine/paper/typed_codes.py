"""The instrument that a user means by a code, as typed or as a broker's file has it."""

import datetime as dt

from ...data import Market, Source
from ...data.exchange.codes import normal_code, share_code
from ...data.exchange.contracts import stored_code
from ..accounting.fill_checks import is_contract
from ..setup.experiment import Experiment


def instrument_code(
    text: str, experiment: Experiment, strategy: str, market: Market, day: dt.date
) -> str:
    """A bare `000001` is the Shenzhen share, if there is one and the index is not traded."""
    if text in experiment.config.portfolios:
        return text
    code, share = normal_code(text) or text, share_code(text) or text
    if is_contract(contract := stored_code(code, day), experiment.rules):
        return contract
    is_traded = code in experiment.strategies[strategy].plan.instruments()
    return share if market.has(Source("spot", share)) and not is_traded else code
