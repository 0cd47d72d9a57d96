"""Runs the example simulation without and with Sluice, and shows bytes, time and error."""

import argparse
import os
import tempfile
from pathlib import Path

import jobs

SECONDS = r"ranks in ([0-9.]+) s"


def choose_launcher(link: str, one_host: bool) -> tuple[jobs.Command, dict[str, str]]:
    """The launcher and the settings that suit it. Says what they are."""
    obstacle = "--one-host" if one_host else jobs.cluster_obstacle()
    if not obstacle:
        print(f"Two ranks, on two hosts simulated by network namespaces, with {link} links.")
        return [jobs.CLUSTER, "2", link], {}
    print(f"Two ranks on this host, with no network between them ({obstacle}).")
    print("Shared memory leaves no time to save, so SLUICE_POLICY=always forces compression.")
    os.environ |= {
        "OMPI_ALLOW_RUN_AS_ROOT": "1",
        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
        "OMPI_MCA_rmaps_base_oversubscribe": "1",
        "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    }
    return [jobs.built_mpi()[1], "-n", "2"], {"SLUICE_POLICY": "always"}


def show(before: float, after: float, report: jobs.Report, error: float) -> None:
    plain = sum(report.skipped.values())
    raw, wire = report.raw_bytes + plain, report.wire_bytes + plain
    speed = f"{before / after:.1f}x faster" if after < before else f"{after / before:.1f}x slower"
    line = "{:<15}{:>12}{:>12}   {}".format
    print()
    print(line("", "Plain MPI", "Sluice", "").rstrip())
    print(
        line(
            "Bytes sent", f"{raw / 1e6:.1f} MB", f"{wire / 1e6:.1f} MB", f"{raw / wire:.1f}x fewer"
        )
    )
    print(line("Time", f"{before:.2f} s", f"{after:.2f} s", speed))
    print(line("Largest error", "", f"{error:.2g} K", "in the final field of about 300 K"))


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/demo")
    parser.add_argument("--mode", default="abs:0.05")
    parser.add_argument("--link", default="1gbit")
    parser.add_argument("--steps", type=int, default=300)
    parser.add_argument("--one-host", action="store_true")
    args = parser.parse_args()

    print("Heat in a stirred fluid (examples/stirred_heat.c), an ordinary MPI program.")
    launcher, settings = choose_launcher(args.link, args.one_host)
    with tempfile.TemporaryDirectory() as folder:
        exact, rounded = Path(folder, "plain.f32"), Path(folder, "sluice.f32")
        program = [*launcher, jobs.BIN / "stirred_heat"]
        print("Running it with plain MPI...", flush=True)
        plain_output = jobs.run([*program, exact, str(args.steps)])
        print(f"Running it under: sluice run --mode {args.mode} ...", flush=True)
        output, report = jobs.run_with_sluice(
            [*program, rounded, str(args.steps)], ["--mode", args.mode], **settings
        )
        error = jobs.largest_difference(exact, rounded)
    if not report.raw_bytes:
        raise jobs.JobError(f"Sluice compressed nothing ({report.why_plain()})")
    show(jobs.find_number(SECONDS, plain_output), jobs.find_number(SECONDS, output), report, error)
    if error:
        print(
            "\nThe bound holds for each message. The solver computes on with rounded halos, so the"
        )
        print("final field can differ by more.")


if __name__ == "__main__":
    jobs.exit_after(main)
