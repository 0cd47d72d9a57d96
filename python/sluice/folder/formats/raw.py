"""Arrays without a header, whose name gives their type and shape, as for `sluice compress`."""

import math
import re
from pathlib import Path
from typing import BinaryIO

from sluice.folder.formats.variable import MOST_DIMENSIONS, WIDTHS, MalformedError, Variable

_TYPES = {
    ".f16": "f16",
    ".float16": "f16",
    ".bf16": "bf16",
    ".bfloat16": "bf16",
    ".f32": "f32",
    ".float32": "f32",
    ".f64": "f64",
    ".float64": "f64",
    ".d64": "f64",
}
_SHAPE = re.compile(r"(?:^|[._-])([0-9]{1,18}(?:x[0-9]{1,18})+)(?=[._-]|$)", re.IGNORECASE)


def variables(path: Path, file: BinaryIO, size: int) -> list[Variable]:
    found = variable(path.name, size)
    return [found] if found else []


def variable(file_name: str, size: int) -> Variable | None:
    """Named as the file without its shape and extension."""
    name, dot, extension = file_name.rpartition(".")
    kind = _TYPES.get(dot + extension.lower())
    if kind is None or not name:
        return None
    count, rest = divmod(size, WIDTHS[kind])
    if rest:
        raise MalformedError
    for found in list(_SHAPE.finditer(name))[-1:] if "x" in name.lower() else ():
        shape = tuple(map(int, found[1].lower().split("x")))
        name = name[: found.start()] + name[found.end() :] or name
        if math.prod(shape) == count and len(shape) <= MOST_DIMENSIONS:
            return Variable(name, kind, shape)
    return Variable(name, kind, (count,))
