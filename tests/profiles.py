"""Comparing the profiles of inputs."""

import numpy as np

from monitor.stats.profiles import Profiles


def profiles_in(result):
    return result.versions[0].profiles


def shares_of(profiles, category):
    return ((profiles.categories == category) * profiles.category_rows).sum(axis=1) / profiles.rows


def assert_same_profiles(found, expected):
    assert list(found) == list(expected)
    for name in found:
        assert found[name].start.tolist() == expected[name].start.tolist(), name
        for field, both in vars(Profiles.concat([found[name], expected[name]])).items():
            np.testing.assert_array_equal(*np.split(both, 2), f"{name}: {field}")
