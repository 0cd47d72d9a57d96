"""Print the tables of docs/gpu.md.

Usage: gpu_figures.py SLUICE CORPUS [CODEC...]
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean

MIB = 1 << 20
GIB = 1 << 30
LARGE = {
    "ratio": "Ratio",
    "encode_gbs": "Encode",
    "decode_gbs": "Decode",
    "memcpy_gbs": "Copy",
    "pinned_encode_gbs": "Pinned, encode",
    "pcie_in_gbs": "PCIe in",
    "pinned_decode_gbs": "Pinned, decode",
    "pcie_out_gbs": "PCIe out",
}
SMALL = {"send_us": "1 MiB out, µs", "receive_us": "1 MiB in, µs"}
BLOCK_MODES = {"multilevel": "rel:1e-3", "zfp": "ratio:8"}


def ask(*command: str | Path) -> dict[str, float]:
    done = subprocess.run([*command, "--json"], check=True, stdout=subprocess.PIPE)
    answer: dict[str, float] = json.loads(done.stdout)
    return answer


def measure(sluice: Path, codec: str, array: Path, folder: Path) -> list[float]:
    """Bench the array, tiled and cut, at the step that a bound of 1e-3 of its range gives."""
    named = f"--codec={codec}"
    step = ask(sluice, "compress", named, "--mode", "rel:1e-3", array, folder / "packed")
    values = array.read_bytes()
    figures = []
    for size, keys in (GIB, LARGE), (MIB, SMALL):
        tiled = folder / f"tiled{array.suffix}"
        with tiled.open("wb") as file:
            for start in range(0, size, len(values)):
                file.write(values[: size - start])
        mode = f"abs:{step['largest_bound']!r}"
        result = ask(
            sluice, "bench", named, "--device=cuda", "--threads=auto", "--mode", mode, tiled
        )
        figures += [result[key] for key in keys]
    return figures


def measure_blocks(sluice: Path, codec: str, array: Path, folder: Path) -> list[float]:
    """Bench the array, tiled along its slowest axis. Empty if that is the CPU's work."""
    options = [f"--codec={codec}", "--device=cuda", "--threads=auto"]
    mode = f"--mode={BLOCK_MODES[codec]}"
    slowest, *others = array.suffixes[0][1:].split("x")
    shape = f"--shape={array.suffixes[0][1:]}"
    alone = ask(sluice, "compress", *options, mode, shape, array, folder / "packed")
    if str(alone["device"]) != "cuda":
        return []
    if codec == "multilevel":
        mode = f"--mode=abs:{alone['largest_bound']!r}"
    values = array.read_bytes()
    copies = GIB // len(values)
    tiled = folder / f"tiled{array.suffix}"
    tiled.write_bytes(values * copies)
    shape = f"--shape={'x'.join([str(int(slowest) * copies), *others])}"
    result = ask(sluice, "bench", *options, mode, shape, tiled)
    return [result[key] for key in LARGE]


def print_row(name: str, figures: list[float]) -> None:
    cells = (f"{figure:.{0 if figure >= 100 else 1}f}" for figure in figures)
    print(f"| {name} | {' | '.join(cells)} |", flush=True)


def print_table(sluice: Path, codec: str, arrays: list[Path]) -> None:
    titles = ["Array", *LARGE.values(), *(() if codec in BLOCK_MODES else SMALL.values())]
    print(f"\n`{codec}`\n")
    print(f"| {' | '.join(titles)} |\n{'| --- ' * len(titles)}|")
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for array in arrays:
            if codec in BLOCK_MODES:
                row = measure_blocks(sluice, codec, array, Path(folder))
            else:
                row = measure(sluice, codec, array, Path(folder))
            if row:
                rows.append(row)
                print_row(f"`{array.name.split('.')[0]}`, {array.suffix[1:]}", row)
    print_row("Geometric mean", [geometric_mean(column) for column in zip(*rows, strict=True)])


def main() -> None:
    sluice, corpus = map(Path, sys.argv[1:3])
    arrays = sorted([*corpus.glob("*.f32"), *corpus.glob("*.f64")])
    if not arrays:
        sys.exit(f"{corpus} holds no arrays; scripts/make-corpus makes them")
    for codec in sys.argv[3:] or ("pack", "huffman", *BLOCK_MODES):
        print_table(sluice, codec, arrays)


if __name__ == "__main__":
    main()
