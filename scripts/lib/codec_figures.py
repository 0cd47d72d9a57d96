"""The sections of scripts/figures on the huffman and multilevel codecs and on ratio:N."""

import importlib
import json
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import jobs
from sections import MIB, Rows, UnavailableError, section

Figures = dict[str, float]

RATIOS = range(4, 33)
SHARE = "Ratio / SZ3's"
CODECS = ("pack", "huffman")


def arrays(corpus: Path) -> list[Path]:
    return sorted(path for path in corpus.iterdir() if path.suffix in (".f32", ".f64"))


def table(corpus: Path, measure: Callable[[Path], Figures]) -> Rows:
    columns: dict[str, list[float]] = {}
    for path in arrays(corpus):
        row = measure(path)
        for name, value in row.items():
            columns.setdefault(name, []).append(value)
        yield {"Array": f"`{path.name}`"} | {name: f"{value:.2f}" for name, value in row.items()}
    means = {name: f"**{geometric_mean(values):.2f}**" for name, values in columns.items()}
    yield {"Array": "**Geometric mean**"} | means


def shape_of(path: Path) -> list[int]:
    return [int(length) for length in path.suffixes[-2][1:].split("x")]


def bench(
    path: Path, mode: str, shape: list[int], codec: str = "huffman", threads: int = 1
) -> Figures:
    options = ["--json", "--codec", codec, "--mode", mode, "--type", path.suffix[1:]]
    options += ["--shape", "x".join(map(str, shape)), "--threads", str(threads)]
    result: Figures = json.loads(jobs.run([jobs.BIN / "sluice", "bench", *options, path]))
    return result


def compress(path: Path, codec: str, mode: str, output: Path) -> Figures:
    options = ["--json", "--codec", codec, "--mode", mode]
    result: Figures = json.loads(
        jobs.run([jobs.BIN / "sluice", "compress", *options, path, output])
    )
    return result


def module(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError as error:
        raise UnavailableError(f"Python has no module {error.name}") from error


def read_array(path: Path) -> Any:
    return module("numpy").fromfile(path, f"float{path.suffix[2:]}").reshape(shape_of(path))


def is_present(values: Any) -> Any:
    """Where an array has no fill value."""
    return (abs(values) < 1e10) & (values != -999) & (values != -9999)


def sz3_config(bound: float) -> Any:
    pysz = module("pysz")
    config = pysz.szConfig()
    config.errorBoundMode = pysz.szErrorBoundMode.ABS
    config.absErrorBound = bound
    return config


def seconds(work: Callable[[], Any]) -> Iterator[float]:
    for _ in range(3):
        start = time.perf_counter()
        work()
        yield time.perf_counter() - start


def sz3(path: Path, relative: float) -> Figures:
    """SZ3 is told the shape, and a bound that leaves fill values out of the range."""
    pysz, values = module("pysz"), read_array(path)
    present = values[is_present(values)]
    config = sz3_config(relative * (float(present.max()) - float(present.min())))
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
        SHARE: given["ratio"] / peer["ratio"],
        "Shape detected / given": flat["ratio"] / given["ratio"],
        "Encode, GB/s": given["encode_gbs"],
        "Encode / SZ3's": given["encode_gbs"] / peer["encode_gbs"],
        "Decode, GB/s": given["decode_gbs"],
        "Decode / SZ3's": given["decode_gbs"] / peer["decode_gbs"],
    }


def multilevel_beside_sz3(path: Path, relative: float) -> Figures:
    peer = sz3(path, relative)
    one, two = (bench(path, f"rel:{relative}", shape_of(path), "multilevel", n) for n in (1, 2))
    row = {"Ratio": one["ratio"], "SZ3's": peer["ratio"], SHARE: one["ratio"] / peer["ratio"]}
    for name, key in (("Encode", "encode_gbs"), ("Decode", "decode_gbs")):
        row[f"{name}, GB/s"] = one[key]
        row[f"{name} / SZ3's"] = one[key] / peer[key]
        row[f"{name}, 2 threads / 1"] = two[key] / one[key]
    return row


def multilevel_table(corpus: Path, relative: float) -> Rows:
    rows = list(table(corpus, lambda path: multilevel_beside_sz3(path, relative)))
    least = min(float(row[SHARE]) for row in rows[:-1])
    yield from rows
    yield dict.fromkeys(rows[0], "") | {"Array": "**Least**", SHARE: f"**{least:.2f}**"}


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


@section
def multilevel(corpus: Path) -> Rows:
    """`multilevel` beside SZ3 (`pysz`) on one core, and on two, at `rel:1e-3`."""
    return multilevel_table(corpus, 1e-3)


@section
def multilevel_fine(corpus: Path) -> Rows:
    """`multilevel` beside SZ3 (`pysz`) on one core, and on two, at `rel:1e-4`."""
    return multilevel_table(corpus, 1e-4)


def shares_used(path: Path, codec: str, output: Path) -> str:
    results = {ratio: compress(path, codec, f"ratio:{ratio}", output) for ratio in RATIOS}
    shares = {ratio: ratio / result["ratio"] for ratio, result in results.items()}
    if over := [ratio for ratio, share in shares.items() if share > 1]:
        raise jobs.JobError(f"{path.name} is over the size under {codec} and ratio:{over[0]}")
    lossy = [share for ratio, share in shares.items() if results[ratio]["largest_bound"] > 0]
    exact = [ratio for ratio in RATIOS if results[ratio]["largest_bound"] == 0]
    parts = [f"{min(lossy):.1%} to {max(lossy):.1%}"] if lossy else []
    return "; ".join(parts + ([f"exact up to N = {max(exact)}"] if exact else []))


@section
def fixed_ratio(corpus: Path) -> Rows:
    """Files under `ratio:N`, for each N from 4 to 32, as shares of the size allowed."""
    for path in arrays(corpus):
        with tempfile.TemporaryDirectory() as folder:
            start = Path(folder, f"start{path.suffix}")
            start.write_bytes(path.read_bytes()[:MIB])
            yield {"Array": f"`{path.name}`"} | {
                f"`{codec}`, {part}": shares_used(source, codec, Path(folder, "packed"))
                for codec in CODECS
                for part, source in (("whole", path), ("first MiB", start))
            }


def ratio_speeds(path: Path) -> Figures:
    row: Figures = {}
    for codec in CODECS:
        fixed, bounded = (
            bench(path, mode, shape_of(path), codec)["encode_gbs"]
            for mode in ("ratio:8", "rel:1e-4")
        )
        row |= {f"`{codec}`, GB/s": fixed, f"`{codec}` / under `rel:1e-4`": fixed / bounded}
    return row


@section
def fixed_ratio_speed(corpus: Path) -> Rows:
    """Encoding under `ratio:8` on one core."""
    return table(corpus, ratio_speeds)
