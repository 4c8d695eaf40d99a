"""The environment variables that point at shared stores. Without them all is embedded."""

import os
from pathlib import Path

from siterisk.errors import SiteriskError

DATABASE, TRACKING, RAY = "SITERISK_DATABASE_URL", "MLFLOW_TRACKING_URI", "RAY_ADDRESS"


def database_url() -> str | None:
    if not (url := os.environ.get(DATABASE)):
        return None
    scheme, _, rest = url.partition("://")
    if scheme.partition("+")[0] not in ("postgres", "postgresql"):
        raise SiteriskError(f"Write {DATABASE} as postgresql://USER:PASSWORD@HOST:PORT/DATABASE.")
    return f"postgresql+psycopg://{rest}"


def sqlite_url(file: Path) -> str:
    """SQLAlchemy ends a path at `?`, and decodes what follows `%`."""
    return "sqlite:///" + file.as_posix().replace("%", "%25").replace("?", "%3F")


def tracking_server() -> str | None:
    uri = os.environ.get(TRACKING, "")
    return uri if uri.lower().startswith(("http://", "https://")) else None


def ray_address() -> str | None:
    return os.environ.get(RAY) or None


def check_stores_belong_together() -> None:
    """The gate's log names versions by number, and so holds for only one registry."""
    if bool(database_url()) != bool(tracking_server()):
        raise SiteriskError(
            f"Shared stores need both {DATABASE} and, as an http(s) address, {TRACKING}. "
            "Set both, or unset both to use this workspace's own stores."
        )


def keep_embedded() -> None:
    """For this process and its children."""
    for name in (DATABASE, TRACKING, RAY):
        os.environ.pop(name, None)
