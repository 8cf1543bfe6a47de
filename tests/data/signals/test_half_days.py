import numpy as np
import pytest

from basisline.data.exchange.calendar import CalendarSettings
from basisline.data.signals.inputs import _first_known


@pytest.mark.parametrize(
    ("published", "known"),
    [
        ("2023-11-24T12:59", "2023-11-24"),
        ("2023-11-24T14:00", "2023-11-27"),
        ("2023-11-22T14:00", "2023-11-22"),
    ],
)
def test_a_value_after_new_yorks_early_close_waits_for_the_next_session(published, known):
    """The day after Thanksgiving closes at 13:00."""
    calendar = CalendarSettings(name="XNYS").build()
    (place,) = _first_known(np.array([published], "datetime64[m]"), 0, calendar)
    assert str(calendar.sessions[place]) == known
