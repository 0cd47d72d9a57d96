"""Run clang-tidy on all cores, once for each file, however many targets compile it.

Usage: tidy.py BUILD FILE...

Nearly all of the time goes into the standard library's headers, so files are first checked many at
a time, as one text. Only a file that is checked alone can fail.
"""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

COMPILER_FLAGS = [
    # Compiler warnings are the build's business, and its flags may be GCC's own.
    "-w",
    # Much of the time goes into parsing templates of libraries that the file never uses.
    "-fdelayed-template-parsing",
    # So that one run finds all the files that cannot be joined.
    "-ferror-limit=0",
]
ROOT = Path(__file__).resolve().parents[2]
# Namespaces are not indented, so a line that starts with a word declares something in one.
DECLARED = re.compile(
    r"^(?:struct|class|enum(?: class)?) (\w+)|^(?!namespace|using namespace)\w[^(={;\n]*?"
    r"[ *&](\w+) ?[(={;[]",
    re.MULTILINE,
)
STEERS_A_HEADER = re.compile(r'^#define .*^#include "[^"]*\.h"', re.MULTILINE | re.DOTALL)
PREPROCESSOR_FLAG = re.compile(r"-(?:[DI]|isystem|std=)")


@dataclass(frozen=True)
class Unit:
    """What one run of the compiler reads."""

    path: Path
    flags: tuple[str, ...]
    names: frozenset[str]
    folder: str | None  # units of one folder may be joined


def sources_in(unit: Path) -> list[Path]:
    """The file itself, or those that CMake has joined in it for a unity build."""
    if unit.parent.name != "Unity":
        return [unit]
    return [Path(name).resolve() for name in re.findall(r'#include "(.*)"', unit.read_text())]


def read_unit(path: Path, command: str) -> Unit:
    sources = sources_in(path)
    texts = [source.read_text() for source in sources]
    words = shlex.split(command.replace(" -isystem ", " -isystem"))
    names = {name for match in DECLARED.findall("".join(texts)) for name in match} - {"", "main"}
    joins = path.suffix != ".c" and not any(map(STEERS_A_HEADER.search, texts))
    folder = Path(os.path.relpath(sources[0], ROOT)).parts[0] if joins else None
    return Unit(path, tuple(filter(PREPROCESSOR_FLAG.match, words)), frozenset(names), folder)


def grouped(units: Iterable[Unit]) -> list[list[Unit]]:
    """Groups whose members seem not to declare the same names, the largest first."""
    groups: list[list[Unit]] = []
    for unit in units:
        for group in groups:
            if unit.folder and all(
                other.folder == unit.folder and not other.names & unit.names for other in group
            ):
                group.append(unit)
                break
        else:
            groups.append([unit])
    return sorted(groups, key=lambda group: -sum(len(unit.names) for unit in group))


def tidy(file: Path, flags: Iterable[str]) -> subprocess.CompletedProcess[str]:
    command = ["clang-tidy", "--quiet", f"--config-file={ROOT}/.clang-tidy", str(file), "--"]
    return subprocess.run([*command, *flags, *COMPILER_FLAGS], capture_output=True, text=True)


def suspects_in(group: list[Unit]) -> list[Unit]:
    """Check the units as one. Return those with complaints, or all if it is not clear which."""
    # Text, not #include: some checks look only at the main file.
    parts = [
        f"#undef main\n#define main main_{number}\n{unit.path.read_text()}\n"
        for number, unit in enumerate(group)
    ]
    owners = [
        unit for unit, part in zip(group, parts, strict=True) for _ in range(part.count("\n"))
    ]
    with tempfile.NamedTemporaryFile("w", suffix=".cpp") as joined:
        joined.write("".join(parts))
        joined.flush()
        flags = dict.fromkeys(flag for unit in group for flag in unit.flags)
        done = tidy(Path(joined.name), flags)
    if done.returncode == 0:
        return []
    homes = {str(source): unit for unit in group for source in sources_in(unit.path)}
    named = {
        owners[int(line) - 1] if file == joined.name else homes.get(file)
        for file, line in re.findall(r"^(.*?):(\d+):\d+: error", done.stdout, re.MULTILINE)
    }
    return [unit for unit in group if unit in named] or group


def is_clean(group: list[Unit]) -> bool:
    if len(group) == 1:
        done = tidy(group[0].path, group[0].flags)
        if done.returncode:
            print(done.stdout or done.stderr, end="", flush=True)
        return done.returncode == 0
    suspects = suspects_in(group)
    if not suspects:
        return True
    # An error hides what comes after it, so the others are checked again too.
    others = [unit for unit in group if unit not in suspects]
    verdicts = [is_clean(part) for part in (*([unit] for unit in suspects), others) if part]
    return all(verdicts)


def main() -> int:
    entries = json.loads(Path(sys.argv[1], "compile_commands.json").read_text())
    commands = {Path(entry["file"]).resolve(): entry["command"] for entry in reversed(entries)}
    homes = {source: unit for unit in commands for source in sources_in(unit)}
    paths = set()
    for name in sys.argv[2:]:
        if (file := Path(name).resolve()) in homes:
            paths.add(homes[file])
        else:
            print(f"clang-tidy skips {name}: this configuration does not build it", flush=True)
    groups = grouped(read_unit(path, commands[path]) for path in sorted(paths))
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        verdicts = list(pool.map(is_clean, groups))
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
