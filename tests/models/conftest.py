import numpy as np
import pytest

from basisline.models.validation import EarlyStopping


@pytest.fixture
def always_trusted(monkeypatch):
    """Every network is kept at its last step, and trusted in full."""
    trust = EarlyStopping.trust.fget
    monkeypatch.setattr(EarlyStopping, "prefers", lambda *_: True)
    monkeypatch.setattr(EarlyStopping, "trust", property(lambda own: np.ones_like(trust(own))))
