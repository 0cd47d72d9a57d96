"""The sections of scripts/figures that another script measures or draws."""

import os
import shutil
import subprocess
from pathlib import Path

import jobs
from sections import Text, UnavailableError, need_gpu, section

SCRIPTS = jobs.ROOT / "scripts"
DEBIAN_PYTHON = "/usr/bin/python3"


def need_modules(python: str, modules: str) -> None:
    if subprocess.run([python, "-c", f"import {modules}"], capture_output=True).returncode:
        raise UnavailableError(f"{python} must be able to import {modules}")


def draw(name: str, *options: str | Path) -> str:
    picture = jobs.BIN.parent / f"{name}.svg"
    jobs.run([SCRIPTS / f"plot-{name}", *options, picture])
    return f"![{name}]({picture})"


@section
def gpu(corpus: Path) -> Text:
    """The speed of the codecs on a GPU."""
    need_gpu()
    yield jobs.run(["python3", SCRIPTS / "lib" / "gpu_figures.py", jobs.BIN / "sluice", corpus])


@section
def fpga_size(_corpus: Path) -> Text:
    """The RTL as Yosys maps it to UltraScale+."""
    if not shutil.which(os.environ.get("YOSYS", "yosys")):
        raise UnavailableError("it needs Yosys; see scripts/synthesise --help")
    yield jobs.run([SCRIPTS / "synthesise"])


@section
def predict_accuracy(corpus: Path) -> Text:
    """`sluice predict` beside a decision tree, at `rel:1e-1` to `rel:1e-6`."""
    need_modules(DEBIAN_PYTHON, "netCDF4, sklearn")
    yield jobs.run([SCRIPTS / "compare-predictors", "--sluice", jobs.BIN / "sluice", corpus])


@section
def predict_large(_corpus: Path) -> Text:
    """`sluice predict` on large arrays, at `rel:1e-2`, `rel:1e-3` and `rel:1e-5`."""
    need_modules(DEBIAN_PYTHON, "netCDF4, PIL, scipy, sklearn")
    if not (grids := os.environ.get("PROJ_DATA")):
        raise UnavailableError("PROJ_DATA must name the folder of PROJ-data's grids")
    options: jobs.Command = ["--sluice", jobs.BIN / "sluice", "--large", "--", grids]
    yield jobs.run([SCRIPTS / "compare-predictors", *options])


@section
def model_plot(_corpus: Path) -> Text:
    """The modelled speed-up of collectives, drawn into the build folder."""
    need_modules(DEBIAN_PYTHON, "matplotlib")
    yield draw("model")


@section
def rate_distortion(corpus: Path) -> Text:
    """PSNR against bits a value for each codec, SZ3 and zfp, drawn into the build folder."""
    need_modules("python3", "matplotlib, pysz, zfpy")
    yield draw("rate-distortion", "--corpus", corpus)
