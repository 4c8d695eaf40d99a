import csv
import json
import tracemalloc
from zipfile import ZIP_DEFLATED, ZipFile

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from siterisk import SiteriskError
from siterisk.schema import RecordField
from siterisk.tables.reading import CHUNK_ROWS, read_chunks, read_table
from siterisk.tables.writing import write_table

CLEAN = "site,height,note\nCafé Süd,1.5,wet floor\nNord,12.25,dry floor\nOst,3,café closed\n"
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")


def values(path, **options):
    table = read_table(path, **options)
    types = {"site": "category", "height": "number", "note": "category"}
    return [RecordField(name=name, type=kind).parse(table) for name, kind in types.items()]


@pytest.fixture
def clean(tmp_path):
    (tmp_path / "clean.csv").write_text(CLEAN, "utf-8")
    return tmp_path / "clean.csv"


@pytest.mark.parametrize(
    "content",
    [
        SEMICOLONS.encode(),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("cp1252"),
        CLEAN.replace("\n", "\r\n\r\n").encode(),
        CLEAN.replace("\n", "\r").encode(),
        ("Accidents, 2024\n,,\n" + CLEAN + ",,\n").encode(),
        CLEAN.upper().replace(",", " , ").encode(),
        CLEAN.replace("\n", ",,\n").encode(),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(clean, tmp_path, content):
    (tmp_path / "saved.csv").write_bytes(content)
    assert values(tmp_path / "saved.csv") == values(clean)


@pytest.mark.parametrize(
    ("site", "encoding"),
    [
        ("Łódź", "utf-8"),
        ("Doë Bägâ", "utf-8"),
        ("Peña, excavación", "cp1252"),
        ("Улица Строителей, корпус", "cp1251"),
        ("临边防护缺失，脚手架未验收", "gbk"),  # noqa: RUF001
        ("안전난간 미설치 상태로 작업", "cp949"),
    ],
)
def test_accents_and_other_alphabets_come_back_as_written(tmp_path, site, encoding, caplog):
    (tmp_path / "a.csv").write_bytes(f'site,text\n"{site}",No guard rail\n'.encode(encoding))
    assert read_table(tmp_path / "a.csv").column("site") == [site]
    assert ("is read as" in caplog.text) == (encoding != "utf-8")


def test_other_formats_read_like_csv(clean, tmp_path):
    frame = pd.read_csv(clean)
    frame.to_excel(tmp_path / "a.xlsx", index=False, startrow=2)
    frame.to_parquet(tmp_path / "a.parquet")
    frame.to_json(tmp_path / "a.jsonl", orient="records", lines=True)
    (tmp_path / "a.json").write_text(json.dumps(frame.to_dict("records")))
    for suffix in ("xlsx", "parquet", "jsonl", "json"):
        assert values(tmp_path / f"a.{suffix}") == values(clean)


def test_a_workbook_of_several_sheets_needs_a_name(clean, tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        pd.DataFrame({"other": [1]}).to_excel(book, sheet_name="Notes", index=False)
        pd.read_csv(clean).to_excel(book, sheet_name="Cases", index=False)
    with pytest.raises(SiteriskError, match="--sheet"):
        read_table(tmp_path / "a.xlsx")
    assert values(tmp_path / "a.xlsx", sheet="cases") == values(clean)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "has no rows"),
        ("site,height,note\n", "has no rows"),
        ("site,Site\n1,2\n", "columns 1 and 2 are both named"),
        (CLEAN + "West,2\n", "row 5 has 2 cells and the header has 3"),
        (CLEAN + 'West,2,"open\n', "unclosed quote"),
        (CLEAN + "West,tall,x\n", "row 5, column 'height': 'tall' is not a number"),
        (CLEAN.replace("height", "hieght"), "Did you mean 'hieght'"),
    ],
)
def test_a_faulty_file_gets_its_place_and_remedy(tmp_path, content, message):
    (tmp_path / "a.csv").write_text(content, "utf-8")
    with pytest.raises(SiteriskError, match=message):
        values(tmp_path / "a.csv")


def test_no_row_is_lost_between_chunks(tmp_path):
    numbers = [str(number) for number in range(2 * CHUNK_ROWS + 1)]
    write_table([{"a": numbers, "b": numbers}], tmp_path / "a.csv")
    table = read_table(tmp_path / "a.csv")
    assert table.columns["b"] == numbers
    assert table.lines[-1] == len(numbers) + 1


@given(st.lists(st.text('=+-@ \t\r\n,"1aé', max_size=6), min_size=1, max_size=5))
def test_text_never_becomes_a_formula_in_csv(tmp_path_factory, cells):
    path = tmp_path_factory.getbasetemp() / "formulas.csv"
    write_table([{"=name": cells, "row": list(range(len(cells)))}], path)
    with path.open(newline="", encoding="utf-8") as file:
        written = [row[0] for row in csv.reader(file)]
    for cell, text in zip(["=name", *cells], written, strict=True):
        assert text in (cell, f"'{cell}")
        start = text.strip()[:1]
        assert start not in ("=", "@")
        assert start not in ("+", "-") or set(text.strip()[1:]) <= set("1,")


def test_text_stays_text_in_excel(tmp_path):
    cells = ["=1+1", "{=SUM(A1)}", "-2", "http://example.org"]
    write_table([{"note": cells}], tmp_path / "a.xlsx")
    found = [row[0] for row in openpyxl.load_workbook(tmp_path / "a.xlsx").active][1:]
    assert [(cell.value, cell.data_type) for cell in found] == [(cell, "s") for cell in cells]


def test_a_failed_write_keeps_the_old_file(clean):
    def chunks():
        yield {"a": ["1"]}
        raise SiteriskError("A later row is bad.")

    with pytest.raises(SiteriskError):
        write_table(chunks(), clean)
    assert clean.read_text("utf-8") == CLEAN


def zipped(path, files):
    with ZipFile(path, "w", ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return path


def test_a_zipped_csv_reads_as_the_file_itself(tmp_path):
    files = {
        "export/a.CSV": "x;y\r\n1;Stra\u00dfe\r\n".encode("utf-16"),
        "__MACOSX/._a.csv": "",
        "README.txt": "",
    }
    assert read_table(zipped(tmp_path / "a.zip", files)).columns == {
        "x": ["1"],
        "y": ["Stra\u00dfe"],
    }
    with pytest.raises(SiteriskError, match=r"holds 'a\.csv', 'b\.csv'"):
        read_table(zipped(tmp_path / "b.zip", {"a.csv": "", "b.csv": ""}))
    (tmp_path / "c.zip").write_bytes((tmp_path / "a.zip").read_bytes()[:-30])
    with pytest.raises(SiteriskError, match="does not unpack"):
        read_table(tmp_path / "c.zip")


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_a_large_file_is_streamed_and_its_late_accents_are_read(tmp_path, encoding):
    filler = f"plain,{'x' * 500}\n" * 60_000
    (tmp_path / "a.csv").write_bytes(
        f"a,b\n{filler}Caf\u00e9 \u2013 12\u00b0,last\n".encode(encoding)
    )
    tracemalloc.start()
    for chunk in read_chunks(tmp_path / "a.csv"):
        last = chunk.columns["a"][-1]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert last == "Caf\u00e9 \u2013 12\u00b0"
    assert peak < (tmp_path / "a.csv").stat().st_size


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lambda: "a" * 5_000_000, "a row of over 4 MiB"),
        (lambda: f"a,b\n1,2\n3,{'x' * 100_001}\n", "row 3, column 'b': is over 100,000 characters"),
        (lambda: f"a,b\n3,{'x' * 200_000}\n", "row 2.*over 100,000 characters"),
        (lambda: "a," * 2_001, "over 2,000 columns"),
    ],
)
def test_what_is_past_a_limit_is_refused(tmp_path, content, message):
    (tmp_path / "a.csv").write_text(content())
    with pytest.raises(SiteriskError, match=message):
        read_table(tmp_path / "a.csv")


def test_a_column_is_found_however_its_words_are_joined_unless_two_could_be_meant(tmp_path):
    (tmp_path / "a.csv").write_text("Fall from roof,event_type,Event type\n1,2,3\n")
    table = read_table(tmp_path / "a.csv")
    assert (table.column("fall_from_roof"), table.column("EVENT TYPE")) == (["1"], ["3"])
    assert table.find("EventType") is None
