"""A test that fits `only` some systems is not collected for the others, so a skip always means a missing server."""


def pytest_collection_modifyitems(items):
    def fits(item):
        names = getattr(getattr(item, "function", None), "only", None)
        return names is None or item.callspec.params["system"] in names

    items[:] = filter(fits, items)
