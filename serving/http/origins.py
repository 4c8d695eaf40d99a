"""Keeps the service from other sites' pages and, unless it asks for keys, from other machines."""

from functools import lru_cache
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.types import Scope

_FORWARDED = frozenset(
    b"forwarded via x-real-ip x-forwarded-for x-forwarded-host x-forwarded-proto x-forwarded-port "
    b"x-forwarded-server x-forwarded-scheme cf-connecting-ip true-client-ip".split()
)


@lru_cache(maxsize=256)
def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ip_address(host.removeprefix("::ffff:")).is_loopback
    except ValueError:
        return False


@lru_cache(maxsize=256)
def _names_loopback(host_header: bytes) -> bool:
    try:
        return is_loopback(urlsplit(f"//{host_header.decode()}").hostname or "")
    except ValueError:
        return False


def refusal(scope: Scope, headers: dict[bytes, bytes], needs_keys: bool) -> str | None:
    """Why this request is forbidden, if it is."""
    host = headers.get(b"host", b"")
    if headers.get(b"origin") not in (None, b"http://" + host, b"https://" + host):
        return "A page on another origin cannot call this service."
    if needs_keys:
        return None
    # Behind a proxy everyone looks local. Without being told, nginx adds no header but speaks 1.0.
    if not _FORWARDED.isdisjoint(headers) or scope.get("http_version") == "1.0":
        return (
            "This request came through a proxy, so the service needs keys. "
            "Make one with `siterisk keys create NAME --role admin`."
        )
    # `bentoml serve --host` can listen more widely than we would.
    if scope.get("client") and not is_loopback(scope["client"][0]):
        return "This service answers only on its own machine."
    # A page can point its own name at 127.0.0.1, but cannot change the Host that it sends.
    return None if _names_loopback(host) else "Address this service as localhost or 127.0.0.1."
