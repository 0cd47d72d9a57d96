"""The subcommands of `sluice` that are written in Python.

Each is a module with `add_arguments(parser)` and `run(arguments)`. The dict that `run` returns is
printed as text, or with --json as one object; an MPI rank with nothing to say returns None. A
module may word the text itself, with `describe(result)`.
"""

import argparse
import importlib
import json
import os
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

from sluice._library import library_folder
from sluice.errors import SluiceError, UsageError

_COMMANDS = {
    "pack": ("sluice.folder.pack", "Pack a folder of files into archives."),
    "unpack": ("sluice.folder.unpack", "Give back a packed folder."),
    "transfer": ("sluice.transfer.command", "Pack, move and unpack a folder between sites."),
    "plot-prediction": ("sluice.prediction_plot", "Draw for `sluice predict --plot`."),
}
_FAILURE, _WRONG_CALL, _INTERRUPTED = 1, 2, 130


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}; see --help")


def _as_text(result: dict[str, Any]) -> str:
    def words(value: object) -> str:
        if isinstance(value, list):
            return ", ".join(map(words, value))
        return f"{value:.4g}" if isinstance(value, float) else str(value)

    width = max(map(len, result), default=0)
    return "\n".join(f"{key:<{width}}  {words(value)}" for key, value in result.items())


def _run(name: str, words: list[str]) -> None:
    module_name, summary = _COMMANDS[name]
    module = importlib.import_module(module_name)
    parser = _Parser(prog=f"sluice {name}", description=summary, allow_abbrev=False)
    parser.add_argument("--json", action="store_true", help="Print one JSON object.")
    module.add_arguments(parser)
    arguments = parser.parse_args(words)
    result = module.run(arguments)
    if result is not None:
        text = (
            json.dumps(result) if arguments.json else getattr(module, "describe", _as_text)(result)
        )
        # A file's name need not be valid in the terminal's encoding.
        encoding = sys.stdout.encoding
        print(text.encode(encoding, "backslashreplace").decode(encoding), flush=True)


def _run_compiled(words: list[str]) -> NoReturn:
    libraries = library_folder()
    for prefix in libraries.parents[:2]:
        command = prefix / "bin" / "sluice"
        if command.exists():
            os.environ["_SLUICE_PYTHON"] = sys.executable
            os.execv(command, ["sluice", *words])
    raise UsageError(f"expected one of {', '.join(_COMMANDS)}; the other commands are not built")


def _complain(status: int, message: object) -> int:
    print(f"sluice: {message}", file=sys.stderr)
    return status


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    name = next((word for word in words if word != "--json"), "")
    try:
        if name not in _COMMANDS:
            _run_compiled(words)
        words.remove(name)
        _run(name, words)
    except UsageError as error:
        return _complain(_WRONG_CALL, error)
    except (SluiceError, OSError) as error:
        return _complain(_FAILURE, error)
    except ModuleNotFoundError as error:
        return _complain(_FAILURE, f"{name} needs the module {error.name} in {sys.executable}")
    except MemoryError:
        return _complain(_FAILURE, "out of memory")
    except KeyboardInterrupt:
        return _complain(_INTERRUPTED, "interrupted")
    return 0
