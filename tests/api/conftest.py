import pytest

from tests.api.logs import scored_log


@pytest.fixture(scope="module")
def log():
    return scored_log()
