"""The MLflow registry: the workspace's own, or a server's."""

from functools import cache

from siterisk.registry.embedded import EmbeddedRegistry
from siterisk.registry.versions import Registry
from siterisk.runtime.deployment import tracking_server
from siterisk.workspace import Workspace


def open_registry(workspace: Workspace) -> Registry:
    return _opened(workspace, tracking_server())


@cache
def _opened(workspace: Workspace, server: str | None) -> Registry:
    if server is None:
        return EmbeddedRegistry(workspace)
    from siterisk.registry.server import ServerRegistry

    return ServerRegistry(workspace, server)
