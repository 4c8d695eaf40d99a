import json
from datetime import date, timedelta

from tests.support import accidents, fit

HOSTILE = "<script>alert(1)</script> $x^$ 重"


def test_the_report_is_whole_and_users_text_stays_text(tmp_path):
    rows = [
        row | {HOSTILE: [HOSTILE, "b"][at % 2], "day": date(2022, 1, 1) + timedelta(at)}
        for at, row in enumerate(accidents(600))
    ]
    fit(tmp_path, rows)
    page = (tmp_path / "report/report.html").read_text("utf-8")
    assert "<script" not in page and "&lt;script&gt;alert(1)" in page
    assert "<script" not in (tmp_path / "report/figures/importance.svg").read_text("utf-8")
    for title in ("Leaderboard", "Confusion matrix", "Calibration", "Importance", "latest period"):
        assert f"{title}</h2>" in page
    metrics = json.loads((tmp_path / "report/metrics.json").read_text())
    assert 0.2 < metrics["latest_period"]["rows"] / metrics["holdout_rows"] < 0.3
    assert f"{metrics['macro_f1']['value']:.3f}" in page
