"""Setting Django up from a `Config`: its settings, its folders and its tables."""

import hashlib
import secrets
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import django
from django.conf import settings
from django.core.management import call_command
from django.db import DatabaseError
from filelock import FileLock

from coursemine.atomic import write_private
from coursemine.errors import SettingError, WarehouseError
from coursemine.language import LANGUAGES
from coursemine.web.config import Config
from coursemine.web.starting import LANGUAGE_COOKIE

_HERE = Path(__file__).parent
_REPORT_PARTS = _HERE.parent / "render" / "templates"
_VALIDATORS = "django.contrib.auth.password_validation"

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "django_htmx",
    "coursemine.web",
    "coursemine.web.lti",
    "coursemine.web.sso",
    "coursemine.web.who",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "coursemine.web.middleware.headers",
    "coursemine.web.middleware.speaking",
    "django.middleware.common.CommonMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    # Before the check for forgery, which reads the request's body.
    "coursemine.web.middleware.Gate",
    "django.middleware.csrf.CsrfViewMiddleware",
]


def prepare(config: Config) -> None:
    """Set Django up and migrate. Call it once, before importing anything that uses the models."""
    for folder in (config.home, config.folder, config.uploads):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with FileLock(config.folder / "prepare.lock"):
        configure(config)
        try:
            call_command("migrate", verbosity=0, interactive=False, skip_checks=True)
        except DatabaseError as error:
            raise WarehouseError(f"The database of accounts cannot be used: {error}") from None


def configure(config: Config) -> None:
    """Set Django up without opening the database of accounts, as a job's process needs it."""
    settings.configure(**django_settings(config))
    django.setup()


def django_settings(config: Config) -> dict[str, Any]:
    secret = _secret(config.folder / "secret")
    # Browsers share cookies between the ports of a host, and so between two personal servers.
    tag = hashlib.sha256(f"cookie {secret}".encode()).hexdigest()[:8]
    host = urlsplit(config.address).hostname or ""
    return {
        "COURSEMINE": config,
        "SECRET_KEY": secret,
        "INSTALLED_APPS": INSTALLED_APPS,
        "MIDDLEWARE": MIDDLEWARE,
        "ROOT_URLCONF": "coursemine.web.urls",
        "DATABASES": {"default": _database(config)},
        "DEFAULT_AUTO_FIELD": "django.db.models.BigAutoField",
        "TEMPLATES": [
            {
                "BACKEND": "django.template.backends.jinja2.Jinja2",
                "DIRS": [_HERE / "templates", _REPORT_PARTS],
                "OPTIONS": {
                    "environment": "coursemine.web.templating.environment",
                    "context_processors": [
                        "coursemine.web.lti.first_upload.for_templates",
                        "coursemine.web.sso.views.for_templates",
                    ],
                },
            }
        ],
        "FORM_RENDERER": "django.forms.renderers.Jinja2",
        "STATIC_URL": "/static/",
        "STATICFILES_DIRS": [("report", _REPORT_PARTS)],
        "WHITENOISE_USE_FINDERS": True,
        "AUTH_USER_MODEL": "web.Account",
        "AUTH_PASSWORD_VALIDATORS": [
            {"NAME": f"{_VALIDATORS}.MinimumLengthValidator", "OPTIONS": {"min_length": 10}},
            {"NAME": f"{_VALIDATORS}.CommonPasswordValidator"},
            {"NAME": f"{_VALIDATORS}.UserAttributeSimilarityValidator"},
        ],
        "PASSWORD_RESET_TIMEOUT": 7 * 24 * 3600,
        "ALLOWED_HOSTS": [f"[{host}]" if ":" in host else host, "localhost", "127.0.0.1", "[::1]"],
        "CSRF_TRUSTED_ORIGINS": [config.address] if config.url else [],
        "CSRF_FAILURE_VIEW": "coursemine.web.pages.form_expired",
        "CSRF_COOKIE_NAME": f"coursemine_form_{tag}",
        "CSRF_COOKIE_HTTPONLY": True,
        "CSRF_COOKIE_SECURE": config.https,
        "SESSION_COOKIE_NAME": f"coursemine_{tag}",
        "SESSION_COOKIE_SECURE": config.https,
        "SESSION_COOKIE_AGE": (12 if config.accounts else 30 * 24) * 3600,
        "SECURE_HSTS_SECONDS": 365 * 24 * 3600 * config.https,
        "MESSAGE_STORAGE": "django.contrib.messages.storage.session.SessionStorage",
        "CACHES": {
            "default": {
                "BACKEND": "django.core.cache.backends.locmem.LocMemCache",
                "OPTIONS": {"MAX_ENTRIES": 100_000},
            }
        },
        "FILE_UPLOAD_TEMP_DIR": config.uploads,
        "DATA_UPLOAD_MAX_NUMBER_FILES": 500,
        "DATA_UPLOAD_MAX_NUMBER_FIELDS": 20_000,  # a tick for each student of a large course
        "LANGUAGES": list(LANGUAGES.items()),
        "LANGUAGE_CODE": "en",
        "LANGUAGE_COOKIE_NAME": LANGUAGE_COOKIE,
        "TIME_ZONE": "UTC",
        "LOGGING": {
            "version": 1,
            "disable_existing_loggers": False,
            "handlers": {"errors": {"class": "logging.StreamHandler", "level": "ERROR"}},
            "loggers": {
                "django": {"handlers": ["errors"], "propagate": False},
                "waitress.queue": {"level": "ERROR"},
            },
        },
    }


def _secret(path: Path) -> str:
    if not path.exists():
        write_private(path, secrets.token_urlsafe(48))
    return path.read_text(encoding="ascii")


def _database(config: Config) -> dict[str, Any]:
    if not config.database:
        return {
            "ENGINE": "django.db.backends.sqlite3",
            "NAME": config.folder / "accounts.sqlite",
            "CONN_MAX_AGE": None,
            "OPTIONS": {
                "init_command": "PRAGMA journal_mode = WAL; PRAGMA secure_delete = ON",
                "transaction_mode": "IMMEDIATE",
                "timeout": 20,
            },
        }
    if not config.database.startswith(("postgres://", "postgresql://")):
        raise SettingError("Give the database as postgresql://USER:PASSWORD@HOST/NAME.")
    if not find_spec("psycopg"):
        raise SettingError("PostgreSQL needs an extra: pip install 'coursemine[database]'.")
    import dj_database_url

    try:
        return dict(
            dj_database_url.parse(config.database, conn_max_age=600, conn_health_checks=True)
        )
    except ValueError:
        raise SettingError(
            "The database's address is not valid. Percent-encode its password."
        ) from None
