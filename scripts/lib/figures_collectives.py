"""The figures of the collectives."""

import tempfile
from pathlib import Path

import jobs
from sections import KIB, MIB, TOPO, TOPO_MODE, Rows, cluster, section, traffic_row

COLLECTIVES = ("gather", "scatterv", "bcast", "allgather", "alltoall", "allreduce")


@section
def collectives_fast(corpus: Path) -> Rows:
    """`topo` at `abs:16` on two hosts of `scripts/cluster` at 10gbit; medians."""
    for name in COLLECTIVES:
        yield traffic_row(name, corpus, "10gbit", 16 * MIB)


@section
def collectives_slow(corpus: Path) -> Rows:
    """`topo` at `abs:16` on four hosts of `scripts/cluster` at 1gbit; medians."""
    for name in COLLECTIVES:
        yield traffic_row(name, corpus, "1gbit", 16 * MIB, hosts=4)


@section
def root_memory(corpus: Path) -> Rows:
    """The root's peak resident memory in a gather of 1 MiB a rank, one rank a host, at `abs:16`."""
    # Loading all of `topo` would set the peak, and hide what the call needs.
    with tempfile.NamedTemporaryFile(suffix=".f32") as piece:
        piece.write((corpus / TOPO).read_bytes()[16 * MIB : 17 * MIB])
        piece.flush()
        options = ["--data", piece.name, "-m", "1m:1m", "-x", "1", "-i", "3"]
        for ranks in (2, 4, 8, 16, 32):
            command = [*cluster(ranks, "1gbit"), jobs.BIN / "osu_gather", *options]
            output, report = jobs.run_with_sluice(command, (), SLUICE_POLICY="always", **TOPO_MODE)
            plain, sluice = (
                jobs.find_number(r"of rank 0: (\d+) KiB", text) / KIB
                for text in (jobs.run(command), output)
            )
            yield {
                "Ranks": str(ranks),
                "Plain MPI, MiB": f"{plain:.1f}",
                "Sluice, MiB": f"{sluice:.1f}",
                "Extra, MiB": f"**{sluice - plain:.1f}**",
                "Ratio": f"{report.ratio:.2f}",
            }
