"""Arrays without a header, whose name gives their type and shape."""

from pathlib import Path
from typing import BinaryIO

from sluice.folder.formats.variable import Variable


def variables(path: Path, file: BinaryIO, size: int) -> list[Variable]:
    kind = path.suffix[1:].lower()
    if kind not in ("f16", "bf16", "f32", "f64"):
        return []
    return [Variable(path.stem, kind, (size // (int(kind[-2:]) // 8),))]
