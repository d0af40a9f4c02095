"""Tells a change of unit from the numbers themselves.

A mild winter day in Celsius could be a cold one in Fahrenheit. But measurements repeat their exact values, so if
today's are all new, and turn into known ones when they are converted back, the unit has changed.
"""

from dataclasses import dataclass

import numpy as np

from monitor.tables import Bools, Floats

_TOLERANCE = 3e-6  # a few steps of a 32-bit float
_FEWEST_MATCHES = 4


@dataclass(frozen=True)
class Conversion:
    words: str
    factor: float
    offset: float = 0.0


def _both_ways(old: str, new: str, factor: float, offset: float = 0.0) -> list[Conversion]:
    return [
        Conversion(f"converted from {old} to {new}", factor, offset),
        Conversion(f"converted from {new} to {old}", 1 / factor, -offset / factor),
    ]


# Powers of ten are left out. They match round numbers by chance, and LARGER and SMALLER catch them anyway.
_CONVERSIONS = [
    *_both_ways("Celsius", "Fahrenheit", 1.8, 32),
    *_both_ways("Celsius", "kelvin", 1, 273.15),
    *_both_ways("kelvin", "Fahrenheit", 1.8, -459.67),
    *(one for mile in (1.609344, 1.60934, 1.609, 1.61, 1.6) for one in _both_ways("miles", "kilometres", mile)),
    *_both_ways("knots", "km/h", 1.852),
    *_both_ways("mph", "m/s", 0.44704),
    *_both_ways("m/s", "km/h", 3.6),
    *_both_ways("feet", "metres", 0.3048),
    *_both_ways("inches", "centimetres", 2.54),
    *_both_ways("inches", "millimetres", 25.4),
    *_both_ways("pounds", "kilograms", 0.45359237),
]
_FACTORS = np.array([[one.factor] for one in _CONVERSIONS])
_OFFSETS = np.array([[one.offset] for one in _CONVERSIONS])


def is_among(values: Floats, known: Floats) -> Bools:
    """`known` is ascending."""
    slack = _TOLERANCE * np.abs(values)
    return known.searchsorted(values + slack, "right") > known.searchsorted(values - slack)


def conversion_of(values: Floats, known: Floats) -> Conversion | None:
    """The conversion that turns `known` numbers into these distinct `values`, if there is one."""
    unknown = values[(values != 0) & ~is_among(values, known)]
    if (unknown == unknown.round()).all():  # whole numbers match by chance, and a real conversion rarely gives them
        return None
    matches = is_among((unknown - _OFFSETS) / _FACTORS, known).sum(axis=1)
    enough = max(_FEWEST_MATCHES, len(unknown) / 2, len(values) / 3)
    return _CONVERSIONS[matches.argmax()] if matches.max() >= enough else None
