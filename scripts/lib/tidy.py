"""Run clang-tidy on all cores, once for each file, however many targets compile it.

Usage: tidy.py BUILD FILE...
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

COMPILER_FLAGS = [
    # Compiler warnings are the build's business, and its flags may be GCC's own.
    "-w",
    # Most of the time goes into parsing templates of libraries that the file never uses.
    "-fdelayed-template-parsing",
]


def first_commands(build: Path) -> dict[Path, dict[str, str]]:
    """Map each source file to the first command that compiles it."""
    entries = json.loads((build / "compile_commands.json").read_text())
    return {Path(entry["file"]).resolve(): entry for entry in reversed(entries)}


def sources_in(unit: Path) -> list[Path]:
    """The file itself, or those that CMake has joined in it for a unity build."""
    if unit.parent.name != "Unity":
        return [unit]
    return [Path(name).resolve() for name in re.findall(r'#include "(.*)"', unit.read_text())]


def is_clean(file: Path, database: str) -> bool:
    flags = [f"--extra-arg={flag}" for flag in COMPILER_FLAGS]
    done = subprocess.run(
        ["clang-tidy", "--quiet", "-p", database, *flags, file], capture_output=True, text=True
    )
    if done.returncode:
        print(done.stdout or done.stderr, end="", flush=True)
    return done.returncode == 0


def main() -> int:
    commands = first_commands(Path(sys.argv[1]))
    units = {source: unit for unit in commands for source in sources_in(unit)}
    files = set()
    for name in sys.argv[2:]:
        if (file := Path(name).resolve()) in units:
            files.add(units[file])
        else:
            print(f"clang-tidy skips {name}: this configuration does not build it", flush=True)
    with tempfile.TemporaryDirectory() as database:
        Path(database, "compile_commands.json").write_text(json.dumps(list(commands.values())))
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            clean = list(pool.map(lambda file: is_clean(file, database), sorted(files)))
    return 0 if all(clean) else 1


if __name__ == "__main__":
    sys.exit(main())
