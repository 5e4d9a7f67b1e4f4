"""Ending with a message where the process may take only so much memory, as after `ulimit -v`.

A compiled library that gets no memory ends the process, so only a parent can speak of it.
"""

import atexit
import mmap
import os
import re
import signal
import sys
from pathlib import Path
from types import TracebackType

_MB = 1 << 20
# Loading a library or starting a thread asks for less, and fails with an error of any kind.
_LARGEST_REQUEST = 400 * _MB
_PASSED_ON = ("SIGINT", "SIGTERM", "SIGHUP")


def watch() -> None:
    """Under a cap, go on in a child process, and end as it does."""
    if not (caps := _caps()):
        return
    signals = {signal.SIGCHLD, *(signal.Signals[name] for name in _PASSED_ON)}
    before = signal.pthread_sigmask(signal.SIG_BLOCK, signals)
    is_orderly = mmap.mmap(-1, 1)  # shared with the child
    if not (child := os.fork()):
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
        os.environ["RUST_BACKTRACE"] = "0"
        sys.excepthook = _failed
        atexit.register(is_orderly.write_byte, 1)
        return
    while not (ended := os.waitpid(child, os.WNOHANG))[0]:
        sent = signal.sigwaitinfo(signals)
        # What the terminal sends has no sender, and reaches the child by itself.
        if sent.si_pid and sent.si_signo != signal.SIGCHLD:
            os.kill(child, sent.si_signo)
    code = os.waitstatus_to_exitcode(ended[1])
    if code in (1, -signal.SIGABRT, -signal.SIGSEGV) and not is_orderly[0]:
        print(
            "Error: There is not enough memory for this: the process is limited to "
            f"{min(caps.values()) // _MB:,} MB. Raise the limit (see `ulimit`), or give a shorter "
            "period or fewer items.",
            file=sys.stderr,
            flush=True,
        )
        code = 2
    os._exit(code if code >= 0 else 128 - code)


def is_reached() -> bool:
    if not (caps := _caps()):
        return False
    try:
        used = dict(re.findall(r"(\w+):\s+(\d+) kB", Path("/proc/self/status").read_text()))
    except MemoryError:
        return True
    return any(int(used[name]) * 1024 > cap - _LARGEST_REQUEST for name, cap in caps.items())


def _caps() -> dict[str, int]:
    """The limits in bytes, each by the name that the process's status has for its use."""
    if sys.platform != "linux":
        return {}
    import resource

    limits = {"VmPeak": resource.RLIMIT_AS, "VmData": resource.RLIMIT_DATA}
    caps = {name: resource.getrlimit(limit)[0] for name, limit in limits.items()}
    return {name: cap for name, cap in caps.items() if cap != resource.RLIM_INFINITY}


def _failed(kind: type[BaseException], error: BaseException, where: TracebackType | None) -> None:
    if is_reached():
        os._exit(1)
    sys.__excepthook__(kind, error, where)
