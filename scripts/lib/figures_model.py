"""Checks `sluice model` against runs on scripts/cluster."""

import json
from pathlib import Path
from statistics import harmonic_mean
from typing import Any

import jobs
from sections import MEDIAN, MIB, TOPO, TOPO_MODE, Rows, on_cluster, section

SIZE = 4 * MIB


def forecasts(**options: object) -> dict[str, Any]:
    """What `sluice model` predicts for each collective."""
    words = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    output = jobs.run([jobs.BIN / "sluice", "model", "--json", *words])
    collectives: dict[str, Any] = json.loads(output)["collectives"]
    return collectives


def median_seconds(output: str) -> float:
    (row,) = jobs.parse_columns(output).values()
    return float(row[MEDIAN]) / 1e6


def measure_machine(corpus: Path, link: str) -> dict[str, str]:
    """The model's inputs, none of which comes from a collective."""

    def ping_pong(size: int, rounds: int) -> float:
        command = [*on_cluster("latency", corpus, link, size), "-i", str(rounds)]
        return median_seconds(jobs.run(command))

    bench = ["bench", "--json", "--mode", TOPO_MODE["SLUICE_MODE"]]
    codec = json.loads(jobs.run([jobs.BIN / "sluice", *bench, corpus / TOPO]))
    return {
        "link": f"{SIZE / ping_pong(SIZE, 5) / 1e6:.0f}MB/s",
        "latency_us": f"{ping_pong(8, 1000) * 1e6:.1f}",
        "codec_speed": f"{harmonic_mean([codec['encode_gbs'], codec['decode_gbs']]):.1f}GB/s",
        "ratio": f"{codec['ratio']:.2f}",
    }


def check_rows(corpus: Path, hosts: int, link: str) -> Rows:
    machine = measure_machine(corpus, link)
    where = f"{hosts} at {link}"
    inputs = "{link}, {latency_us} µs, codec {codec_speed}, ratio {ratio}".format_map(machine)
    yield {
        "Hosts": where,
        "Collective": f"Inputs: {inputs}",
        "Algorithm": "",
        "Predicted, ms": "",
        "Measured, ms": "",
        "Measured / predicted": "",
    }
    for name, forecast in forecasts(ranks=hosts, size=SIZE, **machine).items():
        command = [*on_cluster(name, corpus, link, SIZE, hosts), "-x", "2", "-i", "9"]
        times = [("plain", forecast["plain_seconds"], median_seconds(jobs.run(command)))]
        for algorithm, prediction in forecast["algorithms"].items():
            forced = {"SLUICE_POLICY": "always", "SLUICE_ALGORITHM": algorithm}
            output, report = jobs.run_with_sluice(command, (), **forced, **TOPO_MODE)
            if not report.raw_bytes:
                raise jobs.JobError(f"{name} was not compressed: {report.why_plain()}")
            times.append((algorithm, prediction["seconds"], median_seconds(output)))
        for algorithm, predicted, measured in times:
            yield {
                "Hosts": where,
                "Collective": name,
                "Algorithm": algorithm,
                "Predicted, ms": f"{predicted * 1e3:.2f}",
                "Measured, ms": f"{measured * 1e3:.2f}",
                "Measured / predicted": f"**{measured / predicted:.2f}**",
            }


@section
def model(corpus: Path) -> Rows:
    """`sluice model` beside each algorithm's median time, on 4 MiB of `topo` at `abs:16`."""
    for hosts, link in ((2, "10gbit"), (2, "1gbit"), (4, "1gbit")):
        yield from check_rows(corpus, hosts, link)
