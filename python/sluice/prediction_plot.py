"""Draws the table of `sluice predict --plot`, which the compiled command hands over as JSON."""

import argparse
import json
import math
import os
from pathlib import Path
from typing import Any

from sluice.errors import UsageError

_PANELS = {"ratio": "Compression ratio", "psnr": "PSNR (dB)", "seconds": "Seconds on one core"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("plot", type=Path)
    parser.add_argument("title")
    parser.add_argument("report", type=json.loads)


def draw(rows: list[dict[str, Any]], title: str) -> Any:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(12, max(4, len(rows) / 4)), layout="constrained")
    figure.suptitle(f"Predicted for {title}", parse_math=False)
    places = range(len(rows))
    panels = figure.subplots(1, len(_PANELS), sharey=True)
    for axes, (key, label) in zip(panels, _PANELS.items(), strict=True):
        values = [math.nan if row[key] is None else row[key] for row in rows]
        axes.plot(values, places, "o-")
        for place, value in zip(places, values, strict=True):
            axes.annotate(f"{value:.3g}", (value, place), (5, 5), textcoords="offset points")
        axes.set_xlabel(label)
        axes.margins(0.15)
        axes.grid(alpha=0.3)
    panels[0].set_xscale("log")
    panels[0].set_yticks(places, [f"{row['mode']} ({row['codec']})" for row in rows])
    panels[0].invert_yaxis()
    panels[-1].set_xlim(left=0)
    return figure


def run(arguments: argparse.Namespace) -> None:
    plot: Path = arguments.plot
    title = os.fsencode(arguments.title).decode(errors="replace")
    figure = draw(arguments.report["predictions"], title)
    kind = plot.suffix[1:].lower()
    if kind not in figure.canvas.get_supported_filetypes():
        raise UsageError(f"--plot: {plot} must end in .png, .svg, .pdf or the like")
    hidden = plot.with_name(f".{plot.name}.{os.getpid()}")
    try:
        figure.savefig(hidden, format=kind)
        hidden.replace(plot)
    except OSError as error:
        raise OSError(f"cannot write {plot}: {error.strerror}") from error
    finally:
        hidden.unlink(missing_ok=True)
