"""Who may call which route, and how often."""

import threading
import time
from logging import getLogger
from typing import TYPE_CHECKING

from starlette.requests import cookie_parser

from siterisk.errors import SiteriskError
from siterisk.operations import OPERATIONS
from siterisk.runtime.limits import ROLES

if TYPE_CHECKING:
    from siterisk.store.keys import Caller, Keys

log = getLogger(__name__)
COOKIE = "siterisk_key"
_REFRESH_SECONDS = 0.5
# By the path or its first part. Whatever is not named here is for admins.
_OPEN = {"ui", "session", "readyz", "livez", "healthz"}
_LEAST_ROLE = {
    **{one.name: one.role for one in OPERATIONS.values()},
    **dict.fromkeys(
        ["", "models", "metrics", "docs.json", "schema.json", "static_content"], "client"
    ),
    **dict.fromkeys(["feedback", "uploads", "register", "review"], "expert"),
    **dict.fromkeys(["notes", "sites", "windows"], "expert"),
    "notes/erase": "admin",  # it erases labels too
    **dict.fromkeys(["status", "report", "retraining", "GET jobs", "GET labels"], "expert"),
}


class UnknownCallerError(SiteriskError):
    """No key, or one that is not valid."""


class ForbiddenError(SiteriskError):
    """A request that this caller may not make."""


class TooOftenError(SiteriskError):
    """A caller past its rate."""


class Access:
    def __init__(self, keys: "Keys") -> None:
        self._keys, self._callers = keys, keys.callers()
        self._paid_until: dict[Caller, float] = {}
        threading.Thread(target=self._follow, daemon=True).start()

    def _follow(self) -> None:
        while True:
            time.sleep(_REFRESH_SECONDS)
            try:
                self._callers = self._keys.callers()
            except Exception as error:
                log.error(
                    "The keys cannot be read (%s). The last ones stand.", type(error).__name__
                )

    @property
    def needs_keys(self) -> bool:
        return self._callers is not None

    def identify(self, headers: dict[bytes, bytes]) -> "Caller":
        from siterisk.store.keys import key_hash

        scheme, _, key = headers.get(b"authorization", b"").partition(b" ")
        if scheme.lower() != b"bearer":
            key = (
                cookie_parser(headers.get(b"cookie", b"").decode("latin-1"))
                .get(COOKIE, "")
                .encode()
            )
        if caller := (self._callers or {}).get(key_hash(key.strip())):
            return caller
        raise UnknownCallerError(
            "This needs a valid key. Sign in, or send `Authorization: Bearer KEY`."
        )

    def admit(self, method: str, path: str, headers: dict[bytes, bytes]) -> "Caller | None":
        route = path.strip("/").partition("/")[0]
        if not self.needs_keys or route in _OPEN:
            return None
        caller, least = (
            self.identify(headers),
            _LEAST_ROLE.get(path.strip("/"))
            or _LEAST_ROLE.get(f"{method} {route}")
            or _LEAST_ROLE.get(route, "admin"),
        )
        if ROLES.index(caller.role) < ROLES.index(least):
            raise ForbiddenError(
                f"This needs the role {least}, and your key has the role {caller.role}."
            )
        # A caller may run up to a second ahead of its rate.
        now = time.monotonic()
        paid_until = max(self._paid_until.get(caller, 0), now)
        if paid_until > now + 1:
            raise TooOftenError(f"Your key may make {caller.rate:,} requests a second. Slow down.")
        self._paid_until[caller] = paid_until + 1 / caller.rate
        return caller
