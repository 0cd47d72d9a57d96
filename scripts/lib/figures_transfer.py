"""`sluice transfer` beside globus-url-copy, to a GridFTP server behind a link of 100mbit.

Each section runs this file again on the first host of scripts/cluster.
"""

import contextlib
import filecmp
import itertools
import json
import math
import os
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from array import array
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

import jobs
from sections import Rows, UnavailableError, section

ADDRESS, PORT = "10.77.0.2", 2811
FAR = ["ip", "netns", "exec", "host2"]
BOUND = 1e-3
SMALL_BYTES = 4096

scale = 1.0


def raw_arrays(corpus: Path) -> list[Path]:
    return sorted(corpus.glob("*.f[36][24]"))


def repeat_corpus(corpus: Path, folder: Path) -> None:
    total = 0
    for copy in itertools.count():
        for path in raw_arrays(corpus):
            if total >= 1e9 * scale:
                return
            (folder / f"copy{copy}").mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, folder / f"copy{copy}" / path.name)
            total += path.stat().st_size


def slice_corpus(corpus: Path, folder: Path) -> None:
    contents = [(path.suffix, path.read_bytes()) for path in raw_arrays(corpus)]
    for number in range(math.ceil(10_000 * scale)):
        suffix, content = contents[number % len(contents)]
        start = number // len(contents) % (len(content) // SMALL_BYTES) * SMALL_BYTES
        path = folder / f"step{number // 100}" / f"part{number}{suffix}"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content[start : start + SMALL_BYTES])


def largest_share_of_bound(source: Path, copy: Path) -> float:
    """Checks every file, and returns the largest error over the bound."""
    shares = [0.0]
    checked: dict[str, Path] = {}
    for path in source.glob("*/*"):
        arrived = copy / path.relative_to(source)
        twin = checked.setdefault(path.name, arrived)
        if twin != arrived and filecmp.cmp(twin, arrived, shallow=False):
            continue
        if filecmp.cmp(path, arrived, shallow=False):
            continue
        kind = {".f32": "f", ".f64": "d"}[path.suffix]
        before, after = array(kind, path.read_bytes()), array(kind, arrived.read_bytes())
        changed = (abs(a - b) for a, b in zip(before, after, strict=True) if a != b and a == a)
        error = max((e if e == e else math.inf for e in changed), default=0.0)
        ordinary = [value for value in set(before) if abs(value) < 1e19]  # not the fill values
        shares.append(error and error / (BOUND * (max(ordinary) - min(ordinary))))
    if max(shares) > 1:
        raise jobs.JobError(f"an error is {max(shares)} times the bound")
    return max(shares)


def server_program() -> str:
    folders = [jobs.BIN.parent / "test-servers/usr/sbin", "/usr/sbin", os.environ["PATH"]]
    program = shutil.which("globus-gridftp-server", path=os.pathsep.join(map(str, folders)))
    if not program:
        raise UnavailableError("globus-gridftp-server is not installed")
    return program


@contextlib.contextmanager
def server(folder: Path) -> Iterator[str]:
    # As root it would change its user, which a user namespace does not allow.
    command = [*FAR, "unshare", "--map-user=65534", "--map-group=65534", server_program(), "-aa"]
    command += [
        "-exec",
        server_program(),
        "-c",
        os.devnull,
        "-p",
        str(PORT),
        "-data-interface",
        ADDRESS,
    ]
    with subprocess.Popen([*command, "-disable-usage-stats", "-rp", f"RW{folder}"]) as process:
        try:
            for _ in range(100):
                with contextlib.suppress(OSError), socket.create_connection((ADDRESS, PORT), 1):
                    break
                time.sleep(0.1)
            yield f"ftp://{ADDRESS}:{PORT}{quote(str(folder))}"
        finally:
            process.terminate()


def timed(command: jobs.Command) -> tuple[float, str]:
    os.sync()
    start = time.perf_counter()
    output = jobs.run(command)
    return time.perf_counter() - start, output


def time_plain(source: Path, url: str) -> float:
    return timed(["globus-url-copy", "-r", "-cd", "-fast", f"{source.as_uri()}/", f"{url}/"])[0]


def time_sluice(source: Path, url: str, options: list[str]) -> dict[str, float]:
    command: jobs.Command = [jobs.BIN / "sluice", "transfer", "--json", source, url, *options]
    unpack = ["--unpack-launcher", f"here:{shlex.join(FAR)}"]
    seconds, output = timed([*command, "--mode", f"rel:{BOUND}", *unpack])
    return {"seconds": seconds, "ratio": json.loads(output)["ratio"]}


def on_first_host() -> None:
    source, far, options = Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:]
    with server(far) as url:
        plain = time_plain(source, f"{url}/plain")
        print(json.dumps({"plain": plain} | time_sluice(source, f"{url}/sluice", options)))


def compare(source: Path, *options: str) -> dict[str, str]:
    server_program()
    if obstacle := jobs.cluster_obstacle():
        raise UnavailableError(obstacle)
    far = source.with_name("far")
    far.mkdir()
    command: jobs.Command = [jobs.CLUSTER, "--once", "2", "100mbit", sys.executable, __file__]
    state = str(source.with_name("state"))
    result = json.loads(jobs.run([*command, source, far, *options], XDG_CACHE_HOME=state))
    sizes = [path.stat().st_size for path in source.glob("*/*")]
    gain = result["plain"] / result["seconds"]
    return {
        "Files": f"{len(sizes):,}",
        "MB": f"{sum(sizes) / 1e6:.0f}",
        "`globus-url-copy`, s": f"{result['plain']:.2f}",
        "Sluice, s": f"{result['seconds']:.2f}",
        "Speed-up": f"**{gain:.2f}**",
        "Ratio": f"{result['ratio']:.2f}",
        "Speed-up / ratio": f"{gain / result['ratio']:.2f}",
        "Largest error / bound": f"{largest_share_of_bound(source, far / 'sluice'):.3f}",
    }


@contextlib.contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="sluice-figures-") as folder:
        yield Path(folder, "source")


@section
def transfer(corpus: Path) -> Rows:
    """The corpus repeated to 1 GB, at `rel:1e-3`, over GridFTP at 100mbit, until it is unpacked."""
    with scratch() as source:
        repeat_corpus(corpus, source)
        yield compare(source)


@section
def transfer_small(corpus: Path) -> Rows:
    """10,000 slices of the corpus of 4 KiB, at `rel:1e-3`, over GridFTP at 100mbit."""
    with scratch() as source:
        slice_corpus(corpus, source)
        yield compare(source)


@section
def transfer_queued(corpus: Path) -> Rows:
    """The corpus repeated to 1 GB over GridFTP at 100mbit, with a packing that never starts."""
    with scratch() as source:
        repeat_corpus(corpus, source)
        yield compare(source, "--pack-launcher", "sh -c 'exec sleep 86400'")


if __name__ == "__main__":
    jobs.exit_after(on_first_host)
