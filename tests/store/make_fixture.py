"""Writes the fixture of the present state and row store. Run it once per migration, and keep the earlier fixtures.

python -m tests.store.make_fixture
"""

import contextlib
import gzip
import tempfile
import zipfile
from pathlib import Path

import yaml

from monitor.config import config_from
from monitor.daemon.once import run_once
from monitor.store import revisions
from monitor.windows import DAY
from tests.builders import START
from tests.daemon.site import MODEL, Site

FIXTURES = Path(__file__).with_name("fixtures")
SETTINGS = {
    "predictions": MODEL["predictions"] | {"version": "region"},
    "inputs": ["region", "score"],
    "baseline": {"from": "2025-12-24T06:00:00", "to": "2025-12-26"},
}


def fixture_site(folder):
    site = Site(folder)
    site.now = site.today = START
    site.configure(**SETTINGS)
    return site.fill(range(-8, -5)).fill(range(-5, 0), recall=0.3)


def correct(site):
    site.label(-7, slice(0, 10), flip=True, delay=DAY)
    return site


def main():
    def run():
        config = config_from(yaml.safe_load(site.path.read_text()), Path())  # so that the paths in it are relative
        run_once(config, config.models.values(), clock=lambda: site.now)

    with tempfile.TemporaryDirectory() as name, contextlib.chdir(name):
        site = fixture_site(Path(name))
        site.configure(window="2d")
        run()
        site.configure(**SETTINGS)
        run()
        correct(site)
        Path("predictions/day-8.parquet").unlink()
        run()
        state = Path("state/state.sqlite").read_bytes()
        with zipfile.ZipFile(FIXTURES / f"{revisions.REVISION}.rows.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            for file in sorted(Path("state/rows").rglob("*.parquet")):
                archive.write(file, file.relative_to("state/rows"))
    (FIXTURES / f"{revisions.REVISION}.sqlite.gz").write_bytes(gzip.compress(state, mtime=0))


if __name__ == "__main__":
    main()
