"""A real sshd and a real globus-gridftp-server, on loopback. See isolation.py."""

import contextlib
import itertools
import os
import shutil
import signal
import socket
import subprocess
import time
import unittest
from pathlib import Path

import harness
import isolation

_PORTS = itertools.count(2200)


def program(name):
    folders = [harness.BUILD / "test-servers/usr/sbin", "/usr/sbin", os.environ["PATH"]]
    path = shutil.which(name, path=os.pathsep.join(map(str, folders)))
    if not path:
        raise unittest.SkipTest(f"{name} is not installed")
    return path


def run(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, timeout=60, **options)


class Server:
    def __init__(self, case):
        assert isolation.inside()
        self.port = next(_PORTS)
        self.log = case.folder / f"server-{self.port}.log"
        self._case = case

    def start(self, *command, address="127.0.0.1", **variables):
        with self.log.open("ab") as log:
            environment = os.environ | variables
            self._process = subprocess.Popen(map(str, command), stderr=log, env=environment)
        self._case.addCleanup(self.kill)
        for _ in range(2000):
            with (
                contextlib.suppress(ConnectionError),
                socket.create_connection((address, self.port)),
            ):
                return
            assert self._process.poll() is None, self.log.read_text()
            time.sleep(0.01)
        raise AssertionError(f"{command[0]} did not start")

    def signal(self, number):
        """To the server and all that it has started."""
        family = [self._process.pid] if self._process.poll() is None else []
        for pid in family:
            with contextlib.suppress(FileNotFoundError, ProcessLookupError):
                family += map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split())
        for pid in family:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, number)

    def kill(self):
        self.signal(signal.SIGKILL)
        self._process.wait()


class Sshd(Server):
    """The host `site` of the user's own ssh configuration."""

    def __init__(self, case, extra_configuration=""):
        super().__init__(case)
        keys = Path.home() / ".ssh"
        if not keys.exists():
            keys.mkdir(0o700)
            for name in ("host", "user"):
                run("ssh-keygen", "-t", "ed25519", "-N", "", "-f", keys / name)
            (keys / "known_hosts").write_text(f"site {(keys / 'host.pub').read_text()}")
            # A login script that prints is common, and breaks scp.
            (keys / "rc").write_text("printf 'Welcome.\\nNo newline'\n")
        (keys / "config").write_text(
            f"Host site\nHostName 127.0.0.1\nPort {self.port}\nHostKeyAlias site\n"
            f"IdentityFile {keys}/user\nKexAlgorithms curve25519-sha256\nRequestTTY force\n"
            + extra_configuration
        )
        settings = [f"ListenAddress 127.0.0.1:{self.port}", f"HostKey {keys}/host", "PidFile none"]
        settings += [f"AuthorizedKeysFile {keys}/user.pub", "StrictModes no"]
        settings += [f'SetEnv "PYTHONPATH={harness.PACKAGES}"']
        unpacked = harness.BUILD / "test-servers/usr/lib/openssh"
        for name, setting in (("session", "SshdSessionPath"), ("auth", "SshdAuthPath")):
            if (unpacked / f"sshd-{name}").exists():  # OpenSSH has had these since 9.8 and 10.0
                settings.append(f'{setting} "{unpacked}/sshd-{name}"')
        self.start(program("sshd"), "-De", "-f", "/dev/null", *(f"-o{line}" for line in settings))

    def logins(self):
        return self.log.read_text().count("Accepted publickey")


class GridFtp(Server):
    """Anonymous with ftp://, or with gsiftp:// and certificates from an authority of its own."""

    def __init__(self, case, secure=False):
        super().__init__(case)
        host, address = (isolation.HOST, "127.0.0.2") if secure else ("127.0.0.1",) * 2
        self.url = f"{'gsiftp' if secure else 'ftp'}://{host}:{self.port}"
        options = ["-p", self.port, "-control-interface", address, "-data-interface", address]
        options += ["-c", "/dev/null", "-rp", f"RW{case.folder}", "-log-level", "ERROR,INFO"]
        options += ["-logfile", self.log, "-log-module", "stdio:buffer=0"]
        options += ["-disable-usage-stats", *([] if secure else ["-aa"])]
        variables = _certificates(case.folder / "grid") if secure else {}
        server = program("globus-gridftp-server")
        # For each anonymous login it runs itself again, by default from /usr/sbin.
        self.start(server, "-exec", server, *options, address=address, **variables)

    def logins(self):
        return self.log.read_text().count("successfully authorized")


def _certificates(folder):
    """Puts the user's where GSI looks for them, and returns the server's environment."""
    trusted = Path.home() / ".globus/certificates"
    trusted.mkdir(parents=True, exist_ok=True)
    folder.mkdir()

    # One key serves all three, since making one takes longer than most tests.
    run("openssl", "genrsa", "-out", folder / "key", "2048")

    def issue(name, *options):
        files = ["-key", "key", "-out", f"{name}.pem", "-subj", f"/O=Test/CN={name}"]
        run("openssl", "req", "-x509", *files, *options, cwd=folder)

    issue("ca")
    signed = ["-CA", "ca.pem", "-CAkey", "key", "-addext", "basicConstraints=CA:FALSE"]
    issue("user", *signed)
    issue(isolation.HOST, *signed, "-addext", f"subjectAltName=DNS:{isolation.HOST}")
    name = (
        run("openssl", "x509", "-hash", "-noout", "-in", folder / "ca.pem").stdout.decode().strip()
    )
    shutil.copy(folder / "ca.pem", trusted / f"{name}.0")
    (trusted / f"{name}.signing_policy").write_text(
        "access_id_CA X509 '/O=Test/CN=ca'\npos_rights globus CA:sign\n"
        "cond_subjects globus '\"/O=Test/*\"'\n"
    )
    shutil.copy(folder / "user.pem", trusted.parent / "usercert.pem")
    shutil.copy(folder / "key", trusted.parent / "userkey.pem")
    (folder / "map").write_text(f'"/O=Test/CN=user" {isolation.USER}\n')
    return {
        "X509_USER_CERT": f"{folder}/{isolation.HOST}.pem",
        "X509_USER_KEY": f"{folder}/key",
        "GRIDMAP": f"{folder}/map",
    }
