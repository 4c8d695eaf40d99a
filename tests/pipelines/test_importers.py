"""OSHA's files, as they are published."""

import re
import sys
from zipfile import ZipFile

import pandas as pd
import pytest

from pipelines.importers import severe_injuries
from pipelines.importers.severe_injuries import accident_type
from siterisk.tables.reading import read_chunks
from tests.support import ROOT, Folder, read_rows, real_file, write_rows

REPORT = {
    "UPA": "7",
    "EventDate": "1/2/2024",
    "Employer": "Acme Roofing",
    "Address1": "1 Main Street",
    "Primary NAICS": "238160",
    "Final Narrative": "An employee of ACME ROOFING fell.",
    "NatureTitle": "Fractures",
    "Event": "4330",
    "EventTitle": "Other fall to lower level, unspecified",
}


def test_the_published_reports_get_the_types_of_the_prepared_files():
    found = severe_injuries.import_file(
        read_chunks(real_file("osha_severe_injury_as_published.csv")), "all"
    )
    assert list(found.left_out) == ["with an unspecified event"]
    assert len(found.rows) + found.left_out.total() == 1_500
    names = ("severe_injuries.csv", "severe_injuries_other_industries.csv")
    known = pd.concat(pd.read_csv(real_file(name), dtype=str) for name in names)
    both = pd.DataFrame(found.rows).merge(known, on="id")
    assert len(both) > 1_000
    assert both.accident_type_x.equals(both.accident_type_y) and both.date_x.equals(both.date_y)
    # Every title of the edition fits some code of its own type.
    for title, injury, name in (
        known[["event_title", "nature", "accident_type"]].drop_duplicates().values
    ):
        assert name in {accident_type(code, title, injury) for code in severe_injuries._EVENTS}, (
            title
        )


def test_a_code_with_another_meaning_is_reported_and_not_labelled(tmp_path):
    # Made-up rows, in which a fall and a trip have swapped codes.
    swapped = [
        REPORT | {"Event": "4131"},
        REPORT | {"Event": "4312", "EventTitle": "Fall on same level"},
    ]
    file = write_rows(tmp_path / "a.csv", [REPORT, *swapped, REPORT | {"Primary NAICS": "311111"}])
    done = Folder(tmp_path).siterisk("import", "osha-severe-injuries", file, "-o", "out.csv")
    expected = {
        "id": "7",
        "date": "2024-01-02",
        "naics": "238160",
        "narrative": "An employee of the employer fell.",
    }
    assert read_rows((tmp_path / "out.csv").read_text()) == [expected | {"accident_type": "fall"}]
    assert "Left out 2 whose event code and title do not fit" in done.stderr
    assert (
        "'4312' 'Fall on same level': 1" in done.stderr and "1 not of construction" in done.stderr
    )
    wrong = Folder(tmp_path).siterisk(
        "import", "osha-investigations", file, "-o", "b.csv", fails=True
    )
    assert "has no column 'summary_nr'" in wrong.stderr


def test_a_zip_is_fetched_from_a_url(tmp_path):
    with ZipFile(tmp_path / "reports", "w") as archive:
        archive.write(write_rows(tmp_path / "a.csv", [REPORT]), "January.csv")
    script = (
        "import sys, http.server as s\n"
        "s.test(s.SimpleHTTPRequestHandler, port=int(sys.argv[2]), bind='127.0.0.1')"
    )
    folder = Folder(tmp_path)
    with folder.server(sys.executable, "-c", script, ready="/") as server:
        command = ("import", "osha-severe-injuries", "-o", "out.csv")
        assert "Kept 1 rows" in folder.siterisk(*command, f"{server.url}/reports").stderr
        assert "404" in folder.siterisk(*command, f"{server.url}/gone", fails=True).stderr


@pytest.mark.xdist_group("osha")
def test_the_osha_tutorial_runs_as_written(tmp_path):
    (tmp_path / "severe-injuries.csv").symlink_to(real_file("osha_severe_injury_as_published.csv"))
    (tmp_path / "investigations.csv").symlink_to(real_file("osha_investigations_as_published.csv"))
    (tmp_path / "notes.csv").symlink_to(real_file("site_observations.csv"))
    write_rows(
        tmp_path / "reports.csv", [{"narrative": "An employee fell ten feet from a ladder."}]
    )
    first, *rest = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/osha.md").read_text(), re.S)
    Folder(tmp_path).run("sh", "-ec", first)
    folder = Folder(tmp_path / "ws")
    # The networks would take minutes.
    folder.set("train", "osha-types", contenders=["svm"])
    folder.set("train", "osha-severity", trials=3)
    folder.set("train", "sites", trials=0)
    folder.run("sh", "-ec", "".join(rest))
    assert [
        one["champion"] for one in map(folder.status, ("osha-types", "osha-severity", "sites"))
    ] == [1] * 3
    assert read_rows((folder / "coded.csv").read_text())[0]["prediction"] == "fall"
    folder.siterisk("import", "osha-investigations", "../investigations.csv", "-o", "built.csv")
    imported = pd.read_csv(folder / "built.csv")
    assert 800 < len(imported) < 1_000 and not {"Event Date", "fat_cause", "Part of Body"} & set(
        imported
    )
