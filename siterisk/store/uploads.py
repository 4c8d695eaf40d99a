"""Files that were sent to the service. Each is deleted after a day."""

import re
import shutil
import time
from pathlib import Path
from secrets import token_hex

from siterisk.errors import NotFoundError, SiteriskError
from siterisk.settings import Section
from siterisk.tables.cells import DateOrder
from siterisk.tables.reading import read_table
from siterisk.tables.table import Table
from siterisk.workspace import Workspace

_KEPT_SECONDS = 24 * 3_600


class Upload(Section):
    name: str
    sheet: str | None = None
    dates: DateOrder | None = None


class Uploads:
    def __init__(self, workspace: Workspace) -> None:
        self._folder = workspace.store("uploads")

    def begin(self, upload: Upload) -> tuple[str, Path]:
        """Its id, and the path to write it to."""
        name = re.sub(r"[^\w .()-]", "_", re.split(r"[/\\]", upload.name)[-1]).strip(". -")[-60:]
        if not name:
            raise SiteriskError("Give the file's name, with its ending, as `name`.")
        upload_id = token_hex(12)
        (self._folder / upload_id / "file").mkdir(parents=True)
        stored = upload.model_copy(update={"name": name}).model_dump_json()
        (self._folder / upload_id / "upload.json").write_text(stored, "utf-8")
        return upload_id, self._folder / upload_id / "file" / name

    def find(self, upload_id: str) -> tuple[Path, Upload]:
        folder = self._folder / upload_id
        if not re.fullmatch("[0-9a-f]{24}", upload_id) or not folder.is_dir():
            raise NotFoundError(
                "There is no such upload, or it is over a day old. Upload it again."
            )
        upload = Upload.model_validate_json((folder / "upload.json").read_bytes())
        return folder / "file" / upload.name, upload

    def table(self, upload_id: str) -> Table:
        path, upload = self.find(upload_id)
        return read_table(path, upload.sheet, upload.dates)

    def discard(self, upload_id: str) -> None:
        shutil.rmtree(self._folder / upload_id, ignore_errors=True)

    def discard_old(self) -> None:
        for folder in self._folder.glob("*"):
            if folder.stat().st_mtime < time.time() - _KEPT_SECONDS:
                self.discard(folder.name)
