"""A trained model as a relocatable folder: a manifest and weights, none of them pickled."""

import json
from dataclasses import dataclass
from functools import cached_property
from hashlib import file_digest, sha256
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel

from siterisk.errors import SiteriskError
from siterisk.kinds import model_settings, outdated
from siterisk.schema import RecordSchema
from siterisk.settings import ModelSettings
from siterisk.tables.identity import Identities

FORMAT_VERSION = 2
MANIFEST = "manifest.json"
_TRAINED_ON = "trained_on.npy"


class Check(BaseModel):
    """A record and the answer that it got when the bundle was made."""

    record: dict[str, str]
    answer: dict[str, Any]


class Manifest(BaseModel):
    format_version: int = FORMAT_VERSION
    model: str
    settings: dict[str, Any]  # without the policy, which may change while a version serves
    record_schema: RecordSchema
    trained_on: dict[str, Any]  # the file, its rows and class shares: named beside every result
    validated: bool = True  # whether real labels show that it beats the trivial answer
    tuned_on: int | None = None  # the rows that there were when its search last ran
    files: dict[str, str] = {}  # SHA-256 by path
    checks: list[Check] = []

    @property
    def outdated(self) -> str | None:
        return outdated(self.settings["kind"], self.format_version, self.model)


def _hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return file_digest(file, "sha256").hexdigest()


@dataclass
class Bundle:
    folder: Path
    manifest: Manifest

    @classmethod
    def open(cls, folder: Path) -> "Bundle":
        try:
            stored = json.loads((folder / MANIFEST).read_bytes())
            if stored["format_version"] > FORMAT_VERSION:
                raise SiteriskError(f"{folder} was made by a later siterisk. Upgrade siterisk.")
            manifest = Manifest.model_validate(stored)
            for name, expected in manifest.files.items():
                if _hash_file(folder / name) != expected:
                    raise ValueError(f"{name} has changed")
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise SiteriskError(
                f"{folder} is not a whole bundle ({error}). Restore it, or train the model again."
            ) from None
        return cls(folder, manifest)

    def seal(self, trained_on: Identities) -> None:
        """Writes the manifest, last, over whatever the trainer put in the folder."""
        np.save(self.folder / _TRAINED_ON, np.unique(trained_on))
        self.manifest.files = {
            path.relative_to(self.folder).as_posix(): _hash_file(path)
            for path in sorted(self.folder.rglob("*"))
            if path.is_file() and path.name != MANIFEST
        }
        (self.folder / MANIFEST).write_text(self.manifest.model_dump_json(indent=1), "utf-8")

    @cached_property
    def settings(self) -> ModelSettings:
        return model_settings(self.manifest.settings, f"{self.folder / MANIFEST}: settings")

    @cached_property
    def digest(self) -> str:
        return sha256((self.folder / MANIFEST).read_bytes()).hexdigest()

    @cached_property
    def trained_identities(self) -> Identities:
        """Hashes of the rows and labels that this model learned from."""
        return np.load(self.folder / _TRAINED_ON, allow_pickle=False)
