"""The SSH and GridFTP movers, against a real sshd and a real globus-gridftp-server."""

import signal
import socket
import subprocess
import threading
from pathlib import Path
from unittest import mock
from urllib.parse import quote

import harness
import isolation
import servers
from mover_checks import MoverChecks, options

from sluice.errors import SluiceError, UsageError
from sluice.transfer import routes
from sluice.transfer.ssh import split_destination


class ServerChecks(MoverChecks):
    def test_one_login_serves_many_calls(self):
        mover = self.mover()
        mover.make_folders([""])
        for name in "abc":
            mover.send([self.shipment(name, 1000)], lambda _: None)
            mover.rename([(name, "last")])
            self.assertEqual(mover.list_folder(""), {"last": 1000})
        self.assertEqual(self.server.logins(), 1)

    def test_a_server_that_dies_is_an_error_and_so_is_a_dead_one(self):
        mover = self.mover()
        mover.make_folders([""])
        files = [self.shipment("first", 1), *[self.shipment("next", 1 << 20)] * 2000]
        with self.assertRaisesRegex(SluiceError, "site|127.0.0.1"):
            mover.send(files, lambda _: self.server.kill())
        with self.assertRaisesRegex(SluiceError, "Connection refused"):
            self.mover().make_folders([""])

    def test_a_silent_server_is_an_error(self):
        mover = self.mover("--timeout", 50)
        mover.make_folders([""])
        (session,) = mover._idle
        session.timeout /= 500  # only now, so that a slow login cannot fail the test
        self.server.signal(signal.SIGSTOP)
        with self.assertRaisesRegex(SluiceError, "no answer for 0.1 s"):
            mover.send([self.shipment("x", 1 << 20)], self.fail)

    def test_closing_ends_a_call_in_flight(self):
        mover = self.mover()
        mover.make_folders([""])
        self.server.signal(signal.SIGSTOP)
        threading.Timer(0.1, mover.close).start()
        with self.assertRaisesRegex(SluiceError, "lost|stopped"):
            mover.list_folder("")


@isolation.required
class Ssh(ServerChecks, harness.Case):
    def setUp(self):
        super().setUp()
        self.server = servers.Sshd(self, "ControlPath ~/.ssh/master\n")
        self.destination = f"{isolation.USER}@site:{self.target}"

    def test_a_whole_transfer_takes_one_connection(self):
        self.transfer_and_check()
        self.assertEqual(self.server.logins(), 1)

    def test_the_users_own_master_is_used(self):
        command = ["ssh", "-MT", "site", "echo; cat"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as master:
            master.stdout.readline()
            mover = self.mover()
            mover.make_folders([""])
            mover.close()
            master.terminate()
        self.assertEqual(self.server.logins(), 1)

    def test_a_relative_folder_is_in_the_home(self):
        for self.destination in ("site:a b", "site:~/a b/"):
            self.assertEqual(self.mover().root, str(Path.home() / "a b"))

    def test_a_missing_python_is_named(self):
        with self.assertRaisesRegex(SluiceError, "site: cannot connect.*python9.*not found"):
            self.mover("--remote-python", "python9")


@isolation.required
class GridFtp(ServerChecks, harness.Case):
    far = "far/it's 100% %41"

    def setUp(self):
        super().setUp()
        self.server = servers.GridFtp(self)
        self.destination = self.server.url + quote(str(self.target))

    def test_files_of_any_name_and_size_arrive_and_can_be_renamed_and_removed(self):
        self.far = MoverChecks.far
        self.destination = servers.GridFtp(self, secure=True).url + str(self.target)
        super().test_files_of_any_name_and_size_arrive_and_can_be_renamed_and_removed()

    def test_names_that_plain_ftp_would_spoil_wait_for_archives_which_unpack_over_ssh(self):
        sshd = servers.Sshd(self)
        self.transfer_and_check("--unpack-launcher", "ssh:site nice")
        self.assertEqual(sshd.logins(), 1)

    def test_a_session_that_the_server_may_have_dropped_is_not_used(self):
        mover = self.mover()
        mover.make_folders([""])
        with mock.patch("sluice.transfer.sessions._LONGEST_REST_SECONDS", 0):
            self.assertEqual(mover.list_folder(""), {})
        self.assertEqual(self.server.logins(), 2)

    def test_a_name_that_the_server_would_spoil_is_refused(self):
        for name in ("two\nlines", "é"):
            with self.assertRaisesRegex(SluiceError, "FTP carries no"):
                self.mover().make_folders([name])


@isolation.required
class Destinations(harness.Case):
    def test_an_ftp_login_comes_from_netrc(self):
        """Against a stand-in that refuses every login."""
        netrc, heard = Path.home() / ".netrc", []
        netrc.write_text("machine 127.0.0.1 login ann password a%secret\n")
        netrc.chmod(0o600)
        self.addCleanup(netrc.unlink)

        def refuse():
            with listener.accept()[0] as peer, peer.makefile("rwb", 0) as talk:
                for answer in (b"220 Hello", b"331 Password", b"530 Login incorrect"):
                    talk.write(answer + b"\r\n")
                    heard.append(talk.readline())

        with socket.create_server(("127.0.0.1", 0)) as listener:
            threading.Thread(target=refuse, daemon=True).start()
            mover = routes.open_mover(f"ftp://127.0.0.1:{listener.getsockname()[1]}/x", options())
            self.assertRaisesRegex(SluiceError, "530 Login incorrect$", mover.list_folder, "")
        self.assertEqual(heard[:2], [b"USER ann\r\n", b"PASS a%secret\r\n"])

    def test_hosts_are_told_from_local_paths(self):
        places = {"h:": ("h", ""), "u@h:a:b": ("u@h", "a:b"), "u@[::1]:/x": ("u@[::1]", "/x")}
        for text, place in (places | dict.fromkeys(["./a:b", "/a:b", "a", ":a"])).items():
            self.assertEqual(split_destination(text), place)

    def test_wrong_ones_are_refused(self):
        for text, message in {
            "-v:x": "not a host",
            "u@-v:x": "not a host",
            "a b:x": "not a host",
            "ftp://u:secret@localhost/x": "^others can read a password",
            "ftp://localhost:99999/x": "is not like",
            "ftp://localhost/é": "only printable ASCII",
            "gsiftp://localhost": "is not like",
            "s3://bucket/x": "cannot send to s3",
            "globus://name/x": "UUID",
        }.items():
            with self.assertRaisesRegex(UsageError, message):
                routes.open_mover(text, options())


if __name__ == "__main__":
    isolation.main()
