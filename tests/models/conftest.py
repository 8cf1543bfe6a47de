import numpy as np
import pytest

from basisline.models.validation import Referee


@pytest.fixture
def always_trusted(monkeypatch):
    """Every network is kept at its last step, and trusted in full."""
    trust = Referee.trust.fget
    monkeypatch.setattr(Referee, "prefers", lambda *_: True)
    monkeypatch.setattr(Referee, "trust", property(lambda own: np.ones_like(trust(own))))
