"""The sections of scripts/figures on the RTL encoder, which runs in Verilator."""

import json
from pathlib import Path

import jobs
from codec_figures import CODECS, Figures, arrays, shape_of, table
from sections import Rows, Text, UnavailableError, section

SIMULATOR = jobs.BIN / "fpga-figures"


def need_simulator() -> None:
    if not SIMULATOR.exists():
        raise UnavailableError("it needs Verilator and the tests: run scripts/test first")


def simulate(path: Path, codec: str, mode: str, most_bytes: int) -> Figures:
    need_simulator()
    words = [path.suffix[1:], codec, mode, *map(str, (most_bytes, *shape_of(path)))]
    result: Figures = json.loads(jobs.run([SIMULATOR, path, *words]))
    return result


def both_codecs(path: Path) -> Figures:
    row = {}
    for codec in CODECS:
        run = simulate(path, codec, "rel:1e-4", path.stat().st_size)
        row[f"`{codec}`, ratio"] = run["raw_bytes"] / run["frame_bytes"]
        row[f"`{codec}`, bytes a cycle"] = run["raw_bytes"] / run["input_cycles"]
    return row


def size_under_the_loop(path: Path) -> Figures:
    run = simulate(path, "huffman", "ratio:12", path.stat().st_size)
    return {
        "Ratio": run["raw_bytes"] / run["frame_bytes"],
        "Of the second half": run["late_raw_bytes"] / run["late_frame_bytes"],
    }


@section
def fpga(corpus: Path) -> Rows:
    """Simulated, at `rel:1e-4`. Every frame is checked to be the CPU's."""
    return table(corpus, both_codecs)


@section
def fpga_latency(corpus: Path) -> Rows:
    """Simulated cycles from the first beat of an array's first 4 KiB to the last of its frame."""
    for codec in CODECS:
        cycles = [simulate(path, codec, "rel:1e-4", 4096)["cycles"] for path in arrays(corpus)]
        yield {"Codec": f"`{codec}`", "Least": str(min(cycles)), "Most": str(max(cycles))}


@section
def fpga_rate_loop(corpus: Path) -> Rows:
    """Simulated: `huffman` under the RTL's own loop, with a ratio of 12 as the target."""
    return table(corpus, size_under_the_loop)


@section
def fpga_decoder(corpus: Path) -> Text:
    """Simulated: the decoder on eight frames of each array, at `rel:1e-4` and lossless."""
    build = jobs.BIN.parent
    need_simulator()
    jobs.run(["cmake", "--build", build, "--target", "decoder_speed"])
    yield f"```\n{jobs.run([build / 'tests/bin/decoder_speed', *arrays(corpus)])}```"
