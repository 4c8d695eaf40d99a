"""API keys. Only a hash of each is stored."""

from dataclasses import dataclass
from hashlib import sha256
from secrets import token_urlsafe
from typing import Any

import sqlalchemy as sa

from siterisk.errors import ConflictError, NotFoundError, SiteriskError, quoted
from siterisk.store.database import Database, now
from siterisk.store.tables import api_keys

_LIVE = api_keys.c.revoked_at.is_(None)


@dataclass(frozen=True)
class Caller:
    name: str
    role: str
    rate: int  # requests a second


def key_hash(key: bytes) -> str:
    # A key is 256 random bits, so a slow hash would add nothing.
    return sha256(key).hexdigest()


class Keys:
    def __init__(self, database: Database) -> None:
        self._database = database

    def create(self, caller: Caller) -> str:
        if not (0 < len(caller.name) <= 200 and caller.name.isprintable() and caller.name.strip()):
            raise SiteriskError("Give the key a name of up to 200 printable characters.")
        key = f"sr_{token_urlsafe(32)}"
        with self._database.writing() as connection:
            if connection.scalar(
                sa.select(api_keys.c.id).where(_LIVE, api_keys.c.name == caller.name)
            ):
                raise ConflictError(
                    f"{quoted(caller.name)} has a key. Revoke it first, or take another name."
                )
            entry = vars(caller) | {"hash": key_hash(key.encode()), "created_at": now()}
            connection.execute(api_keys.insert().values(entry))
        return key

    def revoke(self, name: str) -> None:
        with self._database.writing() as connection:
            revocation = (
                api_keys.update().where(_LIVE, api_keys.c.name == name).values(revoked_at=now())
            )
            if not connection.execute(revocation).rowcount:
                raise NotFoundError(f"{quoted(name)} has no key. See `siterisk keys list`.")

    def history(self) -> list[dict[str, Any]]:
        return self._database.rows(sa.select(api_keys).order_by(api_keys.c.id))

    def callers(self) -> dict[str, Caller] | None:
        """By hash. None until a key is first made, so that revoking the last one opens nothing."""
        rows = self.history()
        live = (row for row in rows if row["revoked_at"] is None)
        return (
            {row["hash"]: Caller(row["name"], row["role"], row["rate"]) for row in live}
            if rows
            else None
        )
