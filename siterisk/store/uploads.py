"""Files that were sent to the service, where any replica or worker finds them for a day."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from secrets import token_hex
from tempfile import TemporaryDirectory

import sqlalchemy as sa

from siterisk.errors import NotFoundError, SiteriskError
from siterisk.store.database import Database, now
from siterisk.store.jobs import Upload
from siterisk.store.tables import uploads
from siterisk.tables.table import Table


class Uploads:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, upload: Upload, content: bytes) -> tuple[str, Table]:
        """Its id and its table. What does not read as a table is not kept."""
        name = re.sub(r"[^\w .()-]", "_", re.split(r"[/\\]", upload.name)[-1]).strip(". -")[-60:]
        if not name:
            raise SiteriskError("Give the file's name, with its ending, as `name`.")
        upload_id, upload = token_hex(12), upload.model_copy(update={"name": name})
        table = _table(upload, content)
        entry = {"id": upload_id, "at": now(), "upload": upload.model_dump(), "content": content}
        with self._database.writing("uploads") as connection:
            connection.execute(uploads.insert(), entry)
        return upload_id, table

    def find(self, upload_id: str) -> tuple[Upload, bytes]:
        query = sa.select(uploads).filter_by(id=upload_id)
        if not (re.fullmatch("[0-9a-f]{24}", upload_id) and (found := self._database.rows(query))):
            raise NotFoundError(
                "There is no such upload, or it is over a day old. Upload it again."
            )
        return Upload.model_validate(found[0]["upload"]), found[0]["content"]

    def table(self, upload_id: str) -> Table:
        return _table(*self.find(upload_id))

    def discard_old(self) -> None:
        with self._database.writing("uploads") as connection:
            connection.execute(uploads.delete().where(uploads.c.at < now(days_ago=1)))


@contextmanager
def as_file(upload: Upload, content: bytes) -> Iterator[Path]:
    with TemporaryDirectory() as folder:
        (path := Path(folder, upload.name)).write_bytes(content)
        yield path


def _table(upload: Upload, content: bytes) -> Table:
    from siterisk.tables.reading import read_table

    with as_file(upload, content) as path:
        return read_table(path, upload.sheet, upload.dates)
