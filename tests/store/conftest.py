import pytest


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.servers)])
def state(request, tmp_path):
    """The `state` of a config, with nothing in it yet."""
    if request.param == "sqlite":
        return str(tmp_path / "my state?#%")
    server = request.getfixturevalue("postgresql")
    return server.url_of(server.new_database())
