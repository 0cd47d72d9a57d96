"""What packing needs to know of the values themselves. NumPy is loaded only if it is needed."""

import math
from collections.abc import Iterable
from typing import Any

from sluice.folder.formats import Variable


def _is_standard_fill(value: Any) -> Any:
    return (value == -999) | (value == -9999) | (abs(value) == 1e10) | (abs(value) >= 1e20)


def own_fills(variable: Variable) -> tuple[float, ...]:
    """Those that replace the standard fill values; none if these cover them."""
    return () if all(map(_is_standard_fill, variable.fills)) else variable.fills


def swap_bytes(data: memoryview, width: int) -> None:
    import numpy as np

    np.frombuffer(data, f"u{width}").byteswap(inplace=True)


def _nearest(fills: Iterable[float], kind: str) -> Any:
    """Fill values as an array of this type holds them."""
    import numpy as np

    if kind != "bf16":
        return np.array(fills).astype(f"f{int(kind[1:]) // 8}")
    bits = np.array(fills, "f4").view("u4")
    return ((bits + 0x7FFF + (bits >> 16 & 1)) & 0xFFFF0000).astype("u4").view("f4")


def extremes_of(variable: Variable, pieces: Iterable[memoryview]) -> tuple[float, float]:
    """The least and greatest finite value that is no fill value. The pieces are little-endian."""
    import numpy as np

    own = own_fills(variable)

    def counts(values: Any) -> Any:
        ordinary = np.isfinite(values) if own else np.abs(values) < np.float64(1e20).astype(wide)
        for fill in fills:
            ordinary &= values != fill
        return ordinary

    wide = "f8" if variable.type == "f64" else "f4"
    low, high = math.inf, -math.inf
    with np.errstate(all="ignore"):
        fills = _nearest(own or (-999, -9999, 1e10, -1e10, 1e20, -1e20), variable.type)
        for piece in pieces:
            if variable.type == "bf16":
                values = (np.frombuffer(piece, "<u2").astype("u4") << 16).view("f4")
            else:
                values = np.frombuffer(piece, f"<f{variable.itemsize}").astype(wide, copy=False)
            ends = np.array([values.min(), values.max()])
            if not counts(ends).all():
                ends = values[counts(values)]
            if ends.size:
                low, high = min(low, float(ends.min())), max(high, float(ends.max()))
    return low, high
