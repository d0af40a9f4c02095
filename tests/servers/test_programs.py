import pytest

from tests.servers import require


@pytest.mark.parametrize(("required", "outcome"), [("", pytest.skip.Exception), ("1", pytest.fail.Exception)])
def test_a_missing_program_skips_unless_servers_are_required(monkeypatch, required, outcome):
    monkeypatch.setenv("RECALLWATCH_REQUIRE_SERVERS", required)
    with pytest.raises(BaseException, match=r"no-such-program is not installed.*\.ci/install") as raised:
        require("no-such-program")
    assert raised.type is outcome
