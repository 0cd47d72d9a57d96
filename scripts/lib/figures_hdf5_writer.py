"""The parallel HDF5 writer against parallel HDF5, with and without filters."""

import os
import subprocess
from pathlib import Path

import jobs
from sections import Rows, UnavailableError, section

THROTTLE = jobs.ROOT / "scripts" / "throttle"
BENCHMARK = jobs.BIN / "hdf5_write_bench"
FIELDS = ("air-temp", "density", "em-field", "ocean-temp", "topo", "wind")
METHODS = {
    "plain": "Plain, collective",
    "sz": "SZ2 filter, collective",
    "sz3": "SZ3 filter, collective",
    "filter": "Sluice's filter, collective",
    "writer": "Sluice's writer",
}


def plugin_folders() -> list[str]:
    others = os.environ.get("HDF5_PLUGIN_PATH", "").split(":")
    return [str(jobs.BIN.parent / "lib" / "hdf5" / "plugin"), *filter(None, others)]


def can_run(method: str) -> bool:
    plugins = (Path(folder, f"libh5{method}.so") for folder in plugin_folders())
    return not method.startswith("sz") or any(plugin.exists() for plugin in plugins)


def measure(corpus: Path, method: str, rel: str) -> dict[str, float]:
    if not BENCHMARK.exists():
        raise UnavailableError("the build found no parallel HDF5")
    if subprocess.run([THROTTLE, "--check"]).returncode:
        raise UnavailableError("scripts/throttle cannot run here")
    arrays = [next(corpus.glob(f"{field}.*")) for field in FIELDS]
    launch: jobs.Command = [THROTTLE, "200MB/s", jobs.built_mpi()[1], "-n", "2"]
    output = jobs.run(
        [*launch, BENCHMARK, method, "{}/fields.h5", rel, *arrays],
        HDF5_PLUGIN_PATH=":".join(plugin_folders()),
        OMPI_ALLOW_RUN_AS_ROOT="1",
        OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1",
    )
    result = {name: float(number) for name, number in map(str.split, output.splitlines())}
    if method in ("filter", "writer") and result["error"] > 1:
        raise jobs.JobError(f"{method}: an error of {result['error']} times the bound")
    return result


@section
def hdf5_writer(corpus: Path) -> Rows:
    """Six fields within 1e-3 of their ranges, two ranks, throttled to 200 MB/s by FUSE; medians.

    The SZ filters run if HDF5_PLUGIN_PATH names the plugins of the Python package hdf5plugin.
    """
    results = {method: measure(corpus, method, "1e-3") for method in filter(can_run, METHODS)}
    ours = results["writer"]
    for method, result in results.items():
        yield {
            "Way": METHODS[method],
            "Time, ms": f"{result['seconds'] * 1e3:.0f}",
            "Ratio": f"{ours['raw'] / result['file']:.1f}",
            "Largest error / bound": f"{result['error']:.2f}",
            "The writer's speed-up": f"**{result['seconds'] / ours['seconds']:.2f}**",
        }


@section
def hdf5_writer_space(corpus: Path) -> Rows:
    """The writer's forecast and the space that it leaves unused, for the same six fields."""
    for rel in ("1e-2", "1e-3", "1e-4", "1e-6"):
        result = measure(corpus, "writer", rel)
        yield {
            "Bound / range": rel,
            "Ratio": f"{result['raw'] / result['file']:.1f}",
            "Forecast off by": f"{result['predicted'] / result['written'] - 1:+.1%}",
            "Overflowed": f"{result['overflowed'] / result['written']:.1%}",
            "Unused, of raw": f"{result['unused'] / result['raw']:.2%}",
            "Unused, of file": f"{result['unused'] / result['file']:.1%}",
        }
