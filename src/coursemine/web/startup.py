"""Making the application ready: its folder, its settings and its tables."""

import django
from django.conf import settings
from django.core.management import call_command
from django.db import DatabaseError
from filelock import FileLock

from coursemine.errors import WarehouseError
from coursemine.web.config import Config
from coursemine.web.settings import django_settings


def prepare(config: Config) -> None:
    """Call this once in a process, before importing anything that uses the models."""
    for folder in (config.home, config.folder, config.uploads):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with FileLock(config.folder / "prepare.lock"):
        configure(config)
        try:
            call_command("migrate", verbosity=0, interactive=False, skip_checks=True)
        except DatabaseError as error:
            raise WarehouseError(f"The database of accounts cannot be used: {error}") from None


def configure(config: Config) -> None:
    """Enough for a job's process, which never opens the database of accounts."""
    settings.configure(**django_settings(config))
    django.setup()
