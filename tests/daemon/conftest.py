import logging

import pytest

from tests.daemon.site import Site


@pytest.fixture
def site(tmp_path):
    """Ten days with a recall of 0.9, of which the first six are final."""
    return Site(tmp_path).fill(range(-10, 0))


@pytest.fixture(autouse=True)
def own_log_handlers():
    """The daemon takes over the root logger."""
    handlers = logging.root.handlers[:]
    yield
    logging.root.handlers = handlers
    logging.captureWarnings(False)
