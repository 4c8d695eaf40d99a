"""Opens a file, or the one table in a zip archive, as text."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from io import TextIOWrapper
from logging import getLogger
from pathlib import Path, PurePath
from typing import IO, TextIO
from zipfile import BadZipFile, ZipFile
from zlib import error as ZlibError

from siterisk.errors import SiteriskError, quoted

log = getLogger(__name__)
MAX_FILE_BYTES = 2 * 1024**3
_BLOCK = 4 * 1024**2


@contextmanager
def _open_bytes(path: Path) -> Iterator[IO[bytes]]:
    if path.suffix.lower() != ".zip":
        with path.open("rb") as file:
            yield file
        return
    with ZipFile(path) as archive:
        tables = [
            entry
            for entry in archive.infolist()
            if (name := PurePath(entry.filename)).suffix.lower() in (".csv", ".tsv")
            and not name.name.startswith(".")
        ]
        if len(tables) != 1:
            listed = ", ".join(quoted(entry.filename) for entry in tables[:5]) or "no CSV file"
            raise SiteriskError(f"{path.name} holds {listed}. Unpack it, and give the one file.")
        if tables[0].file_size > MAX_FILE_BYTES or tables[0].flag_bits & 1:
            raise SiteriskError(
                f"{path.name} is locked, or holds over {MAX_FILE_BYTES >> 30} GiB. Unpack it."
            )
        with archive.open(tables[0]) as file:
            yield file


def _sample_lines(file: IO[bytes], name: str, in_lines: bool) -> bytes:
    """A small file whole. Of a large one, the first lines that are not plain ASCII."""
    sample = b""
    for place, block in enumerate(iter(partial(file.read, _BLOCK), b"")):
        ends = [block.rfind(mark) for mark in (b"\n", b"\r")]
        if in_lines and len(block) == _BLOCK and max(ends) < 0:
            raise SiteriskError(
                f"{name} has a row of over {_BLOCK >> 20} MiB. Check that it is a table."
            )
        if sample.isascii() and b"\0" not in sample:
            # UTF-16 is told by its zeros, and cannot be cut at a byte that ends a line.
            is_whole = b"\0" in block or len(block) < _BLOCK or max(ends) < 0
            start = max(0, block.find(b"\n")) if place else 0
            sample = block[start:] if is_whole else block[start : max(ends)]
    return sample


@contextmanager
def open_text(path: Path, in_lines: bool = True) -> Iterator[TextIO]:
    from chardet import EncodingEra, detect

    try:
        with _open_bytes(path) as file:
            sample = _sample_lines(file, path.name, in_lines)
            found = detect(
                sample,
                encoding_era=EncodingEra.MODERN_WEB,
                max_bytes=_BLOCK,
                prefer_superset=True,
                compat_names=False,
            )
            if (encoding := found["encoding"]) is None:
                raise UnicodeError
            if not (encoding.startswith("utf") or sample.isascii()):
                log.warning(
                    "%s is read as %s. If that garbles it, save it as UTF-8.", path.name, encoding
                )
            file.seek(0)
            yield TextIOWrapper(file, encoding, newline="")
    except UnicodeError:
        raise SiteriskError(
            f"{path.name} is not text in a known encoding. Save it as CSV (UTF-8) or as Excel."
        ) from None
    except (BadZipFile, ZlibError, NotImplementedError) as error:
        raise SiteriskError(
            f"{path.name} does not unpack ({error}). Give the CSV file itself."
        ) from None
