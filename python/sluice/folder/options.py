"""What `sluice pack` and `sluice transfer` take alike."""

import argparse
import re

from sluice.errors import UsageError
from sluice.folder.faults import explained
from sluice.folder.formats import find_variables
from sluice.folder.modes import Rule
from sluice.folder.survey import Survey


def parse_size(text: str) -> int:
    found = re.fullmatch(r"\s*(\d+(?:\.\d+)?)\s*([kmg]?)(?:i?b)?\s*", text.lower())
    if not found:
        raise argparse.ArgumentTypeError(f"{text!r} is not a size, such as 64M or 2G")
    return int(float(found[1]) * (1 << {"": 0, "k": 10, "m": 20, "g": 30}[found[2]]))


def add_coding_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--mode", default="lossless", help="Such as rel:1e-3; by default lossless.")
    parser.add_argument(
        "--mode-for",
        action="append",
        default=[],
        metavar="PATTERN=MODE",
        help="A mode for the variables, files or FILE:VARIABLE that match. The last one wins.",
    )
    parser.add_argument("--codec", default="auto", help="By default the smallest, multilevel.")


def require_match(rule: Rule, found: Survey) -> None:
    """A mistyped name would leave its variable to the default mode, which may be coarser."""
    if any(rule.matches(file.name) for file in found.files):
        return
    for file in found.files:
        with explained("read", found.root / file.name):
            variables = find_variables(found.root / file.name)
        if any(rule.matches(file.name, variable.name) for variable in variables):
            return
    raise UsageError(f"{rule.pattern!r} matches no file and no floating-point variable")
