"""A connection gives the names of a course's students, with no roster."""

import coursemine as cm
from tests.travelling import botany
from tests.travelling.test_moodle_site import database, services, synced  # noqa: F401
from tests.warehouse.conftest import mariadb, postgresql  # noqa: F401


def assert_is_named(warehouse):
    synced(warehouse)
    names = warehouse.course("Botany").students(names=True).rows["name"]
    assert names.count() == 11
    assert set(names) <= {" ".join(botany.person(user)[:2]) for user in botany.STUDENTS}


def test_from_a_database(database):  # noqa: F811
    assert_is_named(database[0])


def test_from_the_web_services(services):  # noqa: F811
    warehouse = cm.Warehouse()
    warehouse.connect("uni", services.url, timezone="Europe/Berlin")
    assert_is_named(warehouse)
