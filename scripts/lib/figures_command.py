"""The sections of scripts/figures on the `sluice` command: threads, memory, folders, prediction."""

import itertools
import json
import math
import resource
import shutil
import statistics
import tempfile
import time
from pathlib import Path

import figures_transfer
import jobs
from codec_figures import bench, shape_of
from sections import KIB, TOPO, TOPO_BOUND, Rows, section

SLUICE = jobs.BIN / "sluice"
MODE = "rel:1e-3"
RUNS = 3


def repeat_topo(corpus: Path, folder: Path, size: float) -> Path:
    """One array of whole copies of `topo`, of at least that size times --scale."""
    content, (rows, columns) = (corpus / TOPO).read_bytes(), shape_of(corpus / TOPO)
    copies = math.ceil(size * figures_transfer.scale / len(content))
    folder.mkdir()
    path = folder / f"topo.{rows * copies}x{columns}.f32"
    with path.open("wb") as file:
        file.writelines(itertools.repeat(content, copies))
    return path


def slice_topo(corpus: Path, folder: Path) -> None:
    content, size = (corpus / TOPO).read_bytes(), 4 * KIB
    folder.mkdir()
    for number in range(math.ceil(10_000 * figures_transfer.scale)):
        start = number % (len(content) // size) * size
        (folder / f"part{number}.f32").write_bytes(content[start : start + size])


def peak_mib(*words: str | Path) -> str:
    """Of the command's largest process. A child of Python would count Python's own memory."""
    with tempfile.NamedTemporaryFile("r") as peak:
        jobs.run(["time", "--format=%M", f"--output={peak.name}", SLUICE, *words])
        return f"{int(peak.read()) / KIB:.0f}"


def cpu_seconds(*words: str | Path) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    jobs.run([SLUICE, *words])
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def fastest(*words: str | Path, output: Path) -> tuple[float, str]:
    """The least time of a command that writes a new folder, and what it prints."""
    seconds = math.inf
    for _ in range(RUNS):
        shutil.rmtree(output, ignore_errors=True)
        start = time.monotonic()
        printed = jobs.run([SLUICE, *words, output])
        seconds = min(seconds, time.monotonic() - start)
    return seconds, printed


@section
def threads(corpus: Path) -> Rows:
    """The speed of two threads over that of one, at `rel:1e-3`."""
    paths = [corpus / TOPO, *corpus.glob("wind.*")]
    for path, codec in itertools.product(paths, ("huffman", "pack")):
        one, two = (bench(path, MODE, shape_of(path), codec, count) for count in (1, 2))
        yield {
            "Array": f"`{path.name}`",
            "Codec": f"`{codec}`",
            "Encoding": f"{two['encode_gbs'] / one['encode_gbs']:.1f}",
            "Decoding": f"{two['decode_gbs'] / one['decode_gbs']:.1f}",
        }


@section
def command_memory(corpus: Path) -> Rows:
    """Peak resident memory for `topo` repeated to 10 GiB, at `abs:16` with `--threads 1024`."""
    with figures_transfer.scratch() as source:
        array, packed = repeat_topo(corpus, source, 10 << 30), source / "packed"
        for codec in ("pack", "huffman", "multilevel"):
            options = [f"--mode=abs:{TOPO_BOUND}", f"--codec={codec}", "--threads=1024"]
            yield {
                "Codec": f"`{codec}`",
                "`compress`, MiB": peak_mib("compress", *options, array, packed),
                "`decompress`, MiB": peak_mib("decompress", options[-1], packed, source / "back"),
            }


@section
def folders(corpus: Path) -> Rows:
    """`sluice pack` at `rel:1e-3` and `sluice unpack`, with start-up; the best of three runs."""
    for name, fill in (
        ("The corpus repeated to 1 GB", figures_transfer.repeat_corpus),
        ("10,000 files of 4 KiB, cut from `topo`", slice_topo),
    ):
        with figures_transfer.scratch() as source:
            fill(corpus, source)
            packed = source.with_name("packed")
            packing, report = fastest("pack", "--json", "--mode", MODE, source, output=packed)
            unpacking, _ = fastest("unpack", packed, output=source.with_name("back"))
            yield {
                "Folder": name,
                "Ratio": f"{json.loads(report)['ratio']:.1f}",
                "`pack`, s": f"{packing:.1f}",
                "`unpack`, s": f"{unpacking:.1f}",
            }


@section
def folder_memory(corpus: Path) -> Rows:
    """The largest process, for `topo` repeated to one variable of 597 MB, at `rel:1e-3`."""
    with figures_transfer.scratch() as source:
        repeat_topo(corpus, source, 597e6)
        packed = source.with_name("packed")
        yield {
            "`pack`, MiB": peak_mib("pack", "--mode", MODE, source, packed),
            "`unpack`, MiB": peak_mib("unpack", packed, source.with_name("back")),
        }


@section
def predict_cost(corpus: Path) -> Rows:
    """The CPU time of `sluice predict` beside `sluice compress`, at `rel:1e-3` on one thread."""
    for size in (1, 250e6, 1e9):
        with figures_transfer.scratch() as source:
            path = repeat_topo(corpus, source, size)
            row = {"File": f"`{path.name}`"}
            for codec in ("auto", "huffman"):
                words: jobs.Command = [f"--mode={MODE}", f"--codec={codec}", "--threads=1", path]
                whole = cpu_seconds("compress", *words, source / "packed")
                part = statistics.median(cpu_seconds("predict", *words) for _ in range(RUNS))
                row[f"`{codec}`"] = f"{part * 1e3:.0f} of {whole * 1e3:.0f} ms, {part / whole:.1%}"
            yield row
