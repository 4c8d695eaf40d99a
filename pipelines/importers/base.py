"""What an importer gives, and how its file is fetched."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal
from zipfile import is_zipfile

import httpx

from siterisk.errors import SiteriskError, quoted
from siterisk.tables.formats import SPREADSHEETS
from siterisk.tables.text import MAX_FILE_BYTES

Industries = Literal["construction", "other", "all"]


@dataclass
class Imported:
    name: str  # of the model, by default
    kind: str
    roles: dict[str, Any]
    rows: list[dict[str, str]] = field(default_factory=list)
    left_out: Counter[str] = field(default_factory=Counter)  # rows, by the reason
    notes: list[str] = field(default_factory=list)

    def wants(self, industries: Industries, is_construction: bool) -> bool:
        if industries == "all" or is_construction == (industries == "construction"):
            return True
        self.left_out["of construction" if is_construction else "not of construction"] += 1
        return False


@contextmanager
def fetched(place: str) -> Iterator[Path]:
    """A path as it is, or a URL's download."""
    if not place.lower().startswith(("http://", "https://")):
        yield Path(place)
        return
    with TemporaryDirectory() as folder:
        path = Path(folder, "download.csv")
        try:
            with (
                httpx.stream("GET", place, follow_redirects=True, timeout=60) as reply,
                path.open("wb") as file,
            ):
                for chunk in reply.raise_for_status().iter_bytes():
                    if file.tell() + file.write(chunk) > MAX_FILE_BYTES:
                        raise SiteriskError(
                            f"The download is over {MAX_FILE_BYTES >> 30} GiB. Check the address."
                        )
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise SiteriskError(
                f"{quoted(place, 200)} did not download ({str(error).partition(chr(10))[0]}). "
                "Save it with a browser, and give its path."
            ) from None
        suffix = Path(reply.url.path).suffix.lower()
        if suffix not in SPREADSHEETS:
            suffix = ".zip" if is_zipfile(path) else ".csv"
        yield path.rename(path.with_suffix(suffix))
