"""The sections of scripts/figures on the huffman codec."""

import importlib
import json
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import jobs
from sections import Rows, UnavailableError, section

Figures = dict[str, float]


def table(corpus: Path, measure: Callable[[Path], Figures]) -> Rows:
    columns: dict[str, list[float]] = {}
    for path in sorted([*corpus.glob("*.f32"), *corpus.glob("*.f64")]):
        row = measure(path)
        for name, value in row.items():
            columns.setdefault(name, []).append(value)
        yield {"Array": f"`{path.name}`"} | {name: f"{value:.2f}" for name, value in row.items()}
    means = {name: f"**{geometric_mean(values):.2f}**" for name, values in columns.items()}
    yield {"Array": "**Geometric mean**"} | means


def shape_of(path: Path) -> list[int]:
    return [int(length) for length in path.suffixes[-2][1:].split("x")]


def bench(path: Path, mode: str, shape: list[int]) -> Figures:
    options = ["--json", "--codec", "huffman", "--mode", mode, "--type", path.suffix[1:]]
    options += ["--shape", "x".join(map(str, shape))]
    result: Figures = json.loads(jobs.run([jobs.BIN / "sluice", "bench", *options, path]))
    return result


def seconds(work: Callable[[], Any]) -> Iterator[float]:
    for _ in range(3):
        start = time.perf_counter()
        work()
        yield time.perf_counter() - start


def sz3(path: Path, relative: float) -> Figures:
    """SZ3 is told the shape, and a bound that leaves fill values out of the range."""
    try:
        numpy, pysz = map(importlib.import_module, ("numpy", "pysz"))
    except ImportError as error:
        raise UnavailableError(f"Python has no module {error.name}") from error
    values = numpy.fromfile(path, f"float{path.suffix[2:]}").reshape(shape_of(path))
    present = values[(abs(values) < 1e10) & (values != -999) & (values != -9999)]
    config = pysz.szConfig()
    config.errorBoundMode = pysz.szErrorBoundMode.ABS
    config.absErrorBound = relative * (float(present.max()) - float(present.min()))
    packed, ratio = pysz.sz.compress(values, config)
    encode = min(seconds(lambda: pysz.sz.compress(values, config)))
    decode = min(seconds(lambda: pysz.sz.decompress(packed, values.dtype, values.shape)))
    size = values.nbytes / 1e9
    return {"ratio": ratio, "encode_gbs": size / encode, "decode_gbs": size / decode}


def beside_sz3(path: Path, relative: float) -> Figures:
    peer = sz3(path, relative)
    given = bench(path, f"rel:{relative}", shape_of(path))
    flat = bench(path, f"rel:{relative}", [path.stat().st_size * 8 // int(path.suffix[2:])])
    return {
        "Ratio": given["ratio"],
        "SZ3's": peer["ratio"],
        "Ratio / SZ3's": given["ratio"] / peer["ratio"],
        "Shape detected / given": flat["ratio"] / given["ratio"],
        "Encode, GB/s": given["encode_gbs"],
        "Encode / SZ3's": given["encode_gbs"] / peer["encode_gbs"],
        "Decode, GB/s": given["decode_gbs"],
        "Decode / SZ3's": given["decode_gbs"] / peer["decode_gbs"],
    }


def books(path: Path) -> Figures:
    found = json.loads(jobs.run([jobs.BIN / "huffman-books", path, path.suffix[1:], "1e-4"]))
    return {
        "Size / a book for each frame": found["dictionary_bits"] / found["built_by_frame_bits"],
        "Size / a book for each list": found["dictionary_bits"] / found["built_by_list_bits"],
        "Choosing, ns": found["choose_ns"],
        "Building / choosing": found["build_ns"] / found["choose_ns"],
    }


@section
def huffman(corpus: Path) -> Rows:
    """`huffman` beside SZ3 (`pysz`) on one core, at `rel:1e-3`."""
    return table(corpus, lambda path: beside_sz3(path, 1e-3))


@section
def huffman_fine(corpus: Path) -> Rows:
    """`huffman` beside SZ3 (`pysz`) on one core, at `rel:1e-4`."""
    return table(corpus, lambda path: beside_sz3(path, 1e-4))


@section
def huffman_books(corpus: Path) -> Rows:
    """The dictionary beside built codebooks, whose own bytes are not counted, at `rel:1e-4`."""
    return table(corpus, books)
