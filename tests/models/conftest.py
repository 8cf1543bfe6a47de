import pytest

from basisline.models.validation import EarlyStopping


@pytest.fixture
def always_trusted(monkeypatch):
    """Every network is kept at its last step, and not shrunk."""
    shrinkage = EarlyStopping.shrinkage.fget
    monkeypatch.setattr(EarlyStopping, "is_best", lambda *_: True)
    monkeypatch.setattr(EarlyStopping, "shrinkage", property(lambda self: shrinkage(self) ** 0))
