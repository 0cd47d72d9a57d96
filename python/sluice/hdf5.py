"""Sluice's filter for h5py. Importing this module registers the plugin, which readers need too."""

import os
from pathlib import Path
from typing import TypedDict

from sluice._chunks import filter_values
from sluice._library import Fill, library_folder
from sluice.errors import UnsupportedError, require

FILTER = 45100


class Options(TypedDict):
    compression: int
    compression_opts: tuple[int, ...]


def options(mode: str = "lossless", *, codec: str = "auto", fill: Fill = None) -> Options:
    """Keywords for h5py, as in file.create_dataset("t", data=t, **options("abs:0.01"))."""
    return {"compression": FILTER, "compression_opts": filter_values(mode, codec, fill)}


def plugin_folder() -> Path:
    """What other programs need as HDF5_PLUGIN_PATH."""
    folder = library_folder() / "hdf5" / "plugin"
    if not (folder / "libsluice_hdf5_filter.so").exists():
        raise UnsupportedError(
            "Sluice was built without its HDF5 filter; install HDF5's headers and build it again"
        )
    return folder


# At the front, since some releases of HDF5 end their search at a folder that does not exist.
require("h5py", "sluice.hdf5").h5pl.prepend(os.fsencode(plugin_folder()))
