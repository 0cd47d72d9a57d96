"""A real application on a slow link: Quantum ESPRESSO, whose FFTs transpose with Alltoall."""

import re
import shutil
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import jobs
from sections import Rows, UnavailableError, cluster, section

PSEUDOPOTENTIALS = Path("/usr/share/espresso/pseudo")
MODES = ("lossless", "rel:1e-10", "rel:1e-8", "rel:1e-6")
RUNS = 2


@dataclass(frozen=True)
class Outcome:
    seconds: float
    ratio: float
    energy: float
    force: float
    iterations: int
    converged: bool


def solve(hosts: int, mode: str | None) -> Outcome:
    threads = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(jobs.ROOT / "examples" / "water.in", folder)
        command = [*cluster(hosts, "1gbit"), "--wdir", folder, "pw.x", "-in", "water.in"]
        start = time.monotonic()
        if mode is None:
            output, ratio = jobs.run(command, **threads), 1.0
        else:
            output, report = jobs.run_with_sluice(command, (), SLUICE_MODE_ALLTOALL=mode, **threads)
            ratio = report.ratio
        seconds = time.monotonic() - start
    return Outcome(
        seconds,
        ratio,
        energy=jobs.find_number(r"(?s).*total energy\s+=\s+(\S+) Ry", output),
        force=jobs.find_number(r"Total force =\s+(\S+)", output),
        iterations=output.count("iteration #"),
        converged=jobs.find_number(r"(?s).*scf accuracy\s+<\s+(\S+) Ry", output) <= 1e-8,
    )


def fastest(hosts: int, mode: str | None) -> Outcome:
    return min((solve(hosts, mode) for _ in range(RUNS)), key=lambda outcome: outcome.seconds)


def outcome_row(name: str, outcome: Outcome, plain: Outcome) -> dict[str, str]:
    return {
        "Run": name,
        "Wall time, s": f"{outcome.seconds:.1f}",
        "Speed-up": f"**{plain.seconds / outcome.seconds:.2f}**",
        "Ratio": f"{outcome.ratio:.2f}",
        "Iterations": f"{outcome.iterations}{'' if outcome.converged else ', not converged'}",
        "Energy, Ry": f"{outcome.energy:.8f}",
        "Total force, Ry/bohr": f"{outcome.force:.6f}",
    }


@section
def application(_corpus: Path) -> Rows:
    """`pw.x` on two hosts at 1gbit, by `SLUICE_MODE_ALLTOALL`; the faster of two runs."""
    if not shutil.which("pw.x") or not PSEUDOPOTENTIALS.is_dir():
        raise UnavailableError("it needs the packages quantum-espresso and quantum-espresso-data")
    plain = fastest(2, None)
    baseline = outcome_row("Plain MPI", plain, plain)
    yield baseline
    yield outcome_row("Plain MPI, one rank", fastest(1, None), plain)
    for mode in MODES:
        try:
            yield outcome_row(f"`{mode}`", fastest(2, mode), plain)
        except jobs.JobError as error:
            if not (complaint := re.search(r"Error in routine.*\n(.*)", str(error))):
                raise
            stop = {"Run": f"`{mode}`", "Iterations": f"stops: {complaint[1].strip()}"}
            yield dict.fromkeys(baseline, "") | stop
