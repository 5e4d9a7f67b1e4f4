import json
import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(os.name == "nt", reason="sends POSIX signals")

# Ctrl-C arrives while a module is being imported, which may hide it behind an error of its own.
INTERRUPTED_AT = """
import signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)
module, hides = sys.argv.pop(1), sys.argv.pop(1) == "True"

class Finder:
    def find_spec(self, name, *_):
        if name == module:
            try:
                signal.raise_signal(signal.SIGINT)
            except KeyboardInterrupt:
                if hides:
                    raise ImportError("initialisation failed") from None
                raise

sys.meta_path.insert(0, Finder())
from coursemine.__main__ import run
run()
"""


@pytest.mark.parametrize(
    ("module", "hides"), [("click", False), ("polars", False), ("numpy", True)]
)
def test_ctrl_c_exits_130_without_a_traceback(module, hides, downloads):
    words = [sys.executable, "-c", INTERRUPTED_AT, module, str(hides), "usage", downloads["Java"]]
    ended = subprocess.run(words, capture_output=True, text=True)
    assert (ended.returncode, ended.stdout) == (130, "")
    assert "Traceback" not in ended.stderr


@pytest.mark.parametrize(("where", "code"), [("Ex1", 0), ("Ex9", 2)])
def test_the_quick_exit_keeps_the_output_and_the_code(where, code, downloads):
    words = ["usage", downloads["Java"], "--where", where, "--format", "json"]
    ended = subprocess.run([sys.executable, "-m", "coursemine", *words], capture_output=True)
    assert ended.returncode == code
    assert json.loads(ended.stdout)["rows"] if code == 0 else b"nearest" in ended.stderr
