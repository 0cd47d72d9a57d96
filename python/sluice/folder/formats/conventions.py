"""What attributes say of an array, by the CF conventions, in netCDF and HDF5 alike."""

import math
import struct
from collections.abc import Iterable, Mapping

from sluice._library import MOST_FILLS
from sluice.folder.formats.variable import Variable

Attributes = Mapping[str, str | tuple[float, ...]]

_NAMING_COORDINATES = ("coordinates", "bounds", "climatology", "node_coordinates")
_MARKING_COORDINATES = ("axis", "_CoordinateAxisType")
_FILLS = ("_FillValue", "missing_value")
_TELLING = {"CLASS": {"DIMENSION_SCALE"}, "standard_name": {"latitude", "longitude", "time"}}
_PACKING = {"f16": "e", "f32": "f", "f64": "d"}

ATTRIBUTES = frozenset((*_NAMING_COORDINATES, *_MARKING_COORDINATES, *_FILLS, *_TELLING))


def coordinates_named_in(all_attributes: Iterable[Attributes]) -> set[str]:
    """Without their groups: to keep a namesake exact too costs only bytes."""
    texts = (each.get(key) for each in all_attributes for key in _NAMING_COORDINATES)
    words = (text.replace(",", " ").split() for text in texts if isinstance(text, str))
    return {word.rpartition("/")[2] for each in words for word in each}


def annotated(variable: Variable, attributes: Attributes, coordinates: set[str]) -> Variable:
    """Adds the declared fill values to the variable's own, and says whether it must stay exact."""
    declared = [value for key in _FILLS for value in _numbers(attributes.get(key, ()))]
    stored = (_as_stored(value, variable.type) for value in (*declared, *variable.fills))
    fills = tuple(dict.fromkeys(value for value in stored if math.isfinite(value)))
    exact = (
        variable.name.rpartition("/")[2] in coordinates
        or any(key in attributes for key in _MARKING_COORDINATES)
        or any(attributes.get(key) in words for key, words in _TELLING.items())
        or len(fills) > MOST_FILLS
    )
    return variable._replace(fills=fills[:MOST_FILLS], exact=variable.exact or exact)


def _numbers(attribute: str | tuple[float, ...]) -> tuple[float, ...]:
    try:
        return (float(attribute),) if isinstance(attribute, str) else attribute
    except ValueError:
        return ()


def _as_stored(value: float, kind: str) -> float:
    """An attribute may be a double where the values are floats."""
    try:
        return float(struct.unpack(_PACKING[kind], struct.pack(_PACKING[kind], value))[0])
    except OverflowError:
        return math.inf
