"""Blocking calls over libglobus_ftp_client, the library under globus-url-copy.

That program can neither rename nor remove, and takes all its files at the start. The library
keeps one control and one data connection open for any number of operations.
"""

from __future__ import annotations

import ctypes
import errno
import os
import re
from collections.abc import Callable
from ctypes import byref, c_char_p, c_int, c_int64, c_size_t, c_void_p
from typing import Any, BinaryIO

_BLOCK_BYTES = 1 << 18
_GLOBAL_SPACE = -2
_Done = ctypes.CFUNCTYPE(None, c_void_p, c_void_p, c_void_p)
_Moved = ctypes.CFUNCTYPE(None, c_void_p, c_void_p, c_void_p, c_void_p, c_size_t, c_int64, c_int)


class FtpError(Exception):
    """What the library or the server said, on one line. `code` is the server's errno, if known."""

    def __init__(self, words: str):
        cause = re.search(r"GridFTP-Error-String: (.*?) \d{3}[ -]", words)
        super().__init__(cause[1] if cause else words)
        # By its words: older servers give no number, and numbers differ between systems.
        answer = words.partition("the server responded")[2]
        known = {"No such file or directory": errno.ENOENT, "File exists": errno.EEXIST}
        self.code = next((code for text, code in known.items() if text in answer), None)


class Client:
    """One connection. Callbacks run in this thread, while it polls."""

    def __init__(self, login: tuple[str, str] | None, progress: Callable[[], None]):
        os.environ["GLOBUS_THREAD_MODEL"] = "none"
        try:
            self._library = ctypes.CDLL("libglobus_ftp_client.so.2", ctypes.RTLD_GLOBAL)
        except OSError as error:
            raise FtpError(f"install globus-url-copy, whose library is needed: {error}") from error
        self._library.globus_error_get.restype = c_void_p
        self._library.globus_error_print_friendly.restype = c_char_p
        if self._library.globus_module_activate(self._symbol("globus_i_ftp_client_module")):
            raise FtpError("the GridFTP library did not start")
        self._progress = progress
        self._done = False
        self._error: str | None = None
        self._moved: tuple[int, bool] | None = None
        self._on_done, self._on_moved = _Done(self._note_done), _Moved(self._note_moved)
        self._buffer = ctypes.create_string_buffer(_BLOCK_BYTES)
        self._handle, options = byref(c_void_p()), byref(c_void_p())
        self._call("handleattr_init", options)
        self._call("handleattr_set_cache_all", options, 1)
        self._call("handle_init", self._handle, options)
        # Extended block mode keeps the data connection, but only a sender may open it. What we
        # read comes in stream mode, so that the server never has to get through a firewall.
        self._blocks, self._stream = self._attributes("E", login), self._attributes("S", login)

    def command(self, name: str, *arguments: bytes | int) -> None:
        """Runs mkdir, rmdir, delete, move or chmod."""
        self._begin(name, *arguments, self._blocks)
        self._finish()

    def put(self, url: bytes, file: BinaryIO) -> None:
        size, offset, last = os.fstat(file.fileno()).st_size, 0, False
        self._begin("put", url, self._blocks, None)
        while not last and not self._error:
            count = os.preadv(file.fileno(), [self._buffer], offset)
            last = count == 0 or offset + count >= size
            self._move("register_write", c_size_t(count), c_int64(offset), last)
            offset += count
        self._finish()

    def get(self, url: bytes) -> bytes:
        self._begin("get", url, self._stream, None)
        return self._receive()

    def machine_list(self, url: bytes) -> bytes:
        self._begin("machine_list", url, self._stream)
        return self._receive()

    def _attributes(self, mode: str, login: tuple[str, str] | None) -> Any:
        attributes = byref(c_void_p())
        self._call("operationattr_init", attributes)
        self._call("operationattr_set_mode", attributes, ord(mode))
        if login:
            user, password = (word.encode() for word in login)
            self._call(
                "operationattr_set_authorization", attributes, None, user, password, None, None
            )
        return attributes

    def _receive(self) -> bytes:
        received, last = bytearray(), False
        while not last and not self._error:
            count, last = self._move("register_read", c_size_t(_BLOCK_BYTES))
            received += ctypes.string_at(self._buffer, count)
        self._finish()
        return bytes(received)

    def _begin(self, name: str, *arguments: object) -> None:
        self._done, self._error = False, None
        self._call(name, self._handle, *arguments, self._on_done, None)

    def _move(self, name: str, *arguments: object) -> tuple[int, bool]:
        self._moved = None
        try:
            self._call(name, self._handle, self._buffer, *arguments, self._on_moved, None)
        except FtpError:
            self._finish()  # the operation has failed, and knows better why
            raise
        while not self._moved:
            self._poll()
        self._progress()
        return self._moved

    def _finish(self) -> None:
        while not self._done:
            self._poll()
        if self._error:
            raise FtpError(self._error)

    def _poll(self) -> None:
        forever = self._symbol("globus_i_abstime_infinity")
        self._library.globus_callback_space_poll(forever, _GLOBAL_SPACE)

    def _note_done(self, _argument: int, _handle: int, error: int | None) -> None:
        self._done = True
        self._note(error)

    def _note_moved(self, *arguments: int) -> None:
        _, _, error, _, count, _, last = arguments
        self._moved = count, bool(last)
        self._note(error)

    def _note(self, error: int | None) -> None:
        if error:
            self._error = self._words(error)
        self._library.globus_callback_signal_poll()

    def _call(self, name: str, *arguments: object) -> None:
        if result := getattr(self._library, f"globus_ftp_client_{name}")(*arguments):
            raise FtpError(self._words(self._library.globus_error_get(result)))

    def _words(self, error: int) -> str:
        text = self._library.globus_error_print_friendly(c_void_p(error)) or b"unknown error"
        return " ".join(text.decode(errors="replace").split())

    def _symbol(self, name: str) -> Any:
        return byref(c_int.in_dll(self._library, name))
