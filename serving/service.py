"""The BentoML service."""

import gc
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import mkdtemp
from typing import TYPE_CHECKING, Any

from starlette.types import ASGIApp

from serving.http.api import POST_ROUTES, Api
from serving.http.gateway import Gateway, Handlers
from serving.http.routes import other_routes
from serving.models import ServedModels
from siterisk.errors import SiteriskError
from siterisk.runtime import telemetry
from siterisk.runtime.deployment import DATABASE, database_url
from siterisk.workspace import Workspace

if TYPE_CHECKING:
    from serving.database_actions import DatabaseActions
    from siterisk.store.stores import Stores

_LONGEST_SECONDS = 24 * 3_600  # BentoML's own 60 would cut off a slow upload


def workspace_app(stores: "Stores") -> ASGIApp:
    """Follows the workspace's champions, and stores feedback there."""
    from serving.database_actions import DatabaseActions
    from serving.workspace_actions import WorkspaceActions
    from siterisk.registry import open_registry

    def candidate_of(name: str) -> int | None:
        return stores.decisions.candidate(name) if stores.policies.get(name).shadow else None

    database = DatabaseActions(stores, models := ServedModels())
    api = Api(models)
    api.use(database, WorkspaceActions(database))
    service = _service(api, lambda: models.follow(open_registry(stores.workspace), candidate_of))
    return Gateway(service.to_asgi(), api, _handlers(service))


def _shared_database(models: ServedModels) -> "DatabaseActions":
    try:
        from serving.database_actions import DatabaseActions
        from siterisk.store.stores import Stores
    except ImportError as error:
        raise SiteriskError(
            f"{DATABASE} is set, but this bento lacks {error.name}. Build it with `--shared`."
        ) from None
    return DatabaseActions(Stores(Workspace(Path(mkdtemp()))), models)


def pinned_service(bundles: Path) -> Any:
    """For `bentoml serve`, which makes the app itself, with the gateway inside."""
    api = Api(ServedModels())

    def start() -> None:  # not on import, which building does too
        api.models.pin(bundles)
        if database_url():
            api.use(_shared_database(api.models))

    service = _service(api, start)
    service.add_asgi_middleware(Gateway, api=api, handlers=_handlers(service))
    return service


def _service(api: Api, load_models: Callable[[], None]) -> Any:
    telemetry.opt_out()
    import bentoml

    def start(_: object) -> None:
        load_models()
        gc.freeze()
        # Or each quick request waits up to 5 ms for a slow one to hand over Python's lock.
        sys.setswitchinterval(0.0002)

    def declared(route: str) -> Any:
        def handler(_: object, /, **body: Any) -> dict[str, Any]:
            return api.post(route, body)

        form, handler.__doc__ = POST_ROUTES[route]
        handler.__name__ = route
        return bentoml.api(handler, input_spec=form)

    members = {route: declared(route) for route in POST_ROUTES}
    service: Any = bentoml.service(
        name="siterisk",
        description="Construction-safety models. `GET /models` gives each one's fields.",
        http={"host": "127.0.0.1"},
        traffic={"timeout": _LONGEST_SECONDS},
        logging={"access": {"enabled": False}},
        metrics={"enabled": False},  # ours also count what the gateway answers
        tracing={"excluded_urls": [f"/{route}$" for route in POST_ROUTES]},
    )(type("Siterisk", (), members | {"__init__": start}))
    service.mount_asgi_app(other_routes(api))
    return service


def _handlers(service: Any) -> Handlers:
    return {route: partial(declared.func, None) for route, declared in service.apis.items()}
