"""Sluice from Python: error-bounded compression of arrays, Zarr stores and HDF5 datasets."""

import importlib
from typing import TYPE_CHECKING, Any

from sluice._library import Context, version
from sluice.errors import DamagedError, SluiceError, UnsupportedError, UsageError

if TYPE_CHECKING:
    from sluice.arrays import compress, decompress
    from sluice.prediction import Prediction, predict

__all__ = [
    "Context",
    "DamagedError",
    "Prediction",
    "SluiceError",
    "UnsupportedError",
    "UsageError",
    "compress",
    "decompress",
    "predict",
    "version",
]

# Loaded at first use, since importing NumPy takes longer than many commands do.
_MODULE_OF = {
    "compress": "arrays",
    "decompress": "arrays",
    "predict": "prediction",
    "Prediction": "prediction",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name == "__version__":
            return version()
        if name in ("codec", "hdf5", "zarr3"):
            return importlib.import_module(f"sluice.{name}")
        if name not in _MODULE_OF:
            raise AttributeError(f"module 'sluice' has no attribute {name!r}")
        return getattr(importlib.import_module(f"sluice.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return __all__
