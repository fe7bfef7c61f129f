import pytest

import loopback
import tiny_model


def pytest_collection_modifyitems(items):
    if not loopback.isolated():
        pytest.exit("these tests start Ray, so run them with `make test-verl`", returncode=2)


@pytest.fixture(scope="session")
def untrained(tmp_path_factory):
    return tiny_model.save(tmp_path_factory.mktemp("untrained"))
