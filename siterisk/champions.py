"""Finds the champions in the workspace's MLflow database.

Importing MLflow takes seconds, so predicting reads its tables directly. Everything that
writes goes through `siterisk.registry`.
"""

import sqlite3
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlparse
from urllib.request import url2pathname

from siterisk.errors import NotFoundError, quoted, suggest
from siterisk.workspace import Workspace

ALIAS = "champion"
BUNDLE_IN_MODEL = "data/bundle"
_STORED_PATHS = [
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("logged_models", "artifact_location"),
    ("model_versions", "storage_location"),
    ("model_versions", "source"),
]


@dataclass(frozen=True)
class Champion:
    name: str
    version: int
    bundle: Path


def database_of(workspace: Workspace) -> Path:
    return workspace.store("mlflow.db")


def tracking_uri(workspace: Workspace) -> str:
    return f"sqlite:///{database_of(workspace)}"


def artifact_root(workspace: Workspace) -> str:
    return workspace.store("artifacts").as_uri()


def local_path(uri: str) -> Path:
    return Path(url2pathname(urlparse(uri).path))


def follow_move(workspace: Workspace) -> None:
    """Rewrites MLflow's absolute paths where the workspace has been moved or copied."""
    if not database_of(workspace).exists():
        return
    here = artifact_root(workspace)
    with closing(sqlite3.connect(database_of(workspace), timeout=60)) as database, database:
        query = "SELECT artifact_location FROM experiments WHERE experiment_id = 0"
        before = database.execute(query).fetchone()[0].rpartition("/")[0]
        if before != here:
            for table, column in _STORED_PATHS:
                database.execute(
                    f"UPDATE {table} SET {column} = :here || substr({column}, length(:before) + 1) "
                    f"WHERE substr({column}, 1, length(:before) + 1) = :before || '/'",
                    {"here": here, "before": before},
                )


def query(workspace: Workspace, statement: str, *values: str) -> list[Any]:
    if not database_of(workspace).exists():
        return []
    follow_move(workspace)
    with closing(sqlite3.connect(database_of(workspace), timeout=60)) as database:
        return database.execute(statement, values).fetchall()


def champions(workspace: Workspace) -> dict[str, Champion]:
    rows = query(
        workspace,
        "SELECT name, version, storage_location FROM registered_model_aliases "
        "JOIN model_versions USING (workspace, name, version) WHERE alias = ? ORDER BY name",
        ALIAS,
    )
    return {
        name: Champion(name, int(version), local_path(location) / BUNDLE_IN_MODEL)
        for name, version, location in rows
    }


def no_champion(name: str, served: list[str]) -> NotFoundError:
    if served:
        return NotFoundError(f"No model {quoted(name)} has a champion. {suggest(name, served)}")
    return NotFoundError(
        f"No model {quoted(name)} has a champion. Run `siterisk train`, "
        "or `siterisk status` to see what the gate decided."
    )


def champion_of(workspace: Workspace, name: str) -> Champion:
    found = champions(workspace)
    if name not in found:
        raise no_champion(name, list(found))
    return found[name]
