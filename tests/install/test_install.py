"""Installs the build, moves the tree, and uses it as a centre's users would."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
BUILD = Path(os.environ["BUILD_FOLDER"])
CLEAN = {name: value for name, value in os.environ.items() if not name.startswith("SLUICE_")}

scratch = tempfile.TemporaryDirectory()
unittest.addModuleCleanup(scratch.cleanup)
FOLDER = Path(scratch.name).resolve()
PREFIX = FOLDER / "moved here"
LIB = PREFIX / os.environ["LIBRARIES"]
SLUICE = PREFIX / "bin/sluice"


def run(*command, **variables):
    env = CLEAN | {name: str(value) for name, value in variables.items()}
    done = subprocess.run(command, cwd=FOLDER, env=env, capture_output=True, text=True, timeout=200)
    assert done.returncode == 0, f"{command}: {done.stdout}{done.stderr}"
    return done.stdout


def needs(program):
    return unittest.skipUnless(shutil.which(program), f"needs {program}")


def setUpModule():
    run("cmake", "--install", BUILD, "--prefix", FOLDER / "first")
    (FOLDER / "first").rename(PREFIX)


class Tree(unittest.TestCase):
    def test_a_job_is_compressed(self):
        job = [os.environ["LAUNCHER"], "-n", "2", PREFIX / "libexec/sluice/stirred_heat", "t", "3"]
        run(SLUICE, "run", "--mode=abs:0.01", "--policy=always", "--report=r.json", "--", *job)
        report = json.loads((FOLDER / "r.json").read_text())
        self.assertGreater(report["raw_bytes"], 3 * report["wire_bytes"])

    def test_holds_every_library_and_benchmark(self):
        for library in (BUILD / "lib").rglob("libsluice*.so*"):
            self.assertTrue((LIB / library.relative_to(BUILD / "lib")).exists(), library)
        for benchmark in (BUILD / "bin").glob("osu_*"):
            self.assertTrue((PREFIX / "libexec/sluice" / benchmark.name).exists(), benchmark)

    def test_no_file_points_back(self):
        places = [bytes(place) for place in (BUILD / "lib", FOLDER / "first")]
        for file in filter(Path.is_file, PREFIX.rglob("*")):
            contents = file.read_bytes()
            self.assertFalse([place for place in places if place in contents], file)

    @needs("modulecmd")
    def test_the_module_works_through_a_link(self):
        (FOLDER / "modules/sluice").mkdir(parents=True)
        (file,) = (PREFIX / "share/modulefiles/sluice").iterdir()
        (FOLDER / "modules/sluice" / file.name).symlink_to(file)
        python = f"{shlex.quote(sys.executable)} -Bc 'import sluice; print(sluice.version())'"
        script = f'eval "$(modulecmd bash load sluice)"; command -v sluice; {python}'
        shown = run("bash", "-ec", script, MODULEPATH=FOLDER / "modules")
        self.assertEqual(shown.splitlines(), [str(SLUICE), file.name])


class Programs(unittest.TestCase):
    def check_round_trip(self, program):
        ratio, error = map(float, run(program).split())
        self.assertGreater(ratio, 4)
        self.assertTrue(0 < error <= 0.01, error)

    def test_cmake(self):
        run("cmake", "-S", HERE / "consumer", "-B", "user", f"-DCMAKE_PREFIX_PATH={PREFIX}")
        run("cmake", "--build", "user")
        self.check_round_trip("user/round_trip")
        self.assertEqual((FOLDER / "user/preload.txt").read_text(), str(LIB / "libsluice.so"))
        self.assertEqual((FOLDER / "user/checkpoint").exists(), any(LIB.glob("libsluice-hdf5*")))

    def test_pkg_config(self):
        flags = run("pkg-config", "--cflags", "--libs", "sluice", PKG_CONFIG_PATH=LIB / "pkgconfig")
        source = HERE / "consumer/round_trip.c"
        run("cc", source, *shlex.split(flags), f"-Wl,-rpath,{LIB}", "-o", "round_trip")
        self.check_round_trip("./round_trip")


class Reference(unittest.TestCase):
    def page(self, name):
        text = run("mandoc", "-Wwarning", "-Tascii", "-Owidth=1000", PREFIX / "share/man" / name)
        return " ".join(re.sub(".\b", "", text).split())  # bold is overstruck

    def complete(self, *words):
        script = 'source "$0"; COMP_WORDS=(sluice "$@") COMP_CWORD=$#; _sluice'
        file = PREFIX / "share/bash-completion/completions/sluice"
        return run("bash", "-c", script + '; echo "${COMPREPLY[@]}"', file, *words).split()

    @needs("mandoc")
    def test_manual_pages(self):
        settings = self.page("man7/sluice-settings.7")
        for name in json.loads(run(SLUICE, "info", "--json"))["settings"]:
            self.assertIn(f" {name} ", settings)
        self.assertIn("unpack Give back a packed folder.", self.page("man1/sluice.1"))
        self.assertIn("--dry-run Show what would be run.", self.page("man1/sluice-run.1"))
        self.assertIn("--workers, --threads N Processes of", self.page("man1/sluice-pack.1"))

    def test_bash(self):
        self.assertEqual(self.complete("in"), ["info", "inspect"])
        self.assertEqual(self.complete("--json", "run", "--dry"), ["--dry-run"])
        self.assertEqual(self.complete("run", "--policy", "a"), ["auto", "always"])
        self.assertEqual(self.complete("compress", "--type", "=", "b"), ["bf16", "bytes"])
        self.assertEqual(self.complete("pack", "--arch"), ["--archive-size"])
        self.assertEqual(self.complete("compress", "in"), [])  # left to the names of files
        self.assertIn("bash", self.complete("run", "--", "bas"))
        self.assertEqual(self.complete("run", "--", "mpirun", "--dry"), [])

    @needs("zsh")
    def test_zsh(self):
        folder = PREFIX / "share/zsh/site-functions"
        shown = run("zsh", "-f", HERE / "complete.zsh", folder, "sluice run --polic\test\t")
        self.assertEqual(shown.strip(), "sluice run --policy=estimate")


@needs("dpkg-shlibdeps")
class Debian(unittest.TestCase):
    def test_only_the_core_libraries_are_required(self):
        quick = ["-D", "CPACK_DEBIAN_COMPRESSION_TYPE=none"]
        run("cpack", "--config", BUILD / "CPackConfig.cmake", "-G", "DEB", "-B", "deb", *quick)
        (package,) = (FOLDER / "deb").glob("sluice-mpi_*.deb")
        required = run("dpkg-deb", "--field", package, "Depends")
        recommended = run("dpkg-deb", "--field", package, "Recommends")
        self.assertRegex(required, "libfmt.*libhwloc.*libisal")
        self.assertNotRegex(required, "mpi|hdf5|ucx|fabric|xrt|zfp|python")
        for plugin, library in {"ucx": "libucx", "ofi": "libfabric", "hdf5": "libhdf5"}.items():
            if (LIB / f"libsluice-{plugin}.so").exists():
                self.assertIn(library, recommended)


if __name__ == "__main__":
    unittest.main()
