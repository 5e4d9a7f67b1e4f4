"""Writing a file so that a full disk, a crash or Ctrl-C leaves the earlier one as it was."""

import errno
import glob
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from coursemine.language import _

_DEVICES = (Path("/dev"), Path("/dev/fd"))  # /dev/stdout may lead to an ordinary file
_DRAFTS = ".coursemine-"
_PAUSES = (0.01, 0.03, 0.1, 0.3, 0.6)  # seconds


@contextmanager
def replacing(path: Path, *, follow: bool = True, private: bool = False) -> Iterator[Path]:
    """Yield a draft, which takes the file's place and permissions once it is whole and on disk.

    `follow` writes to where a link, pipe or device leads. Turn it off for a name that the user did
    not choose. `private` lets only the owner read the file.
    """
    if follow and (path.parent in _DEVICES or (path.exists() and not path.is_file())):
        yield path
        return
    target = path.resolve() if follow else path
    try:
        # Only its owner can enter this folder, so nobody else ever sees the draft.
        with TemporaryDirectory(prefix=_DRAFTS, dir=target.parent) as folder:
            draft = Path(folder, target.name)
            yield draft
            flush(draft)
            _replace(target, draft, private=private)
        flush(target.parent)
    except OSError as error:
        raise OSError(error.errno, reason_of(error), str(path)) from error


def _replace(target: Path, draft: Path, *, private: bool) -> None:
    """Windows replaces no file that is open. A reader or a virus scanner soon lets go of it."""
    for pause in (*_PAUSES, None):
        try:
            if private:
                draft.chmod(0o600)
            elif target.is_file() and not target.is_symlink():
                target.open("ab").close()  # A file that is read-only stays so.
                shutil.copymode(target, draft)
            draft.replace(target)
            return
        except OSError as error:
            if pause is None or not is_in_use(error):
                raise
            time.sleep(pause)


def is_in_use(error: OSError) -> bool:
    """Whether another program may have the file open. Windows reports that as a lack of rights."""
    file = error.filename2 or error.filename
    if not (isinstance(file, str | Path) and Path(file).is_file()):
        return False
    denied = os.name == "nt" and error.errno == errno.EACCES and os.access(file, os.W_OK)
    return denied or error.errno == errno.EBUSY  # the latter on a network drive


def reason_of(error: OSError) -> str:
    """Why a file cannot be read or written."""
    if is_in_use(error):
        return _(
            "It seems to be open in another program, such as Excel. Close it there and try again."
        )
    return error.strerror or str(error)


def save(path: str | os.PathLike[str], content: bytes, *, follow: bool = True) -> None:
    with replacing(Path(path), follow=follow) as draft:
        draft.write_bytes(content)


def write_private(path: Path, text: str) -> None:
    for earlier in path.parent.glob(f"{_DRAFTS}*/{glob.escape(path.name)}"):
        earlier.unlink(missing_ok=True)  # a killed process left it, and it may hold a secret
    with replacing(path, follow=False, private=True) as draft:
        draft.write_text(text, encoding="utf-8")


def remove_drafts(folder: Path) -> None:
    """Delete what killed processes left behind. Nobody else may be writing in the folder."""
    for drafts in folder.glob(f"{_DRAFTS}*/"):
        shutil.rmtree(drafts)


def flush(path: Path) -> None:
    """Wait until a file, or a folder's list of names, is on the disk."""
    try:
        descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
    except OSError as error:
        # Windows cannot open a folder, and some network drives cannot flush one.
        if not (path.is_dir() and error.errno in (errno.EACCES, errno.EINVAL)):
            raise
