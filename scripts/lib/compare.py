"""Joins the columns of a benchmark that ran without and with Sluice."""

import sys

import jobs


def speed_up(heading: str, plain: float, sluice: float) -> float:
    better, worse = (sluice, plain) if "MB/s" in heading else (plain, sluice)
    return better / worse if worse else float("nan")


def joined_table(plain_output: str, sluice_output: str) -> list[str]:
    plain, sluice = jobs.parse_columns(plain_output), jobs.parse_columns(sluice_output)
    if plain.keys() != sluice.keys():
        raise jobs.JobError("the two runs measured different sizes")
    headings = list(next(iter(plain.values())))
    heading = next((name for name in headings if name.startswith("P50")), headings[0])
    line = "{:<10}  {:>14}  {:>14}  {:>10}  {:>14}".format
    lines = [text for text in plain_output.partition("# Size")[0].splitlines() if text[:1] == "#"]
    lines += [f"# {heading}", line("# Size", "Plain MPI", "Sluice", "Speed-up", "Max Error")]
    for size, cells in sluice.items():
        before, after = plain[size][heading], cells[heading]
        gain = speed_up(heading, float(before), float(after))
        lines.append(line(size, before, after, f"{gain:.2f}", cells["Max Error"]))
    return lines


def main() -> None:
    split = sys.argv.index("--")
    options, command = sys.argv[1:split], sys.argv[split + 1 :]
    # Sluice first, so that a mistyped setting shows at once.
    sluice_output, report = jobs.run_with_sluice(command, options)
    print(*joined_table(jobs.run(command), sluice_output), sep="\n")
    if report.raw_bytes:
        print(f"# Sluice coded {report.raw_bytes:,} bytes as {report.wire_bytes:,}", end="")
        print(f" (ratio {report.ratio:.2f})")
    else:
        print(f"# Sluice compressed nothing ({report.why_plain() or 'no eligible calls'})")


if __name__ == "__main__":
    jobs.exit_after(main)
