"""The routine, through months of mishaps, against a broker and a bank of independent code."""

import pytest
from desk_months import play_month


@pytest.mark.parametrize("seed", [2, 5, 997])
def test_each_evening_is_refused_with_cause_or_equals_the_desk_and_is_hedged(seed, tmp_path):
    seen = play_month(seed, tmp_path)
    assert seen["evenings checked"] >= 12 and seen["fund trades"] and seen["orders"]
