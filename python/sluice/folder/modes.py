"""Which mode each variable gets."""

import sys
from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import NamedTuple

from sluice._library import Context
from sluice.errors import UsageError
from sluice.folder.formats import Variable

LOSSLESS = "lossless"


def _clean(mode: str) -> str:
    Context(mode)  # refuses a malformed one
    words = "".join(mode.lower().split())
    return LOSSLESS if words == "off" else words


def _names(name: str) -> tuple[str, str]:
    return name.lstrip("/"), name.rpartition("/")[2]


class Rule(NamedTuple):
    """A mode for what `pattern` matches: a file, a variable, or FILE:VARIABLE."""

    pattern: str
    mode: str

    def matches(self, file: str, variable: str | None = None) -> bool:
        names = list(_names(file))
        if variable is not None:
            inner = (variable, *_names(variable))
            names += [*inner, *(f"{outer}:{each}" for outer in names for each in inner)]
        return self.pattern in names or any(fnmatchcase(name, self.pattern) for name in names)


@dataclass(frozen=True)
class Modes:
    """The last rule that matches wins over `default`."""

    default: str = LOSSLESS
    rules: tuple[Rule, ...] = ()
    codec: str = "multilevel"

    @staticmethod
    def parse(default: str = LOSSLESS, rules: Iterable[str] = (), codec: str = "auto") -> "Modes":
        """Takes what users type; a rule is PATTERN=MODE."""
        parsed = []
        for rule in rules:
            pattern, _, mode = rule.rpartition("=")
            if not pattern.strip():
                raise UsageError(f"{rule!r} is not PATTERN=MODE, such as 'temp*=abs:0.01'")
            parsed.append(Rule(pattern.strip(), _clean(mode)))
        Context(codec=codec)
        codec = codec.strip().lower()
        return Modes(_clean(default), tuple(parsed), "multilevel" if codec == "auto" else codec)

    def of(self, file: str, variable: Variable) -> str:
        if variable.exact:
            return LOSSLESS
        for rule in reversed(self.rules):
            if rule.matches(file, variable.name):
                return rule.mode
        return self.default


def made_absolute(mode: str, spread: float) -> str:
    """`mode`, with its `rel` turned into the `abs` that it means for values of this range."""
    limits = dict(limit.split(":") for limit in mode.split(","))
    # The factor outweighs the roundings of the range and of the product.
    bound = float(limits.pop("rel")) * min(spread, sys.float_info.max) * (1 - 2**-50)
    bound = min(bound, float(limits.get("abs", sys.float_info.max)))
    if not bound >= sys.float_info.min:
        return LOSSLESS
    limits["abs"] = repr(bound)
    return ",".join(f"{word}:{limit}" for word, limit in limits.items())
