"""The `coursemine` process: its start, Ctrl-C and its end. `cli` has the commands."""

import atexit
import gc
import io
import os
import signal
import sys

from coursemine import memory_cap
from coursemine.errors import INTERRUPTED

_LONG_RUNNING = {"serve", "sync", "batch"}


def run() -> None:
    memory_cap.watch()
    interrupted = False

    def interrupt(*_details: object) -> None:
        nonlocal interrupted
        interrupted = True
        raise KeyboardInterrupt

    _use_utf8()
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, interrupt)
    if _LONG_RUNNING.isdisjoint(sys.argv):
        gc.set_threshold(500_000)  # Imports make many objects and no garbage.
    code: object = None
    # Registered first, so that it runs after every library's own cleaning up.
    atexit.register(lambda: _leave(code))
    try:
        from coursemine.cli import main

        main(prog_name="coursemine")
    except SystemExit as leaving:
        code = INTERRUPTED if interrupted and leaving.code else leaving.code
    except BaseException:
        # A compiled library turns Ctrl-C into an error of its own.
        if not interrupted:
            raise
        code = INTERRUPTED
    sys.exit(code)  # type: ignore[arg-type]


def _use_utf8() -> None:
    """Files and pipes get UTF-8, where Windows would use a code page that lacks most letters."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        stream = getattr(sys, name)
        if stream is None:  # as in a program without a console
            setattr(sys, name, open(os.devnull, mode, encoding="utf-8"))  # noqa: PTH123, SIM115
        elif isinstance(stream, io.TextIOWrapper):
            # PowerShell begins what it pipes with a byte order mark.
            utf8 = "utf-8-sig" if name == "stdin" else "utf-8"
            encoding = stream.encoding if stream.isatty() else utf8
            errors = "surrogateescape" if name == "stdin" else "backslashreplace"
            stream.reconfigure(encoding=encoding, errors=errors)


def _leave(code: object) -> None:
    """Exit at once on success: freeing every object one by one would take a quarter of a second."""
    if code == 0:
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(0)


if __name__ == "__main__":
    run()
