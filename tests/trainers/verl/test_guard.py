"""The guard, against Ray's own code. `requests.get` is a stub, so no request leaves."""

import os
from types import SimpleNamespace

import pytest
import ray
import requests
from ray._common.usage import usage_lib
from ray._private import services

from gym_core import InputError
from gym_core_verl import launcher


@pytest.fixture
def start_up(monkeypatch, tmp_path):
    """What Ray does at start-up that may reach outside, with each attempt listed."""
    attempts = []

    def get(url, **options):
        attempts.append(url)
        return SimpleNamespace(status_code=404)

    def run(*args, **options):
        usage_lib.get_cluster_config_to_report(os.path.expanduser("~/ray_bootstrap_config.yaml"))  # noqa: PTH111
        services.get_node_ip_address()
        if usage_lib.usage_stats_enabled():
            attempts.append("usage report")
        return attempts

    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr(requests, "get", get)
    monkeypatch.setattr(services, "node_ip_address_from_perspective", attempts.append)
    monkeypatch.setattr(ray, "init", run)
    return attempts


def test_without_the_guard_ray_would_reach_outside(start_up):
    ray.init()
    assert len(start_up) == 5
    assert sum("meta" in str(attempt) for attempt in start_up) == 3


def test_under_the_launcher_it_does_not_and_the_environment_comes_back(start_up):
    before = dict(os.environ)
    with launcher.local_ray({}):
        assert start_up == []
    assert dict(os.environ) == before


def test_a_ray_whose_source_was_not_read_is_not_started(start_up, monkeypatch):
    monkeypatch.setattr(ray, "__version__", "2.62.0")
    with pytest.raises(InputError, match=r"2\.62\.0 is installed"), launcher.local_ray({}):
        pass
    assert start_up == []
