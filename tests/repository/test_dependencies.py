"""Holds includes and imports to the table of folders in docs/architecture.md."""

import ast
import graphlib
import os
import re
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
MPI = "mpi.h"


def read_table():
    """For each folder, in the page's order, the folders and single headers that it may use."""
    page = (ROOT / "docs" / "architecture.md").read_text()
    rows = re.findall(r"^\| `(\S+/)` \|.*\|(.*)\|$", page.split("\n## ")[0], re.MULTILINE)
    return {folder: re.findall("`(.*?)`", uses) for folder, uses in rows}


TABLE = read_table()


def folder_of(name):
    return max((folder for folder in TABLE if name.startswith(folder)), key=len, default=name)


def includes(root, path, text):
    for name in re.findall(r'^\s*#\s*include\s*["<](.*?)[">]', text, re.MULTILINE):
        if name == MPI:
            yield name
        for base in (path.parent, root, root / "include"):
            if (base / name).is_file():
                yield os.path.relpath(base / name, root)
                break


def imports(root, path, text):
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            level, module = getattr(node, "level", 0), getattr(node, "module", None) or ""
            base = path.parents[level - 1] if level else root / "python"
            for alias in node.names:
                parts = f"{module}.{alias.name}".strip(".").split(".")
                if level or parts[0] == "sluice":
                    yield f"{base.joinpath(*parts).relative_to(root)}/"


def uses(root):
    """Pairs of a source file, and a file or module of the project that it uses."""
    for top in sorted({folder.split("/")[0] for folder in TABLE}):
        for path in sorted((root / top).rglob("*")):
            if path.is_file() and path.suffix != ".pyc":
                text = path.read_text(errors="replace")
                is_python = path.suffix == ".py" or re.match("#!.*python", text)
                for used in (imports if is_python else includes)(root, path, text):
                    yield str(path.relative_to(root)), used


def breaches(pairs):
    return [
        f"{user} uses {used}"
        for user, used in pairs
        if not {used, folder_of(used)} & {folder_of(user), *TABLE[folder_of(user)]}
    ]


def subfolder_cycle(pairs):
    """Subfolders that use each other in a circle, if any. Files above them may join them."""
    graph = graphlib.TopologicalSorter()
    for pair in pairs:
        user, used = (Path(name).parent.parts for name in pair)
        for depth, (one, other) in enumerate(zip(user, used, strict=False), 1):
            if one != other:
                graph.add("/".join(user[:depth]), "/".join(used[:depth]))
                break
    try:
        graph.prepare()
    except graphlib.CycleError as error:
        return error.args[1]
    return []


class Dependencies(unittest.TestCase):
    def test_the_table_points_only_upwards(self):
        above = {MPI}
        for folder, allowed in TABLE.items():
            self.assertTrue((ROOT / folder).is_dir(), folder)
            self.assertLessEqual(set(map(folder_of, allowed)), above, folder)
            above.add(folder)

    def test_the_code_uses_what_the_table_says_and_no_more(self):
        pairs = list(uses(ROOT))
        self.assertEqual(breaches(pairs), [], "see the table in docs/architecture.md")
        seen = {(folder_of(user), name) for user, used in pairs for name in (used, folder_of(used))}
        allowed = {(folder, name) for folder, names in TABLE.items() for name in names}
        self.assertEqual(allowed - seen, set(), "the table allows what nothing needs")

    def test_subfolders_depend_one_way(self):
        self.assertEqual(subfolder_cycle(uses(ROOT)), [])

    def test_a_cycle_of_subfolders_is_found(self):
        pairs = [("a/b/1.h", "a/c/d/1.h"), ("a/c/2.h", "a/1.h"), ("a/2.h", "a/b/1.h")]
        self.assertEqual(subfolder_cycle(pairs), [])
        self.assertEqual(set(subfolder_cycle([*pairs, ("a/c/3.h", "a/b/1.h")])), {"a/b", "a/c"})

    def test_each_kind_of_breach_is_found(self):
        wrong = {
            "engine/a.h": '#include "io/b.h"',
            "engine/b.cu": '#  include "../io/b.h"',
            "engine/c.cpp": "#include <mpi.h>",
            "osu-bench/a.cpp": "#include <sluice.h>",
            "transports/a.cpp": '#include "engine/a.h"',
            "python/sluice/a.py": "def late():\n    from sluice import folder",
            "python/sluice/folder/a.py": "import sluice.transfer.ssh",
            "python/sluice/folder/formats/a.py": "from ..plan import plan",
            "scripts/a": "#!/usr/bin/python3\nimport sluice",
        }
        right = {"io/b.h": '#include "engine/a.h"', "include/sluice.h": "#include <stddef.h>"}
        with tempfile.TemporaryDirectory() as folder:
            for name, text in (wrong | right).items():
                Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
                Path(folder, name).write_text(text)
            found = breaches(uses(Path(folder)))
        self.assertCountEqual([breach.split()[0] for breach in found], wrong)
