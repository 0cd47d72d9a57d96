"""What Sluice costs where it cannot help."""

import random
import re
import tempfile
from collections.abc import Callable
from pathlib import Path

import jobs
from sections import KIB, MEDIAN, MIB, TOPO, TOPO_MODE, Rows, cluster, section, size_text

RUNS = 5
SIZES = (KIB, 16 * KIB, 256 * KIB, 4 * MIB)

Times = dict[str, float]


def one_host() -> jobs.Command:
    family, launcher = jobs.built_mpi()
    return [launcher, "-n", "2", *(["--allow-run-as-root"] if family == "openmpi" else [])]


def best_times(
    command: jobs.Command, parse: Callable[[str], Times], settings: dict[str, str]
) -> tuple[Times, Times]:
    """Plain and under Sluice. Runs alternate and the best counts, since noise only ever adds."""
    plain, sluice = [], []
    for _ in range(RUNS):
        plain.append(parse(jobs.run(command)))
        # Without a report, which would count every call.
        sluice.append(parse(jobs.run([jobs.BIN / "sluice", "run", "--", *command], **settings)))

    def best(runs: list[Times]) -> Times:
        return {name: min(times[name] for times in runs) for name in runs[0]}

    return best(plain), best(sluice)


def labelled_times(output: str) -> Times:
    return {name: float(time) for name, time in re.findall(r"(?m)^(.+): ([\d.]+)$", output)}


def medians(output: str) -> Times:
    rows = jobs.parse_columns(output)
    return {size_text(size): float(rows[size][MEDIAN]) for size in SIZES}


@section
def overheads(_corpus: Path) -> Rows:
    """Small calls on two ranks under `auto` at `abs:16`; the best of five alternating runs."""
    for place, launcher in (("Shared memory", one_host), ("10gbit", lambda: cluster(2, "10gbit"))):
        command = [*launcher(), jobs.BIN / "osu_overheads"]
        plain, sluice = best_times(command, labelled_times, TOPO_MODE)
        for name, time in plain.items():
            yield {
                "Where": place,
                "What": name,
                "Plain MPI": f"{time:.1f}",
                "Sluice": f"{sluice[name]:.1f}",
                "Extra": f"**{sluice[name] - time:+.1f}**",
                "Share": f"{sluice[name] / time:.1%}",
            }


def ping_pong_row(
    case: str, launcher: jobs.Command, data: Path, settings: dict[str, str]
) -> dict[str, str]:
    options = ["-m", f"{SIZES[0]}:{SIZES[-1]}", "-z", "-x", "10", "-i", "41"]
    command = [*launcher, jobs.BIN / "osu_latency", "--data", data, *options]
    plain, sluice = best_times(command, medians, settings)
    return {"Case": case} | {size: f"{sluice[size] / time:.1%}" for size, time in plain.items()}


@section
def never_slower(corpus: Path) -> Rows:
    """A ping-pong under `auto` as a share of plain MPI's time; the best of five medians."""
    yield ping_pong_row("`topo` at `abs:16`, shared memory", one_host(), corpus / TOPO, TOPO_MODE)
    with tempfile.NamedTemporaryFile(suffix=".f32") as noise:
        noise.write(random.Random(1).randbytes(8 * MIB))
        noise.flush()
        for link in ("10gbit", "open"):
            case = f"Random bits, `lossless`, {link}"
            lossless = {"SLUICE_MODE": "lossless"}
            yield ping_pong_row(case, cluster(2, link), Path(noise.name), lossless)
