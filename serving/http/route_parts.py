"""What FastAPI's routes share."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from fastapi import Request, Response
from pydantic import BaseModel

from serving.http.gateway import parse_body, read_body
from siterisk.runtime.limits import MAX_BODY_BYTES
from siterisk.settings import SectionT, validated
from siterisk.tables.writing import Columns, write_table

_EXCEL = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"


def as_excel(columns: Columns, name: str) -> Response:
    with TemporaryDirectory() as folder:
        write_table([columns], path := Path(folder, name))
        headers = {"content-disposition": f'attachment; filename="{name}"'}
        return Response(path.read_bytes(), media_type=_EXCEL, headers=headers)


def takes(form: type[BaseModel]) -> dict[str, Any]:
    content = {"application/json": {"schema": form.model_json_schema()}}
    return {"requestBody": {"required": True, "content": content}}


async def body_of(request: Request, form: type[SectionT]) -> SectionT:
    """With the gateway's limits and messages, which FastAPI's own reading lacks."""
    content = await read_body(dict(request.scope["headers"]), request.receive, MAX_BODY_BYTES)
    return validated(form, parse_body(content), "body")
