"""Settings of the whole process, which are for a command to make and never for the library."""

import ctypes
import gc
import signal

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4  # of glibc's mallopt
_OBJECTS_BETWEEN_COLLECTIONS = 100_000


def tune_memory() -> None:
    """Fresh pages for each block would cost a fifth more time, and so would collecting garbage."""
    mallopt = ctypes.CDLL(None).mallopt
    mallopt(_M_MMAP_MAX, 0)
    mallopt(_M_TRIM_THRESHOLD, 256 << 20)
    gc.freeze()  # or the collector of a forked child copies every page of the modules
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)


def tidy_up_when_terminated() -> None:
    """Lets the signals of a batch system or a closed terminal unwind as Ctrl-C does."""
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)
