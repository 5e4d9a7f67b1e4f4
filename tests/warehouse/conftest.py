import gzip
import json
import shutil

import pytest

from coursemine.api.warehouse import Warehouse
from coursemine.examples import write_examples
from tests.warehouse.servers import PASSWORD, MariaDB, PostgreSQL


@pytest.fixture(scope="session")
def moodle(data):
    return data / "moodle"


@pytest.fixture(scope="session")
def truth(moodle):
    return json.loads((moodle / "truth.json").read_text(encoding="utf-8"))


@pytest.fixture
def warehouse():
    return Warehouse()


def _running(kind):
    if not kind.is_installed():
        pytest.skip(f"{kind.__name__} is not installed")
    with kind.running() as server:
        yield server


@pytest.fixture(scope="session")
def mariadb():
    yield from _running(MariaDB)


@pytest.fixture(scope="session")
def postgresql():
    yield from _running(PostgreSQL)


class Site:
    """One of the reference dumps, loaded into a database of its own."""

    def __init__(self, server, moodle, folder="moodle-5.0", prefix="mdl_"):
        self.server, self.moodle, self.prefix, self.database = server, moodle, prefix, None
        self.load(folder)

    def load(self, folder):
        dump = self.moodle / folder / "db" / f"{self.server.scheme}.sql.gz"
        script = gzip.decompress(dump.read_bytes()).decode().replace("mdl_", self.prefix)
        self.database = self.server.load(script, self.database)

    def run(self, script):
        return self.server.run(script, self.database)

    def connect(self, warehouse, name="uni", **options):
        secret = warehouse.home.with_name("password")
        secret.parent.mkdir(exist_ok=True)
        secret.touch(0o600)
        secret.write_text(PASSWORD + "\n")
        url = self.server.url(self.database)
        warehouse.connect(name, url, secret_file=secret, **{"prefix": self.prefix} | options)
        return warehouse

    def synced(self, warehouse, **options):
        (status,) = self.connect(warehouse, **options).sync()
        assert status.error is None
        return warehouse


@pytest.fixture(scope="session")
def new_site(request, moodle):
    def make(server="postgresql", *args, **options):
        return Site(request.getfixturevalue(server), moodle, *args, **options)

    return make


@pytest.fixture
def site(new_site):
    """A site that the test may change."""
    return new_site()


@pytest.fixture(scope="session")
def final_site(new_site):
    """The site at the end of term. Tests only read it."""
    return new_site()


@pytest.fixture(scope="session")
def reference(final_site, tmp_path_factory):
    """A warehouse that has been synced from `final_site`. Tests only read it."""
    return final_site.synced(Warehouse(tmp_path_factory.mktemp("final") / "home"))


@pytest.fixture
def synced(reference, warehouse):
    """A copy of `reference` that the test may change."""
    shutil.copytree(reference.home, warehouse.home)
    return warehouse


@pytest.fixture(scope="session")
def downloads(tmp_path_factory):
    """The folders of the bundled example courses."""
    return write_examples(tmp_path_factory.mktemp("downloads"))


@pytest.fixture
def table(tmp_path):
    def write(name, *lines):
        (tmp_path / name).write_text("\n".join(lines) + "\n", encoding="utf-8")
        return tmp_path / name

    return write
