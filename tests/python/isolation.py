"""Runs a suite in namespaces of its own: loopback alone, and one user with an empty home.

Nothing in there can reach a real service, a real key or the machine's own servers.
"""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

USER, HOST = "tester", "site.test"
_UNSHARE = ["unshare", "--map-root-user", "--net", "--mount"]
# The servers drop rights when they are root, which a user namespace cannot do; hence a second one.
_ENTER = """
set -e
PATH=$PATH:/usr/sbin:/sbin
ip link set lo up
for name in passwd group hosts; do mount -n --bind "$HOME/../$name" /etc/$name; done
[ ! -d /etc/ssh ] || mount -n -t tmpfs none /etc/ssh
exec unshare --map-user=1000 --map-group=1000 "$@"
"""


def inside():
    names = [name for _, name in socket.if_nameindex()]
    return os.environ.get("USER") == USER and "eth0" not in names and "ISOLATED" in os.environ


def required(case):
    """Marks a class whose tests run nowhere else."""
    return unittest.skipUnless(inside(), "needs user and network namespaces")(case)


def main():
    """In place of unittest.main()."""
    if inside() or subprocess.run([*_UNSHARE, "true"], capture_output=True).returncode:
        unittest.main()
    with tempfile.TemporaryDirectory(prefix="sluice-site-") as folder:
        home = Path(folder, "home")
        home.mkdir(0o700)
        Path(folder, "passwd").write_text(f"{USER}:*:1000:1000::{home}:/bin/sh\n")
        Path(folder, "group").write_text(f"{USER}:x:1000:\n")
        hosts = f"127.0.0.1 localhost\n127.0.0.2 {HOST}\n127.0.0.3 {socket.gethostname()}\n"
        Path(folder, "hosts").write_text(hosts)
        kept = ("PATH", "BUILD_FOLDER", "PYTHONPATH", "LD_LIBRARY_PATH")
        environment = {name: os.environ[name] for name in kept if name in os.environ}
        environment |= {"HOME": str(home), "USER": USER, "ISOLATED": "1", "LANG": "C.UTF-8"}
        command = [*_UNSHARE, shutil.which("sh"), "-c", _ENTER, "sh", sys.executable, *sys.argv]
        sys.exit(subprocess.run(command, env=environment).returncode)
