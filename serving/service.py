"""The BentoML service."""

import gc
import sys
from collections.abc import Callable
from pathlib import Path
from tempfile import mkdtemp
from typing import TYPE_CHECKING, Any

from starlette.types import ASGIApp

from serving.http.api import POST_ROUTES, Api
from serving.http.bodies import Label
from serving.http.gateway import Gateway
from serving.http.routes import other_routes
from serving.models import ServedModels
from siterisk.errors import SiteriskError
from siterisk.runtime import telemetry
from siterisk.runtime.deployment import DATABASE, database_url
from siterisk.store.jobs import JobRequest
from siterisk.workspace import Workspace

if TYPE_CHECKING:
    from serving.database_actions import DatabaseActions
    from siterisk.store.stores import Stores

Reply = dict[str, Any]
Records = list[dict[str, Any]]
Options = dict[str, Any] | None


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
    return Gateway(service.to_asgi(), api)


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
    service.add_asgi_middleware(Gateway, api=api)
    return service


def _service(api: Api, load_models: Callable[[], None]) -> Any:
    telemetry.opt_out()
    import bentoml

    @bentoml.service(
        name="siterisk",
        http={"host": "127.0.0.1"},
        logging={"access": {"enabled": False}},
        metrics={"enabled": False},  # ours also count what the gateway answers
        tracing={"excluded_urls": [f"/{operation}$" for operation in POST_ROUTES]},
    )
    class Siterisk:
        """Construction-safety models. `GET /models` gives each one's fields and an example."""

        def __init__(self) -> None:
            load_models()
            gc.freeze()
            # Or each quick request waits up to 5 ms for a slow one to hand over Python's lock.
            sys.setswitchinterval(0.0002)

        # These give BentoML's client and the OpenAPI page their routes. `Gateway` makes the
        # same calls for a request over HTTP.
        @bentoml.api
        def predict(self, model: str, records: Records, options: Options = None) -> Reply:
            """The model's answer for each record."""
            return api.post("predict", {"model": model, "records": records, "options": options})

        @bentoml.api
        def explain(self, model: str, records: Records, options: Options = None) -> Reply:
            """Each answer with what led to it."""
            return api.post("explain", {"model": model, "records": records, "options": options})

        @bentoml.api
        def assess(self, model: str, records: Records, options: Options = None) -> Reply:
            """Each hazard's fused severity, its cell in the risk matrix and its rank."""
            return api.post("assess", {"model": model, "records": records, "options": options})

        @bentoml.api
        def match(self, model: str, records: Records, options: Options = None) -> Reply:
            """Each note's grade, and the accidents that it resembles."""
            return api.post("match", {"model": model, "records": records, "options": options})

        @bentoml.api
        def suggest(
            self, model: str, records: Records | None = None, options: Options = None
        ) -> Reply:
            """The scenarios most worth an expert's rating."""
            return api.post(
                "suggest", {"model": model, "records": records or [], "options": options}
            )

        @bentoml.api(input_spec=JobRequest)
        def jobs(self, **job: Any) -> Reply:
            """Queues a training, retraining, promotion or rollback for the worker."""
            return api.post("jobs", job)

        @bentoml.api
        def feedback(self, model: str, labels: list[Label], reviewer: str = "anonymous") -> Reply:
            """Stores experts' labels, all or none. Enough of them queue a retraining run."""
            return api.post("feedback", {"model": model, "labels": labels, "reviewer": reviewer})

    service: Any = Siterisk
    service.mount_asgi_app(other_routes(api))
    return service
