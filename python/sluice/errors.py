"""What Sluice raises. The command exits with 2 for a UsageError, and with 1 for the others."""

import importlib
from types import ModuleType


class SluiceError(Exception):
    """Any failure that Sluice can explain."""


class UsageError(SluiceError, ValueError):
    """A wrong call, such as a malformed mode or an array that cannot be stored."""


class DamagedError(SluiceError):
    """Stored data is cut short, changed, or not Sluice's."""


class UnsupportedError(SluiceError):
    """This build, or this release, lacks what is needed."""


def require(module: str, purpose: str, package: str | None = None) -> ModuleType:
    """Imports an optional dependency, or says what needs it and how to get it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        package = package or module.partition(".")[0]
        raise UnsupportedError(
            f"{purpose} needs the Python package {package} ({error}); run: pip install {package}"
        ) from error
