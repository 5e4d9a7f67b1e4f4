"""What the icon starts: a personal server that opens the browser, with a log for its messages.

It imports little before the log is open, so that a damaged installation is reported too.
"""

import argparse
import faulthandler
import logging
import os
import sys
import tempfile
import warnings
from importlib import import_module
from pathlib import Path
from typing import IO

from coursemine.desktop import dialogs
from coursemine.errors import SettingError
from coursemine.language import _, translated
from coursemine.version import VERSION

log = logging.getLogger("coursemine")

_LOG_BYTES = 1_000_000


def run() -> int:
    parser = argparse.ArgumentParser(prog="python -m coursemine.desktop")
    parser.add_argument("--home", type=Path)
    home = parser.parse_args().home
    stream = None
    try:
        from coursemine.warehouse.storage.home import Home

        home = Home.at(home).folder
        stream = _log_to(_log_in(home))
        _serve(home)
    except Exception as failure:
        from coursemine.web.starting import what_failed

        stream = stream or _log_to(Path(tempfile.mkdtemp(prefix="coursemine-"), "coursemine.log"))
        log.exception("coursemine could not start.")
        with translated(dialogs.system_language()):
            details = _("The details are in {path}", path=stream.name)
            text = f"{what_failed(failure)}\n\n{details}"
            dialogs.show(_("coursemine could not start"), text, Path(stream.name))
        return 1
    return 0


def precompile() -> None:
    """Import what a start needs, so that Python keeps it compiled. The installer calls this."""
    _refuse_old_processors()
    with translated("de"):  # loads Babel
        for module in ("cli", "web.server", "web.settings", "api.warehouse", "api.report"):
            import_module(f"coursemine.{module}")


def _refuse_old_processors() -> None:
    """Polars warns of a processor that it cannot run on, and then crashes."""
    warnings.filterwarnings("error", "Missing required CPU features", RuntimeWarning)


def _serve(home: Path) -> None:
    import click

    from coursemine.web.config import Config
    from coursemine.web.server import serve

    def show(link: str) -> None:
        if click.launch(link):
            with translated(dialogs.system_language()):
                dialogs.show(_("Open this link in your browser"), link)

    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    log.info("Starting coursemine %s on %s.", VERSION, sys.platform)
    _refuse_old_processors()
    try:
        # The link signs its holder in, so it stays out of the log.
        serve(Config(home=home, port=0), lambda _link: log.info("It is running."), show)
    except RuntimeWarning as warning:
        with translated(dialogs.system_language()):
            raise SettingError(_("This computer's processor lacks AVX2.")) from warning


def _log_in(home: Path) -> Path:
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    return home / "coursemine.log"


def _log_to(path: Path) -> IO[str]:
    """Send every message of this process to the file, even that of a crash."""
    mode = "w" if path.exists() and path.stat().st_size > _LOG_BYTES else "a"
    stream = path.open(mode, 1, "utf-8", "backslashreplace")
    sys.stdout = sys.stderr = stream
    faulthandler.enable(stream)
    logging.basicConfig(stream=stream, format="%(asctime)s %(message)s")
    log.setLevel(logging.INFO)
    return stream


if __name__ == "__main__":
    sys.exit(run())
