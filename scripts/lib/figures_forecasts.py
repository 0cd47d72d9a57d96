"""The section of scripts/figures on the write planner's forecasts."""

import itertools
import json
from pathlib import Path
from statistics import median, quantiles

import jobs
from codec_figures import Figures, arrays, shape_of
from sections import Rows, section

MODES = ("lossless", "rel:1e-2", "rel:1e-3", "rel:1e-4")


def parts_of(corpus: Path, codec: str, slabs: int) -> list[Figures]:
    lines = []
    for path, mode in itertools.product(arrays(corpus), MODES):
        words = [path.suffix[1:], codec, mode, *map(str, (slabs, *shape_of(path)))]
        lines += jobs.run([jobs.BIN / "write-forecasts", path, *words]).splitlines()
    return [json.loads(line) for line in lines]


@section
def forecasts(corpus: Path) -> Rows:
    """Forecasts for slabs of the corpus's arrays, lossless and at `rel:1e-2` to `rel:1e-4`."""
    for codec, slabs in itertools.product(("huffman", "pack"), (1, 4)):
        parts = parts_of(corpus, codec, slabs)
        errors = [abs(part["forecast"] / part["real"] - 1) for part in parts]
        timings = [part["forecast_seconds"] / part["seconds"] for part in parts]
        yield {
            "Codec": f"`{codec}`",
            "Slabs of an array": str(slabs),
            "Within 10%": f"{sum(error <= 0.1 for error in errors)} of {len(parts)}",
            "9 in 10 are within": f"{quantiles(errors, n=10)[-1]:.1%}",
            "Overflow their room": str(sum(part["real"] > part["room"] for part in parts)),
            "Forecast time / real": f"{median(timings):.2f}",
            "Cost / coding": f"{median(p['forecasting'] / p['seconds'] for p in parts):.2f}",
        }
