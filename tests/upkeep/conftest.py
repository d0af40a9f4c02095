import pytest

from tests.upkeep.days import Days


@pytest.fixture(params=["parquet", "sqlite"])
def storage(request):
    return request.param


@pytest.fixture
def empty_site(tmp_path, storage):
    with Days(tmp_path, storage) as site:
        yield site


@pytest.fixture
def site(empty_site):
    """Twelve days with a recall of 0.9, of which the first eight are final."""
    return empty_site.fill(range(12))
