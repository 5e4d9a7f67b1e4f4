"""What the person who starts the server chooses."""

import secrets
from dataclasses import dataclass, field
from pathlib import Path

from coursemine.addresses import is_loopback, is_safe, web_parts
from coursemine.errors import SettingError


@dataclass(frozen=True, kw_only=True)
class Config:
    home: Path
    # Without accounts the server is personal: one owner, on loopback, signed in by a link.
    accounts: bool = False
    host: str = "127.0.0.1"
    port: int = 8000
    url: str | None = None  # as users reach it, through the proxy
    proxy: str = "127.0.0.1"  # the proxy that is trusted to give a visitor's address
    database: str | None = field(default=None, repr=False)
    max_upload_mb: int = 500
    sync_seconds: float | None = None
    owner_token: str = field(default_factory=lambda: secrets.token_urlsafe(24), repr=False)

    def __post_init__(self) -> None:
        exposed = self.url or not is_loopback(self.host)
        if exposed and not self.accounts:
            raise SettingError(
                "Others could reach this address, so it needs accounts. Add --accounts and --url, "
                "or leave out --host and --url."
            )
        if exposed and not _is_safe(self.url or ""):
            raise SettingError(
                "Give --url with the https address at which users reach the server through its "
                "proxy, without a path, such as https://coursemine.example.edu."
            )

    @property
    def folder(self) -> Path:
        return self.home / "web"

    @property
    def uploads(self) -> Path:
        return self.folder / "uploads"

    @property
    def https(self) -> bool:
        return bool(self.url and self.url.startswith("https:"))

    @property
    def address(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return (self.url or f"http://{host}:{self.port}").rstrip("/")


def current() -> Config:
    from django.conf import settings

    config: Config = settings.COURSEMINE
    return config


def _is_safe(url: str) -> bool:
    parts = web_parts(url)
    return bool(parts and is_safe(parts) and parts.path in ("", "/"))
