import json
import os
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings

from coursemine.cli import main

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of real exports and data sets, which lies beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the reference data in ../shared is absent")
    return folder


@pytest.fixture(autouse=True)
def private_home(tmp_path, monkeypatch):
    monkeypatch.setenv("COURSEMINE_HOME", str(tmp_path / "home"))
    monkeypatch.delenv("COLUMNS", raising=False)  # which xdist sets, and tables would wrap to


@pytest.fixture
def run():
    def invoke(*words, code=0):
        result = CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result

    return invoke


@pytest.fixture
def ask(run):
    def no_constants(name):
        pytest.fail(f"{name} is not JSON")

    return lambda *words: json.loads(
        run(*words, "--format", "json").stdout, parse_constant=no_constants
    )


@pytest.fixture(scope="session")
def downloads(tmp_path_factory):
    from coursemine.examples import write_examples

    return write_examples(tmp_path_factory.mktemp("downloads"))


def pytest_collection_modifyitems(items):
    for item in items:
        if marker := item.get_closest_marker("posix"):
            item.add_marker(pytest.mark.skipif(os.name == "nt", reason=marker.kwargs["reason"]))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"a skip fails in CI: {report.longrepr}"
    return report
