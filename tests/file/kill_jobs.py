"""Kills a job that writes a compressed file at random moments, and checks the file each time.

Each run of crash_victim checks what the one before it left, and then writes on.
"""

import argparse
import contextlib
import os
import random
import signal
import subprocess
import sys
import tempfile
import time


def run(command, ranks, chance=None):
    """Returns the step that the job found the file at. With `chance`, kills the job."""
    with subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as job:
        checked, output = [], ""
        while len(checked) < ranks and (line := job.stdout.readline()):
            output += line
            if line.startswith("checked "):
                checked.append([int(word) for word in line.split()[1:]])
        if chance and len(checked) == ranks:
            time.sleep(chance.uniform(0, 0.15))
            for _, process in chance.sample(checked, ranks):
                with contextlib.suppress(ProcessLookupError):
                    os.kill(process, signal.SIGKILL)
                time.sleep(chance.choice((0, 0.002)))
        output += job.stdout.read()
    if len(checked) < ranks or ", line " in output or (not chance and job.returncode != 0):
        sys.exit(f"The job failed by itself:\n{output}")
    return checked[0][0]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("launcher")
    parser.add_argument("library", help="libsluice.so")
    parser.add_argument("victim", help="crash_victim, built for the launcher's MPI")
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--ranks", type=int, default=3)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()

    chance = random.Random(options.seed)
    with tempfile.TemporaryDirectory() as folder:
        command = [options.launcher, "-n", str(options.ranks), "env", "SLUICE_FILES=*.out"]
        command += [f"LD_PRELOAD={options.library}", options.victim, folder, str(options.seed)]
        for _ in range(options.kills):
            run(command, options.ranks, chance)
        steps = run([*command, "check"], options.ranks)
    print(f"The file was whole after each of {options.kills} kills, in {steps} commits.")


if __name__ == "__main__":
    main()
