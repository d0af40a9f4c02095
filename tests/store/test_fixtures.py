"""States as earlier releases wrote them. If one stops opening, a change to the format lacks its migration."""

import gzip

import pytest

from monitor.store import read_state, schema
from monitor.store.writer import Writer
from tests.store.make_fixture import FIXTURES, correct, fixture_site


@pytest.mark.parametrize("revision", sorted({schema.REVISION} | {file.name[:4] for file in FIXTURES.iterdir()}))
def test_a_stored_state_opens_whole(tmp_path, revision):
    site = correct(fixture_site(tmp_path))
    (tmp_path / "state").mkdir()
    (tmp_path / "state/state.sqlite").write_bytes(gzip.decompress((FIXTURES / f"{revision}.sqlite.gz").read_bytes()))
    Writer(site.config.state).close()

    stored, fresh = site.stored(), site.evaluated()
    assert [entry["version"] for entry in stored] == [None, "eu", "us"]
    for ours, theirs in zip(stored, fresh, strict=True):
        assert ours["windows"] == [theirs["windows"][0] | {"kept": True}, *theirs["windows"][1:]]
        assert (ours["baseline"], ours["checks"]) == (theirs["baseline"], theirs["checks"])
    assert {event.kind for event in site.events()} >= {"config", "raised", "revised"}
    [archived] = read_state(site.config, archived=True)["m"].archived
    assert archived.record.summaries.totals().rows.sum() == 1600
