import pytest

from gym_core.endpoint import client


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(client, "_FIRST_PAUSE", 0.001)
    monkeypatch.delenv("GYM_CORE_API_KEY", raising=False)
