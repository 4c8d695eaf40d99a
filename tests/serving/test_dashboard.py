"""An expert's journeys, in a real browser against the real service and worker."""

import re
import shutil
from io import BytesIO

import pytest
from openpyxl import load_workbook
from playwright.sync_api import expect, sync_playwright

from siterisk.tables.reading import read_table
from tests.support import Folder, accidents, launch_browser, read_rows, rows_of, write_rows
from tests.tiny_models import tiny_model
from training.kinds.accident_type.sample import simulated_narratives
from training.kinds.site_risk.sample import simulated_notes

pytestmark = [
    pytest.mark.xdist_group("dashboard"),
    pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on the PATH"),
]
PAGES = ["overview", "sites", "fall", "severity", "type", "review", "models", "data"]
MARKUP = "<img src=x onerror=alert(1)>"
expect.set_options(timeout=120_000)


@pytest.fixture(scope="module")
def folder(trained, tmp_path_factory):
    base, narratives = tmp_path_factory.mktemp("dashboard"), simulated_narratives(300).columns
    folder = Folder(shutil.copytree(trained.path, base / "ws"))
    file = write_rows(base / "narratives.csv", rows_of(narratives))
    folder.siterisk("add", "fall", "--kind", "fall-risk")
    for name, kind in (("types", "accident-type"), ("sites", "site-risk")):
        folder.siterisk("add", name, file, "--kind", kind, "--target", "accident_type")
    texts = narratives["narrative"] + simulated_notes()["text"]
    folder.set("train", "sites", trials=0, encoder=tiny_model(base / "encoder", "bert", texts))
    folder.set("train", "types", contenders=["svm"], trials=1)
    folder.set("policy", "fall", retrain_after=3, approval=False)
    folder.siterisk("train")
    folder.set("policy", "fall", approval=True)
    return folder


@pytest.fixture(scope="module")
def service(folder):
    with folder.serve() as server, sync_playwright() as tool, launch_browser(tool) as browser:
        yield server, browser


@pytest.fixture
def page(service):
    server, browser = service
    with browser.new_context(base_url=f"{server.url}/ui/") as context:
        page, faults = context.new_page(), []
        page.on("pageerror", faults.append)
        page.on(
            "request",
            lambda one: one.url.startswith((server.url, "data:")) or faults.append(one.url),
        )
        yield page
        assert page.locator("main img").count() == 0
    assert faults == []


def test_the_page_of_routes_loads_nothing_from_another_host(page):
    assert "default-src 'self'" in page.goto("../").headers["content-security-policy"]
    page.get_by_text("/predict", exact=True).click()
    expect(page.get_by_role("button", name="Try it out")).to_be_visible()


def click(place, name):
    place.get_by_role("button", name=name, exact=True).first.click()


def labels_of(folder, name):
    return read_rows(folder.siterisk("labels", "export", name).stdout)


@pytest.mark.parametrize("width", [360, 1280])
def test_every_page_fits_and_labels_its_controls(page, width):
    page.set_viewport_size({"width": width, "height": 800})
    for name in PAGES:
        page.goto(f"#{name}")
        expect(page.locator(f"nav a[aria-current][href='#{name}']")).to_be_visible()
        expect(page.locator("main .card").first).to_be_visible()
        expect(page.locator(".waiting, .failure")).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.locator("input, select, textarea").evaluate_all(
            "all => all.every(one => one.labels.length)"
        )


def test_every_page_says_when_the_service_is_gone_and_recovers(page):
    page.goto("#data")
    page.route(re.compile(r"/(status|models|jobs)\?"), lambda route: route.abort())
    for name in PAGES[:-1]:
        page.goto(f"#{name}")
        expect(page.get_by_role("alert")).to_contain_text("does not answer")
    page.unroute_all()
    click(page, "Try again")
    expect(page.get_by_role("heading", name="injury")).to_be_visible()


def test_corrections_to_fall_risk_make_a_champion_that_can_be_rolled_back(page, folder):
    page.goto("#fall")
    page.get_by_label("Your name").fill(MARKUP)
    expect(page.locator("fieldset input[type=range]")).to_have_count(20)
    expect(page.locator(".headline")).to_contain_text("0.25")
    page.get_by_label("Fall from ladder").press("End")
    expect(page.locator(".headline")).to_contain_text("Medium risk")
    click(page, "I agree")
    expect(page.locator(".saved")).to_contain_text("1 label")
    page.get_by_text("Correct it").click()
    for source in ("A random scenario", "The most useful one to rate"):
        with page.expect_response("**/explain?"):
            click(page, source)
        expect(page.locator(".saved")).to_have_count(0)
        page.wait_for_timeout(200)
        page.get_by_label("Your severity").press("PageUp")
        click(page, "Save my correction")
        expect(page.locator(".saved")).to_be_visible()
    page.get_by_role("link", name="The model is learning now.").click()
    card = page.locator("section", has=page.get_by_role("heading", name="fall", exact=True))
    click(card, "Approve")
    expect(card.get_by_role("heading", name="Version 2 is in use")).to_be_visible()
    expect(card.get_by_text("3 labels").first).to_be_visible()
    with page.expect_popup() as report:
        card.get_by_role("link", name="Full report").first.click()
    expect(report.value.get_by_role("heading", name="Agreement between experts")).to_be_visible()
    page.on("dialog", lambda dialog: dialog.accept())
    click(card, "Roll back")
    expect(card.get_by_role("heading", name="Version 1 is in use")).to_be_visible()
    expect(card.get_by_text("3 labels. Version 2 held them")).to_be_visible()
    assert [one["who"] for one in folder.status("fall")["decisions"][-2:]] == [MARKUP] * 2


def test_a_hazard_is_placed_in_the_matrix_and_a_list_becomes_a_register(page, tmp_path):
    page.goto("#severity?model=injury")
    page.get_by_label("Activity").select_option("housekeeping")
    page.get_by_label("Protection").select_option("full")
    page.get_by_label("How likely").select_option("almost certain")
    click(page, "Assess")
    expect(page.get_by_role("heading", name="Most likely: first aid")).to_be_visible()
    alone = page.get_by_text("Here").evaluate("cell => cell.cellIndex")
    page.get_by_label("How severe").select_option("very high")
    click(page, "Assess")
    expect(page.get_by_text("with your judgement")).to_be_visible()
    assert page.get_by_text("Here").evaluate("cell => cell.cellIndex") > alone

    page.get_by_label("Hazard list").set_input_files(write_rows(tmp_path / "a.csv", accidents(9)))
    expect(page.get_by_role("alert")).to_contain_text("Add a column 'likelihood'")
    hazards = [row | {"Likelihood": "likely"} for row in accidents(9)]
    page.get_by_label("Hazard list").set_input_files(write_rows(tmp_path / "b.xlsx", hazards))
    with page.expect_download() as download:
        page.get_by_role("link", name="Download the register").click()
    sheet = load_workbook(BytesIO(download.value.path().read_bytes())).active
    assert [row[0] for row in sheet.values] == ["rank", *range(1, 10)]


def test_a_narrative_is_highlighted_and_corrected(page, folder):
    text = f"😀 {MARKUP} A roofer fell through an opening."
    page.goto("#type")
    page.get_by_label("Narrative").fill(text)
    click(page, "Find the type")
    expect(page.get_by_role("heading", name="Most likely: fall")).to_be_visible()
    expect(page.locator(".narrative")).to_have_text(text)
    expect(page.locator("mark", has_text="fell")).to_have_text("fell")
    click(page, "trip")
    expect(page.locator(".saved")).to_be_visible()
    assert [(one["narrative"], one["label"]) for one in labels_of(folder, "types")] == [
        (text, "trip")
    ]


def test_notes_become_a_heat_map_whose_weeks_take_labels(page, folder, tmp_path):
    report = simulated_narratives(300).columns["narrative"][0]
    notes = [
        {
            "Site": MARKUP,
            "Date": "13/03/2024",
            "Remark": "No guard rail at the roof edge, risk of a fall",
        },
        {"Site": MARKUP, "Date": "01/03/2024", "Remark": f"Unsafe: {report}"},
        {"Site": "Quiet", "Date": "12/03/2024", "Remark": "Good edge protection"},
    ]
    page.goto("#sites")
    page.get_by_label("Inspection notes").set_input_files(write_rows(tmp_path / "notes.csv", notes))
    page.get_by_label("Note", exact=True).select_option("Remark")
    click(page, "Read the notes")
    expect(page.get_by_role("button", name="week of 4 Mar 2024: uninspected")).to_be_visible()
    page.get_by_role("button", name="week of 26 Feb 2024").click()
    page.get_by_text("Accidents like this note").click()
    for done, label in enumerate(("Grave hazard", "High", "Not relevant"), 1):
        click(page, label)
        expect(page.locator(".saved")).to_have_count(done)
    grade, level, match = labels_of(folder, "sites")
    assert (grade["label_grade"], level["label_level"], match["label_relevant"]) == (
        "red",
        "high",
        "False",
    )
    page.goto("#overview")
    expect(page.locator(".site a").first).to_have_text(MARKUP)
    page.locator(".site a").first.click()
    expect(page.get_by_role("heading", name="11 Mar to 17 Mar 2024")).to_be_visible()
    page.get_by_role("button", name="week of 26 Feb 2024").click()
    expect(page.get_by_text("anonymous: high")).to_be_visible()
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_text("The latest uploads").click()
    click(page, "Remove upload 1")
    expect(page.get_by_text("Upload inspection notes to see")).to_be_visible()


def test_notes_without_a_site_are_counted_by_energy_and_downloaded_ranked(page, tmp_path):
    notes = [
        {"Who": "a", "Remark": "Bins overflowing"},
        {"Who": "b", "Remark": "No guard rail at the roof edge"},
    ]
    page.goto("#sites")
    page.get_by_label("Inspection notes").set_input_files(write_rows(tmp_path / "notes.csv", notes))
    page.get_by_label("Note", exact=True).select_option("Remark")
    click(page, "Read the notes")
    expect(page.get_by_role("row", name="Height 1")).to_be_visible()
    with page.expect_download() as download:
        page.get_by_role("link", name="gravest first").click()
    download.value.save_as(tmp_path / "ranked.xlsx")
    assert read_table(tmp_path / "ranked.xlsx").column("Who") == ["b", "a"]


def test_the_review_queue_is_labelled_from_the_keyboard_and_undo_is_a_newer_label(
    page, service, folder
):
    rows = [row | {"shift": MARKUP} for row in accidents(2, seed=7)]
    service[0].post("/predict", records=rows).raise_for_status()
    page.goto("#review?model=injury")
    for key, then in (
        ("1", "1 answer to"),
        ("u", "2 answers to"),
        ("4", "1 answer to"),
        ("2", "Nothing waits"),
    ):
        expect(page.get_by_role("heading", name="The case")).to_be_visible()
        page.keyboard.press(key)
        expect(page.get_by_text(then)).to_be_visible()
    first, second, _ = labels_of(folder, "injury")
    assert (first["case"], first["label"], second["label"]) == (
        second["case"],
        "first aid",
        "fatal",
    )


def test_an_uploaded_table_becomes_a_champion(page, service, tmp_path):
    names = {"first aid": "A", "medical treatment": "A", "lost time": "B", "fatal": "B"}
    rows = [row | {"severity": names[row["severity"]]} for row in accidents(400)]
    page.goto("#data")
    (tmp_path / "empty.csv").write_text("")
    page.get_by_label("Accident table").set_input_files(tmp_path / "empty.csv")
    expect(page.get_by_role("alert")).to_contain_text("has no rows")
    page.get_by_label("Accident table").set_input_files(write_rows(tmp_path / "injury.xlsx", rows))
    page.get_by_label("how severe it was").select_option("severity")
    page.get_by_label("Use this order").check()
    page.get_by_role("checkbox", name="shift").check()
    click(page, "Train")
    expect(page.get_by_role("alert")).to_contain_text("There is a model injury")
    page.get_by_label("A name for the model").fill("ours")
    click(page, "Train")
    expect(page.get_by_role("progressbar")).to_be_visible()
    page.get_by_role("link", name="Use it").click()
    expect(page.get_by_text("ours, version 1")).to_be_visible()
    expect(page.get_by_label("Activity")).to_be_visible()
    expect(page.get_by_label("Shift")).to_have_count(0)
